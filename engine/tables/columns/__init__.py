"""From a table of cells to typed rows.

roles.py    which column is the label, which are features, and why the others are left out
types/      one module for each type of feature, which recognises, fits and reads it
feature.py  what training learned of one column
schema.py   all the features: it finds them in later rows, and reads them as in training
vectors.py  a column of vectors, as a column for each entry
fields.py   the way back, from a typed value to the cell that was sent
"""

"""How new rows will differ from a table's own: by being later, or by being of new subjects.

time.py        which column says when a row happened
subjects.py    which column names a subject that has several rows
dependence.py  the measurement for what a table's names and order cannot settle
"""

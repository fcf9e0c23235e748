"""From the label's column to what a model predicts.

classes.py     how one label is spelled, and when two are the same class
column.py      the label's column, which a task reads as classes or as numbers
quantities.py  whether its numbers measure something, or are codes
target.py      the interface of what the task makes of it
"""

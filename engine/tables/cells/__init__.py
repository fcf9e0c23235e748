"""A table of cells, and what a cell says. Nothing here knows a column's role or a model.

    table.py        `Table`, which every reader returns
    forms.py        a column as typed numbers or as trimmed text
    numbers.py, dates.py, durations.py, units.py
                    one notation each, as people write it
    conventions.py  what only the whole table can settle: its decimal mark, its order of dates
    scalars.py, ids.py
                    cells that are kept as they were sent, such as labels and ids
    lines.py        each row's line in its file

A new way to write a value is a rule in its notation's module.
"""

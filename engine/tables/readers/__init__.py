"""From bytes, or Python objects, to a `Table` of cells. Each format has one reader, which is picked
by what the bytes are, whatever the file was called.

    delimited/, workbook/       CSV and xlsx, in which `sheet/` finds the table
    json_rows.py, arff.py, libsvm.py
                                the other formats of text, which `encodings.py` has decoded
    arrow.py, arrays.py         Parquet, Arrow and NumPy
    python.py                   matrices, records and data frames
    whole.py, pieces.py         picking the reader; reading a long file a piece at a time
    other_files.py              what holds no table
"""

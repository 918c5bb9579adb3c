"""Imported by softmax.py. The build follows the import, and recompiles when this file changes."""


def rows_per_block(columns):
    return max(1, 1024 // columns)

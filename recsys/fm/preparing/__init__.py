"""Choose rows, label them, hold some out, and screen the columns.

Others use `examples.prepare`.
"""

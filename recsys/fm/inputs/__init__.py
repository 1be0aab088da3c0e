"""A log or a table as named columns of text, with its times and sessions.

Others use `tables.labelled`, the `LazyTable` that it gives, and its `Column`s.
"""

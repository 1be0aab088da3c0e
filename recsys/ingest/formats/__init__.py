"""A module per file format. Each gives a `raw_table.RawTable`."""

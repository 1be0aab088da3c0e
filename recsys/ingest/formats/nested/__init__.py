"""Nested records as flat rows, for JSON Lines, Parquet and frames alike."""

"""Measurements beside other tools. Each section's `run(seed)` returns the rows of a table."""

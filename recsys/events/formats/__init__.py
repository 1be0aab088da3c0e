"""Each supported format as a `Sheet`: a header, and rows that stream past in batches."""

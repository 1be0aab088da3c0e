"""Build matrices and lists on a Dask cluster, from Parquet on shared storage.

Row groups are read apart, all by one plan, and regrouped into parts that each hold a range of whole
sessions. Each part sums its pairs, and each range of items merges the parts' sums in order and
keeps its top k. Every step is a pure task, so Dask redoes what a lost worker held.
"""

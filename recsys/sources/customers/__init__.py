"""What a log's known users did before.

Others use `histories`, the `habits` that those give for a batch of queries, and the source
`similar`.
"""

"""Co-visitation: items that occur in the same sessions.

Others use its `settings`, `matrix.build_matrix`, and the `tables` and `associations` of a log.
"""

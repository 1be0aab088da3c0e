"""Co-visitation: items that occur in the same sessions.

Others use its `settings`, the `source` that a recipe holds, and the
`tables` and `associations` of a log.
"""

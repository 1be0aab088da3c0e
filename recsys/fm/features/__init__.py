"""How a column becomes features.

Others use `kinds.fit_field`, and the `Encoder` of such fields.
"""

"""How a column becomes features.

Others use `kinds.fit_field`, the `Encoder` of such fields, and `personal.why_private`.
"""

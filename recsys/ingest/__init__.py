"""Any file becomes a table, and a table an `EventLog` and its receipt.

Others use `read`, `adding`, `tables` and `preview`, with `settings` and the `questions` they ask.
"""

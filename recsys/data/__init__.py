"""The data that everything works on.

Others use the immutable `log.EventLog`, its `catalogue` and `stats`, and `lists.Lists`; `ids`,
`cells` and `ties` to spell and order; `store` to save a log; and `synthetic` to make one.
"""

"""The data that everything works on.

Others use the immutable `log.EventLog`, the `catalogue` of its items or users, its `stats`, and
`lists.Lists`; `ids`, `cells` and `ties` to spell and order; `assemble` to build or join logs;
`store` to save one; and `synthetic` to make one.
"""

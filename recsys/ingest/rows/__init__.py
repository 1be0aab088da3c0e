"""The one pass over the rows, by a plan. `collect.Collector` runs it."""

"""All that is settled before the pass over the rows. `plan.make_plans` does it."""

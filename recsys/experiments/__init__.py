"""Find out which settings are better.

Others use `evaluation`, `comparison`, the `scoreboard` with its `baselines`, `folds`, `sweeps`,
and `tuning` with its result in `tuned`.
"""

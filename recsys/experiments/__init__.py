"""Find out which settings are better.

Others use `evaluation`, `comparison`, `sweeps`, and `tuning` with its result in `tuned`.
"""

"""Hold sessions or users' next orders out, and score lists against what was hidden.

Others use the `settings`, `holdout.hold_out` and `split.split_log`, the `metrics` and `slices`,
and for lists from elsewhere `list_files`, `outside` and `submissions.score_submission`.
"""

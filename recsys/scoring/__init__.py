"""Hold sessions out, and score lists against what was hidden.

Others use `split.split_log`, `metrics.score`, `submissions.score_submission` and the `settings`.
"""

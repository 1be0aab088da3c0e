"""What a model predicts, and how it is judged. Others ask a `base.Objective`."""

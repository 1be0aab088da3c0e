"""What a log's known users did before: their `histories`, and the `habits` that those show."""

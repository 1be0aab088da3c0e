"""The time split, labels and metrics."""

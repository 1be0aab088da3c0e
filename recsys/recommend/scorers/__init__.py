"""Add up what the sources propose, and cut it to a list. `scorer.Scorer` runs the kernels."""

"""The factorization machine: features, kernel, training and model."""

"""The parts of the factorization machine's page."""

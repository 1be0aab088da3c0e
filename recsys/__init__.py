"""Co-visitation and factorization machines for logs of shop events."""

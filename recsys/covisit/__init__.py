"""Co-visitation matrices and association measures."""

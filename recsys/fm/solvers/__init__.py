"""How parameters are learned from encoded rows."""

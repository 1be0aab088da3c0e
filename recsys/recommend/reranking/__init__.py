"""Learn to reorder a scorer's candidates. `reranker` has the whole of it."""

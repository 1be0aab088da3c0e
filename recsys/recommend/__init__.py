"""Recipes, reranking and explanations."""

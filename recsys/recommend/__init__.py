"""From a recipe to lists: its sources are added up, held to its list rules, and perhaps reranked.

Others use `settings`, `recipes`, `fitting`, `model`, `learning` and `reasons`.
"""

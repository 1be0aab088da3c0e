"""Lists for items: what is bought with each, and what could take its place.

Others use `settings`, `evidence`, `lister` and `bundles`.
"""

"""Lists for items: what is bought with each, and what could take its place.

Others use `evidence`, `lister` and `bundles`.
"""

"""The Products page: each product's lists, the list rules, and bundles."""

"""What goes with a product: its lists, its neighbours, bundles, a basket and the list rules."""

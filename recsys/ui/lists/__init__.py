"""How every page shows items: the ranked list, the graph, and notes on list rules."""

"""What pages share: the address, widgets, background work, text, tables and charts."""

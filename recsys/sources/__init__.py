"""What proposes items."""

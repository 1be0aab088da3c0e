"""What to show a session or a customer, what the recipe learned, and its editor."""

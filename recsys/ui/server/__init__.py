"""What stands in front of the pages: the password's gate, and the start-up."""

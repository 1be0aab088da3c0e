"""Files become an `EventLog` and its import receipt."""

"""How scores are judged against labels."""

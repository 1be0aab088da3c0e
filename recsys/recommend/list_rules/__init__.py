"""Business rules, which act on every list before its cut, and never on learning."""

LIST_RULES = {
    "exclude": "recsys.recommend.list_rules.by_id:Exclude",
    "only": "recsys.recommend.list_rules.by_id:Only",
}
"""What a recipe can name as a list rule's `kind`. Each is imported when it is first asked for."""

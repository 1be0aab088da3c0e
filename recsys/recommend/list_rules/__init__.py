"""Business rules, which act on every list before its cut, and never on learning.

Others use `base`, `facts` and `selection`.
"""

_HERE = "recsys.recommend.list_rules"

LIST_RULES = {
    "exclude": f"{_HERE}.masks:Exclude",
    "only": f"{_HERE}.masks:Only",
    "fees": f"{_HERE}.fees:Fees",
    "active": f"{_HERE}.masks:Active",
    "price": f"{_HERE}.masks:PriceRange",
    "max-per": f"{_HERE}.selectors:MaxPer",
    "pin": f"{_HERE}.selectors:Pin",
    "boost": f"{_HERE}.selectors:Boost",
}
"""What a recipe can name as a list rule's `kind`. Each is imported when it is first asked for."""

"""The options that add list rules to a recipe."""

import re
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.terminal import pairs
from recsys.core.errors import RecsysError
lazy from recsys.ingest.stock import ids_in_stock
lazy from recsys.recommend.list_rules.base import excluded_by
lazy from recsys.recommend.list_rules.fees import Fees
lazy from recsys.recommend.list_rules.matching import Matching, in_short
lazy from recsys.recommend.model import Model

type Rule = dict[str, Any]

Texts = list[str] | None


def rule_options(
    exclude: Annotated[
        Texts,
        typer.Option(
            metavar="ID|PATTERN|COLUMN=VALUE",
            help="Keep items out of every list: POST, 'gift_*' or brand=Acme.",
        ),
    ] = None,
    exclude_fees: Annotated[
        bool,
        typer.Option(
            "--exclude-fees", help="Keep out postage, fees and vouchers, as `rules` shows them."
        ),
    ] = False,
    only: Annotated[
        Path | None, typer.Option(help="List only the items in this stock file.")
    ] = None,
    active_within: Annotated[
        str | None,
        typer.Option(metavar="90d", help="List only items with an event this near the log's end."),
    ] = None,
    price_range: Annotated[
        str | None,
        typer.Option(metavar="LOW..HIGH", help="List only such prices. Either end may be open."),
    ] = None,
    max_per: Annotated[
        Texts, typer.Option(metavar="COLUMN=N", help="List at most N items that share a value.")
    ] = None,
    pin: Annotated[Texts, typer.Option(metavar="ID", help="Put this item first.")] = None,
    boost: Annotated[
        Texts,
        typer.Option(metavar="ITEMS:FACTOR", help="Multiply some items' scores: brand=Acme:2."),
    ] = None,
) -> list[Rule]:
    rules = [{"kind": "exclude", **each} for each in _named(exclude or [])]
    rules += [{"kind": "fees"}] * exclude_fees
    rules += [{"kind": "only", "items": ids_in_stock(only)}] if only else []
    rules += [] if active_within is None else [{"kind": "active", "within": active_within}]
    rules += [] if price_range is None else [_price_rule(price_range)]
    caps = pairs(max_per, "category=2").items()
    rules += [{"kind": "max-per", "column": column, "most": most} for column, most in caps]
    rules += [{"kind": "pin", "items": pin}] if pin else []
    return rules + [_boost_rule(text) for text in boost or ()]


RULE_OPTIONS = frozenset(signature(rule_options).parameters)


def rule_notes(model: Model) -> list[str]:
    """What may be a slip: a rule that matches no item, and fees that no rule keeps out."""
    rules, items = model.recipe.list_rules, model.item_facts()
    idle = (each for each in rules if isinstance(each, Matching) and not each.matched(items).any())
    notes = [f"The rule '{each.title}' matches no item." for each in idle]
    if all(each.kind != "fees" for each in rules):
        left = (Fees(kind="fees").excluded(items) & ~excluded_by(rules, items)).nonzero()[0]
        if len(left):
            notes.append(
                f"Lists may hold lines that look like fees or postage: "
                f"{in_short(items.catalogue.labels(left))}. `recsys rules` shows them, and "
                "--exclude-fees keeps them out."
            )
    return notes


def _named(texts: list[str]) -> list[Rule]:
    """The ids together, then each pattern and each column's value.

    >>> _named(["POST", "gift_*", "brand=Acme", "YQ=="])
    [{'items': ['POST', 'YQ==']}, {'patterns': ['gift_*']}, {'column': 'brand', 'values': ['Acme']}]
    """
    ids, others = [], list[Rule]()
    for text in texts:
        if cell := re.fullmatch(r"([^=^]+)=([^=].*)", text):
            others.append({"column": cell[1].strip(), "values": [cell[2].strip()]})
        elif re.search(r"^\^|[*?]", text):
            others.append({"patterns": [text]})
        else:
            ids.append(text)
    return [{"items": ids}, *others] if ids else others


def _price_rule(text: str) -> Rule:
    least, dots, most = text.partition("..")
    if not dots or not (least or most):
        raise RecsysError(f"Cannot read '{text}'. Write it like 5..50, 5.. or ..50.")
    return {"kind": "price", "least": least or None, "most": most or None}


def _boost_rule(text: str) -> Rule:
    items, _, factor = text.rpartition(":")
    if not items:
        raise RecsysError(f"Cannot read '{text}'. Write it like 1002:2 or brand=Acme:1.5.")
    return {"kind": "boost", "factor": factor, **_named([items])[0]}

"""The options that add list rules to a recipe."""

import re
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import numpy as np

from recsys.cli.reading import encodings_of
from recsys.cli.terminal import note, pairs
from recsys.core.errors import RecsysError
from recsys.ingest.settings import Reading
from recsys.recommend.settings import Recipe
lazy from recsys.ingest.stock import read_stock
lazy from recsys.recommend.list_rules.base import excluded_by, selection_of
lazy from recsys.recommend.list_rules.fees import Fees
lazy from recsys.recommend.list_rules.matching import Matching, in_short
lazy from recsys.recommend.model import Model

type Rule = dict[str, Any]

Texts = list[str] | None


def rule_options(
    context: typer.Context,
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
    rules += [_stock_rule(only, context)] if only else []
    rules += [] if active_within is None else [_active_rule(active_within)]
    rules += [] if price_range is None else [_price_rule(price_range)]
    caps = pairs(max_per, "category=2").items()
    rules += [{"kind": "max-per", "column": column, "most": most} for column, most in caps]
    rules += [{"kind": "pin", "items": pin}] if pin else []
    return rules + [_boost_rule(text) for text in boost or ()]


RULE_OPTIONS = frozenset(signature(rule_options).parameters) - {"context"}


def with_rules(recipe: Recipe, rules: list[Rule], *, renews_all: bool = False) -> Recipe:
    """A stock file replaces an older one. With `renews_all`, so does any rule those of its kind."""
    renewed = {rule["kind"] for rule in rules if renews_all or rule["kind"] == "only"}
    kept = (each for each in recipe.list_rules if each.kind not in renewed)
    amended = recipe.replace(list_rules=(*kept, *rules))
    gone = (each for each in recipe.list_rules if each not in amended.list_rules)
    note(*(f"The options replace the saved rule '{each.title}'." for each in gone))
    return amended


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


def shortage_notes(model: Model, k: int) -> list[str]:
    """Whether the rules leave too few items for a full list."""
    selection = selection_of(model.recipe.list_rules, model.item_facts())
    is_left = ~selection.excluded
    room = int(is_left.sum())
    for group, most in selection.caps:
        sizes = np.bincount(group[is_left] + 1, minlength=1)  # The first is of empty cells.
        room = min(room, int(sizes[0] + np.minimum(sizes[1:], most).sum()))
    if room >= min(k, len(is_left)):
        return []
    return [f"The rules leave at most {room:,} of {len(is_left):,} items for a list of {k:,}."]


def _stock_rule(path: Path, context: typer.Context) -> Rule:
    stock = read_stock(path, Reading(**encodings_of(context.params.get("encoding") or ())))
    note(stock.note)
    return {"kind": "only", "items": stock.ids}


def _active_rule(text: str) -> Rule:
    """Elsewhere 90 is seconds and 3m minutes, but here days and months are likelier meant."""
    if re.fullmatch(r"[\d.]+ *m?", text.strip().lower()):
        raise RecsysError(
            f"The unit of --active-within {text} is unclear. Write it like 90d, 12h or 30min."
        )
    return {"kind": "active", "within": text}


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

"""The report: one HTML file without scripts, to send after a meeting."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
lazy import jinja2

from recsys.core.files import write_text
from recsys.core.progress import Progress, Step, silent
from recsys.data.catalogue import Catalogue
from recsys.data.lists import Lists
from recsys.data.log import EventLog
from recsys.experiments.comparison import compare, interval
from recsys.experiments.item_lists import SHOP_WINDOW, evaluate_items
from recsys.experiments.scoreboard import METRIC_HELP, OUTCOMES, SLICE_WORDS, Scoreboard, gain_of
from recsys.experiments.settings import as_flags
from recsys.fm.report import FmReport
from recsys.ingest.receipt import facts_in, left_out_in
from recsys.ingest.settings import Reading
from recsys.recommend.items.bundles import find_bundles
from recsys.recommend.list_rules.base import excluded_by
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.list_rules.fees import Fees
from recsys.recommend.model import Model
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Holdout
from recsys.scoring.slices import slicers_for
from recsys.scoring.split import TooFewSessions
from recsys.sources.covisit.associations import default_support, purchases_of, strongest_rules

SAMPLE_ITEMS = 4
_PLACES, _RULES, _BUNDLES, _SAMPLE_LENGTH = 5, 8, 5, 4


@dataclass(frozen=True)
class ReportedLog:
    """A log, and how to come by it again."""

    title: str
    log: EventLog
    receipt: Mapping[str, Any]
    arguments: Sequence[str]  # what names it on the command line
    mapping: Reading | None = None  # unless it is a stored dataset


def save_report(
    path: Path,
    data: ReportedLog,
    model: Model,
    board: Scoreboard | str,
    items: Sequence[int],
    fm: FmReport | None = None,
    progress: Progress = silent,
) -> None:
    """`model` is fitted on the whole log. `board` has its recipe's scores, or says why not."""
    log, purchases = data.log, purchases_of(data.log)
    item_ids = log.item_ids.take(np.array(items, int)).to_pylist()
    bundles = find_bundles(log, None, model.recipe.list_rules, progress)
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    text = environment.from_string(source).render(
        data=data,
        recipe=model.recipe,
        board=board,
        outcomes=OUTCOMES,
        scores=None if isinstance(board, str) else _scores(board, progress),
        products=_products_verdict(log, model.recipe, board, progress),
        item_lists=list(_item_lists(model, item_ids, progress)),
        personal_lists=list(_personal_lists(log, model)),
        counted=purchases.kind,
        rules=_rules(purchases.log, model, progress),
        bundles=bundles.table[:_BUNDLES].to_pylist(),
        fm=fm,
        curves=list(_curves(fm)) if fm else [],
        facts=facts_in(data.receipt),
        left_out=left_out_in(data.receipt),
        command=_command(data, board, item_ids),
    )
    write_text(path, text)


def sample_items(log: EventLog, recipe: Recipe) -> list[int]:
    """The most popular products that a list may hold."""
    is_barred = excluded_by((*recipe.list_rules, Fees(kind="fees")), ItemFacts.of(log))
    by_popularity = np.argsort(-log.item_counts, kind="stable")
    return [int(code) for code in by_popularity[~is_barred[by_popularity]][:SAMPLE_ITEMS]]


def _scores(board: Scoreboard, progress: Progress) -> dict[str, Any]:
    goal, slices = board.ours.goal, {}
    for name in slicers_for(board.log, goal):
        if name in SLICE_WORDS:
            progress(Step("Scoring slices"))
            if len(rows := board.slices(name)) > 1:
                slices[SLICE_WORDS[name]] = [row | {"gain": gain_of(row)} for row in rows]
    gain = compare(board.compared, board.strongest)
    return {
        "rows": board.rows(),
        "gain": gain,
        "spread": interval(board.ours.hits),
        "meaning": METRIC_HELP[goal.metric.replace("-", "_")],
        "slices": slices,
    }


def _products_verdict(
    log: EventLog, recipe: Recipe, board: Scoreboard | str, progress: Progress
) -> dict[str, Any]:
    holdout = Holdout() if isinstance(board, str) else board.ours.holdout
    try:
        scored = evaluate_items(log, recipe, holdout=holdout, goal=SHOP_WINDOW, progress=progress)
    except TooFewSessions as error:
        return {
            "verdict": f"The products' lists have no score. {error}",
            "outcome": "",
            "notes": [],
        }
    return {"verdict": scored.verdict, "outcome": scored.outcome, "notes": scored.notes()}


def _item_lists(model: Model, ids: list[str], progress: Progress) -> Iterator[dict[str, Any]]:
    for item_id in ids:
        lists = model.recommend_for_items(item_id, _PLACES, progress=progress)
        name = _name(model.catalogue, model.catalogue.code(item_id))
        yield {"title": f"Beside {name}", "about": f"Item {item_id}", "places": _places(lists)}


def _personal_lists(log: EventLog, model: Model) -> Iterator[dict[str, Any]]:
    """The report travels, so it names no session and no customer."""
    at = log.n_sessions - 1 - int(np.abs(log.lengths[::-1] - _SAMPLE_LENGTH).argmin())
    session = log.session_range(at, at + 1)
    own = dict.fromkeys(_name(log.catalogue, item) for item in session.item.tolist())
    lists = model.recommend(session, _PLACES, hide_seen=True, reasons=True)
    about = f"Its own items, which the list leaves out: {', '.join([*own][-_SAMPLE_LENGTH:])}."
    yield {"title": "For a recent session", "about": about, "places": _places(lists)}

    if log.users and model.scorer.histories is not None:
        visits = np.bincount(log.session_users + 1, minlength=len(log.users) + 1)[1:]
        user = np.argsort(visits, kind="stable")[-1 - np.count_nonzero(visits) // 10]
        lists = model.recommend_for_users(log.users.ids[user].as_py(), _PLACES, reasons=True)
        about = f"The likeliest items of the next order. Sessions so far: {visits[user]:,}."
        yield {"title": "For a regular customer", "about": about, "places": _places(lists)}


def _places(lists: Lists) -> list[tuple[str, str]]:
    reasons = next(lists.tables(1, [0]))["reason"].to_pylist()
    codes = lists.item[0, 0][: len(reasons)].tolist()
    return [(_name(lists.catalogue, c), why) for c, why in zip(codes, reasons, strict=True)]


def _name(catalogue: Catalogue, code: int) -> str:
    names = catalogue.names
    return str((names is not None and names[code].as_py()) or catalogue.ids[code].as_py())


def _rules(purchases: EventLog, model: Model, progress: Progress) -> list[dict[str, Any]]:
    """Each pair once, in its more confident direction, and none that the list rules forbid."""
    least = default_support(purchases, progress)
    table = strongest_rules(purchases, "surprise", least, progress=progress)
    is_barred = excluded_by(model.recipe.list_rules, model.item_facts())
    pairs: dict[frozenset[int], dict[str, Any]] = {}
    for row in table.to_pylist():
        codes = model.catalogue.codes([row["item"], row["neighbour"]])
        kept = pairs.get(frozenset(codes), {"confidence": 0})
        if not is_barred[codes].any() and row["confidence"] > kept["confidence"]:
            pairs[frozenset(codes)] = row | {"names": [_name(model.catalogue, c) for c in codes]}
    return [*pairs.values()][:_RULES]


def _curves(fm: FmReport) -> Iterator[dict[str, Any]]:
    """Each measure's lines, as points in a square of side 100."""
    epochs = np.array([point["epoch"] for point in fm.curve])
    for name, measure in fm.objective.curves.items():
        parts = ("training", "validation")
        values = np.array([[point[f"{part}_{name}"] for point in fm.curve] for part in parts])
        heights = 100 * (values.max() - values) / (np.ptp(values) or 1)
        lines = {
            part: " ".join(
                map("{:.1f},{:.1f}".format, 100 * epochs / epochs[-1], line, strict=True)
            )
            for part, line in zip(parts, heights, strict=True)
        }
        ends = {"low": values.min(), "high": values.max(), "epochs": epochs[-1]}
        yield {"measure": measure, "lines": lines, **ends}


def _command(data: ReportedLog, board: Scoreboard | str, item_ids: list[str]) -> str:
    words = ["recsys", "report", *data.arguments, "--recipe", "recipe.toml"]
    words += ["--mapping", "mapping.toml"] if data.mapping else []
    words += [f"--item={item_id}" for item_id in item_ids]
    flags = "" if isinstance(board, str) else as_flags(board.ours.holdout, board.ours.goal)
    return f"{shlex.join(words)}{flags} -o report.html"

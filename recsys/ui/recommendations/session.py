"""One session, and what to show it next."""

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.arrays import Ints
from recsys.core.progress import Progress
from recsys.data.lists import Lists
from recsys.data.log import EventLog
from recsys.data.types import EVENT_TYPES, TARGETS, Target
from recsys.ingest.rows.sessions import with_own_items
from recsys.recommend.model import Model
from recsys.recommend.reasons import Recommendation, explain
from recsys.recommend.settings import Recipe
from recsys.recommend.typed import typed_session
from recsys.scoring.holdout import hold_out
from recsys.scoring.split import Split, TooFewSessions
from recsys.ui import sidebar
from recsys.ui.common import links, pickers
from recsys.ui.common.goal import SPLIT, goal_for
from recsys.ui.common.score import LARGE_LOG
from recsys.ui.common.tables import download_table
from recsys.ui.common.text import cells_of, halt, markup, plain
from recsys.ui.common.widgets import held, segments
from recsys.ui.common.work import computed
from recsys.ui.lists import ranked
from recsys.ui.lists.rule_notes import show_list_rules
from recsys.ui.recommendations import explained
from recsys.ui.recommendations.models import fitted, starting_model
from recsys.workspace.datasets import Dataset

_HELD_OUT, _TEST, _LOG, _TYPED = "Held out", "Test file", "Log", "Type one in"
_HISTORY_SHOWN, _LABELS_SHOWN = 200, 100


def show_session(dataset: Dataset, recipe: Recipe) -> None:
    goal = goal_for("sessions")
    sidebar.recipe_controls(dataset, goal=goal)
    row = st.container(horizontal=True, vertical_alignment="bottom")
    source, split = _chosen_source(dataset, row)
    model = fitted(dataset, recipe, split=split)
    with row:
        session, at = _chosen_session(dataset, model, source, split)
        target = _chosen_target(model, split, at)
    start = starting_model(dataset, recipe, split)

    def work(progress: Progress) -> tuple[Lists, list[Recommendation], list[str] | None]:
        made = model.recommend(session, goal.k, progress=progress)
        before = [each.item for each in explain(start, session, target, goal.k)] if start else None
        return made, explain(model, session, target, goal.k), before

    inputs = model, start, source, at, links.get("typed"), target, goal.k
    made, listed, before = computed("session's lists", inputs, work)
    places = explained.explained_places(made.catalogue, made.item[TARGETS.index(target), 0], listed)

    left, right = st.columns([1, 2], gap="medium")
    with left.container(gap="xsmall"):
        _show_history(model, session, explained.HEIGHT // (2 if split else 1) - 12)
        if split:
            wanted = _labels(split, at, target)
            places = ranked.with_hits(places, split.labels.item_ids.take(wanted).to_pylist())
            _show_labels(split, wanted, [each.item for each in listed])
    with right.container(gap="xsmall"):
        st.markdown("**What to show next**", help="Click a reason for all that makes up its score.")
        if not places:
            halt("This list is empty. Switch on Fill lists, or choose another session.")
        explained.show_places(dataset.log, "What to show next", places, before)
    _show_notes(model, session, bool(made.without_candidates))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("All three lists", width="content")
        download_table("session-lists", lambda: made.tables(1))
        st.caption("This list's reasons", width="content")
        download_table("reasons", lambda: explained.reasons_table(listed))


def _chosen_source(dataset: Dataset, row: DeltaGenerator) -> tuple[str, Split | None]:
    """With the split, for a held-out session. A link that names only a `session` means another."""
    sources = [*[_TEST] * bool(dataset.test), _LOG, _HELD_OUT, _TYPED]
    is_free = not (dataset.test or links.get("session") or len(dataset.log) > LARGE_LOG)
    source = (
        links.get("from") if links.get("from") in sources else _HELD_OUT if is_free else sources[0]
    )
    holdout, goal, split = SPLIT.get(), goal_for("sessions"), None
    if source == _HELD_OUT:
        try:
            inputs = dataset.id, holdout, goal
            split = computed("split", inputs, lambda _: hold_out(dataset.log, holdout, goal))
        except TooFewSessions:
            sources.remove(_HELD_OUT)
            source = sources[0]
    help_text = "A held-out session is cut short and was never learned from, so its hits are real."
    choosing = held("from", source, lambda new: links.put(**{"from": new}), sources)
    row.selectbox("From", sources, help=help_text, width=150, **choosing)
    return source, split


def _chosen_session(
    dataset: Dataset, model: Model, source: str, split: Split | None
) -> tuple[EventLog, int]:
    """A log of that one session, and its position in the log that it came from."""
    if source == _TYPED:
        return _typed(dataset.log, model), 0
    if split:
        log, at = split.visible, pickers.session(split.visible, "held_out", _fullest(split))
    else:
        log = dataset.test if source == _TEST and dataset.test else dataset.log
        at = pickers.session(log)
    return with_own_items(log.session_range(at, at + 1)), at


def _fullest(split: Split) -> Ints:
    """Per session, how many labels it has, up to 3. The lists' hits play no part in the choice."""
    return np.minimum(3, np.bincount(split.labels.query, minlength=split.visible.n_sessions))


def _chosen_target(model: Model, split: Split | None, at: int) -> Target:
    """Among those that the log has. By default, the one that a held-out session has most of."""
    own = [TARGETS[code] for code in dict.fromkeys(model.scorer.priors.fallback_targets.tolist())]
    offered = [target for target in TARGETS if target in (*own, links.get("list"))]
    if len(offered) == 1:
        return offered[0]
    usual = max(offered, key=lambda each: len(_labels(split, at, each))) if split else offered[0]
    help_text = "A session has a list for its next click, one for carts and one for orders."
    return segments("list", offered, "Predict", first=usual, format_func=str.title, help=help_text)


def _labels(split: Split, at: int, target: Target) -> Ints:
    labels = split.labels
    return np.extract((labels.query == at) & (labels.target == TARGETS.index(target)), labels.item)


def _show_history(model: Model, session: EventLog, height: int) -> None:
    catalogue, codes = model.catalogue.joined(session.catalogue)
    codes, kinds = (part[::-1][:_HISTORY_SHOWN] for part in (codes[session.item], session.type))
    places = [
        ranked.Place([item], lead=EVENT_TYPES[kind])
        if code < len(model.catalogue)
        else ranked.Place([item._replace(id="")], reason="Not in the log", lead=EVENT_TYPES[kind])
        for code, kind in zip(codes, kinds, strict=True)
        for item in [ranked.named(catalogue, code)]
    ]
    st.markdown("**The session so far**, latest first")
    ranked.ranked_list("The session so far", places, height=height)


def _show_labels(split: Split, wanted: Ints, listed: list[str]) -> None:
    ranks = {item: rank for rank, item in enumerate(listed, 1)}
    places = ranked.places_of(split.train.catalogue, wanted)
    places.sort(key=lambda each: ranks.get(each.items[0].id, len(ranks) + 1))
    places = [
        each._replace(price="", lead="", hit=f"rank {ranks[id_]}" if id_ in ranks else "")
        for each in places
        for id_ in [each.items[0].id]
    ]
    hits = sum(bool(each.hit) for each in places)
    count = f"{hits} of {len(places)} in the list" if places else "nothing of this kind"
    st.markdown(markup(t"**What came next:** {count}"))
    ranked.ranked_list("What came next", places[:_LABELS_SHOWN], height=explained.HEIGHT // 2 - 24)


def _show_notes(model: Model, session: EventLog, is_alone: bool) -> None:
    notes = ["None of this session's items has neighbours."] * is_alone
    if notes := notes + [
        report.note for report in (model.reranker.reports if model.reranker else ())
    ]:
        st.caption(plain(" ".join(notes)))
    if session.users and (user := session.session_users[0]) >= 0 and model.scorer.knows_customers:
        customer = session.users.ids[user].as_py()
        label = markup(t"Customer {customer}'s earlier visits count too")
        if st.button(label, type="tertiary", icon=":material/person:"):
            links.go("recommendations", recommendations="Customer", customer=customer)
    show_list_rules(model.recipe, model.item_facts())


def _typed(log: EventLog, model: Model) -> EventLog:
    example = ", ".join(list(pickers.item_ids(log).search(""))[:2])
    text = st.text_input(
        "Items, oldest first",
        help="Ids or parts of names, between commas. Add a type after a colon, as in tent:cart.",
        **held("typed", links.get("typed", example), lambda text: links.put(typed=text)),
    )
    items, types = [], []
    for token in cells_of(text or ""):
        name, _, kind = token.rpartition(":")
        kind = kind.strip().lower().removesuffix("s")
        if not name.strip() or kind not in EVENT_TYPES:
            name, kind = token, EVENT_TYPES[model.scorer.priors.fallback_targets[0]]
        if item := _item_meant(log, model, name.strip()):
            items.append(item)
            types.append(kind)
        else:
            st.warning(markup(t"No item has the id or name '{name.strip()}', so it is left out."))
    if not items:
        halt("Type at least one item of this log.")
    return typed_session(model.scorer, model.catalogue, items, types)


def _item_meant(log: EventLog, model: Model, text: str) -> str | None:
    if model.catalogue.codes([text]) != [-1]:
        return text
    # A number is an id or nothing: 17 must not stand for 1017.
    found = {} if text.replace(".", "").isdigit() else pickers.item_ids(log).search(text)
    return next(iter(found), None)

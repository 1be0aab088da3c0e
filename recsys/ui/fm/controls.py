"""The controls that decide a model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.lazy_table import LazyTable
from recsys.fm.objectives.regression import task_for
from recsys.fm.preparing.examples import default_columns
from recsys.fm.preparing.labelling import label_name
from recsys.fm.preparing.screening import why_private_in
from recsys.fm.settings import FmSettings, Training, tutorial_training
from recsys.ingest.settings import DATE_ORDER_NAMES
from recsys.ui.common.fields import bound, choice, control, new_filter
from recsys.ui.common.text import markup, plain, show_errors
from recsys.ui.common.widgets import held, multiselect
from recsys.ui.fm import sources
from recsys.ui.fm.state import FM, PageData

_AUTOMATIC: dict[Any, str] = {None: "(automatic)"}
_QUESTIONS = {
    "event": "Is this event a purchase?",
    "visit": "Will this visit buy?",
    "customer": "Will this customer buy?",
    "ranking": "Which item comes next?",
}
_PENALTIES = [0, 1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1]
_RATES = [1e-4, 3e-4, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.07, 0.1, 0.2, 0.5, 1, 2]


def toolbar(data: PageData) -> None:
    """Rare settings, folded away. Each is only worked out while it is open."""
    if data.log is not None:
        _question(data)
    for title, draw in (("Data", _data), ("Rows", _rows), ("Features", _features), ("More", _more)):
        popover = st.popover(title, key=f"fm {title}", on_change="rerun")
        if popover.open:
            with popover, st.container(width=560), show_errors():
                draw(data)


def training(data: PageData) -> None:
    """The main controls."""
    settings = data.settings
    fixed = "Training continues, so the factors are fixed." if settings.earlier else ""
    if settings.task.question == "customer":
        control(FM, "task.within", stops=[86400 * days for days in (1, 3, 7, 14, 30, 60, 90)])
    control(FM, "training.optimiser")
    control(FM, "training.epochs", stops=[1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000])
    control(FM, "training.factors", disabled=fixed, stops=[0, 2, 4, 8, 10, 16, 32, 64, 128, 256])
    for name in ("learning_rate", "weight_penalty", "factor_penalty"):
        stops = _RATES if name == "learning_rate" else _PENALTIES
        control(FM, f"training.{name}", stops=stops, disabled=_why_idle(name))
    if settings.training.stopped_after:
        help_text = "Trains from the start of this round to its end. The stopped run is kept."
        st.button(
            "Start again", help=help_text, on_click=FM.change, args=["training.stopped_after", None]
        )
    if settings.earlier:
        help_text = f"This is round {len(settings.earlier) + 1}. Forgets the rounds before it."
        st.button("Start afresh", help=help_text, on_click=FM.change, args=["earlier", ()])


def continue_button(settings: FmSettings) -> None:
    continued = settings.replace(earlier=(*settings.earlier, settings.training))
    help_text = "Trains this model for more epochs. The controls then apply to the new round."
    st.button("Continue training", help=help_text, on_click=FM.set, args=[continued])


def offer_negatives() -> None:
    st.info(
        "This log has one event type, so there is one class only: nothing says what was not "
        "chosen. Random items can stand in for that, and the model then learns what goes together."
    )
    st.button("Rank the next item", type="primary", on_click=_ask, args=["ranking"])
    st.button(
        "Draw random negatives",
        on_click=FM.change,
        args=["task.drawn_negatives", 1],
    )


def label_choice(data: PageData, key: str) -> None:
    def choose(label: str) -> None:
        settings = FM.get()
        objective = task_for(sources.column_of(data, label))
        task = settings.task.replace(label=label, objective=objective, positives=None)
        FM.set(settings.replace(task=task))

    names, field = data.rows.column_names, data.settings.field_at("task.label")
    label = data.settings.task.label
    chosen = held(key, label if label in names else None, choose, names)
    st.selectbox(str(field.title), names, help=field.description, **chosen)


def _question(data: PageData) -> None:
    task = data.settings.task
    asked = "ranking" if data.objective.is_pairwise else task.question
    st.selectbox(
        "Question",
        _QUESTIONS,
        format_func=_QUESTIONS.__getitem__,
        help="What the model predicts. Choosing another resets the rows and features.",
        label_visibility="collapsed",
        width=235,
        **held("fm question", asked, _ask, _QUESTIONS),
    )


def _ask(question: str) -> None:
    task = {"objective": question} if question == "ranking" else {"question": question}
    FM.set(FmSettings.model_validate({"task": task, "training": FM.get().training}))


def _data(data: PageData) -> None:
    sources.choose_data(data)
    if data.log is None:
        label_choice(data, "fm label")
        names = data.rows.column_names
        with st.container(horizontal=True):
            choice(FM, "task.objective", {None: "Yes or no", "regression": "A number"})
            choice(FM, "task.weight", {None: "(none)"} | {name: name for name in names})
        with st.container(horizontal=True):
            for path in ("task.time_column", "task.session_column"):
                choice(FM, path, _AUTOMATIC | {"": "(none)"} | {name: name for name in names})
        with st.container(horizontal=True):
            choice(FM, "task.date_order", _AUTOMATIC | DATE_ORDER_NAMES)
            control(FM, "task.time_unit", unset=_AUTOMATIC[None])


def _rows(data: PageData) -> None:
    source, task = sources.source_of(data), data.settings.task
    if data.log is None and not data.objective.is_amount:
        values = sources.common_values(data, label_name(source, task))
        _names("task.positives", values, "1, true or yes")
    elif data.log is not None:
        counts = data.log.type_counts
        present = [name for name, count in zip(EVENT_TYPES, counts, strict=True) if count]
        deepest = "The deepest one: orders, if there are any"
        _names("task.positives", present, "All" if data.objective.is_pairwise else deepest)
    left, right = st.columns(2)
    with left:
        control(FM, "task.sample", stops=[0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 1])
        control(FM, "task.validation_share")
    with right:
        shares = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1]
        control(FM, "training.negative_share", stops=shares, disabled=_why_idle("negative_share"))
        needs_none = task.question != "event" or data.objective.is_pairwise
        reason = "This question needs none." if needs_none else ""
        control(
            FM, "task.drawn_negatives", disabled=reason if data.log else "A table has no items."
        )
    _filters(data, source)


def _filters(data: PageData, source: LazyTable) -> None:
    filters = data.settings.task.filters
    for at, rule in enumerate(filters):
        text = f"{'Drop' if rule.drop else 'Keep only'} {rule.column}: {', '.join(rule.values)}"
        remove = partial(FM.change, "task.filters", filters[:at] + filters[at + 1 :])
        st.button(
            plain(text), f"fm filter {at}", "Removes this filter.", remove, icon=":material/close:"
        )
    labels = ("Filter rows by", "Keep", "Drop")
    new_filter(FM, "task.filters", source.names, partial(sources.common_values, data), labels)


def _features(data: PageData) -> None:
    source = sources.source_of(data)
    names = [name for name in source.names if name != label_name(source, data.settings.task)]
    # Those that are shown become chosen as soon as one is added or removed.
    trusted = data.settings.features.trusted
    usual = [
        name
        for name in default_columns(source, data.settings.task)
        if name in names
        if name in trusted or not why_private_in(source, name, source.column(name))
    ]
    _names("features.columns", names, shown=usual)
    for column, name in zip(st.columns(3), ("numbers", "bins", "min_count"), strict=True):
        with column:
            control(FM, f"features.{name}")
    readings = ("as_categories", "as_numbers", "as_lists", "trusted")
    for column, name in zip([*st.columns(2), *st.columns(2)], readings, strict=True):
        with column:
            _names(f"features.{name}", names, "None")


def _more(data: PageData) -> None:
    left, right = st.columns(2)
    with left:
        for name in ("refit", "baselines", "early_stopping", "patience"):
            control(FM, f"training.{name}", disabled=_why_idle(name))
    with right:
        control(FM, "training.seed", label="Seed of the training")
        control(FM, "task.seed", label="Seed of the sample and split")
    with st.container(horizontal=True):
        for title, preset in (("Default", Training()), ("Tutorial's", tutorial_training())):
            chosen = data.settings.replace(training=preset, earlier=())
            st.button(markup(t"{title} training settings"), on_click=FM.set, args=[chosen])


def _why_idle(name: str) -> str:
    reason = FM.get().training.idle().get(name)
    return f"It does nothing, since {reason}." if reason else ""


def _names(
    path: str, options: Sequence[str], placeholder: str = "", shown: Sequence[str] = ()
) -> None:
    """Some of the data's own names. With none chosen, the setting has its default."""
    chosen = list(FM.get().at(path) or shown)
    state = bound(FM, path, chosen, lambda new: new or FM.get().field_at(path).default)
    multiselect(options=list(dict.fromkeys([*options, *chosen])), placeholder=placeholder, **state)

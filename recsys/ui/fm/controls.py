"""The controls that decide a model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.lazy_table import LazyTable
from recsys.fm.objectives.regression import task_for
from recsys.fm.preparing.examples import default_columns
from recsys.fm.preparing.labelling import label_name
from recsys.fm.preparing.screening import why_private_in
from recsys.fm.settings import FmSettings, Training, tutorial_training
from recsys.ingest.settings import DATE_ORDER_NAMES
from recsys.ui.common import links
from recsys.ui.common.fields import bound, choice, control, new_filter
from recsys.ui.common.text import plain, show_errors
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
_STOPS: dict[str, Sequence[float]] = {
    "epochs": [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000],
    "factors": [0, 2, 4, 8, 10, 16, 32, 64, 128, 256],
    "learning_rate": _RATES,
    "weight_penalty": _PENALTIES,
    "factor_penalty": _PENALTIES,
}
_PRESETS = {
    "Reset": (Training(), "Back to the default training settings."),
    "Tutorial": (tutorial_training(), "The well-known tutorial's settings: SGD with 10 factors."),
}


def toolbar(data: PageData) -> DeltaGenerator:
    """The question, and rare settings that are only worked out while open. Gives their row."""
    with (row := st.container(horizontal=True, vertical_alignment="center")):
        if data.log is not None:
            _question(data)
        for title, (draw, about) in _POPOVERS.items():
            popover = st.popover(title, help=about, key=f"fm {title}", on_change="rerun")
            if popover.open:
                with popover, st.container(width=560), show_errors():
                    draw(data)
    return row


def hyperparameters(data: PageData) -> None:
    """In the sidebar: those that can act."""
    settings, idle = data.settings, data.settings.training.idle()
    with st.sidebar:
        if settings.task.question == "customer":
            control(FM, "task.within", stops=[86400 * days for days in (1, 3, 7, 14, 30, 60, 90)])
        control(FM, "training.optimiser")
        for name, stops in _STOPS.items():
            if name not in idle and not (name == "factors" and settings.earlier):
                control(FM, f"training.{name}", stops=stops)
        with st.container(horizontal=True):
            for title, (preset, about) in _PRESETS.items():
                chosen = settings.replace(training=preset, earlier=())
                is_on = chosen == settings
                st.button(
                    title, None, about, partial(FM.set, chosen), disabled=is_on, width="stretch"
                )
        if settings.training.stopped_after:
            about = "Trains this round from its start to its end, and keeps the stopped run."
            st.button(
                "Start again", None, about, partial(FM.change, "training.stopped_after", None)
            )
        if settings.earlier:
            about = (
                f"Forgets the rounds before this one, which is round {len(settings.earlier) + 1}."
            )
            st.button("Start afresh", None, about, partial(FM.change, "earlier", ()))


def next_steps(settings: FmSettings) -> None:
    continued = settings.replace(earlier=(*settings.earlier, settings.training))
    about = "Trains this model for more epochs, in a new round to which the controls then apply."
    st.button("Continue training", help=about, on_click=FM.set, args=[continued])
    if st.button("Save", help="Goes to this model's files.", icon=":material/download:"):
        links.go("export", export="Models")


def ask_for_label(data: PageData) -> None:
    st.info("Choose the label: the column of this table that says yes or no, or a number.")
    _label_choice(data, "fm first label")


def offer_negatives() -> None:
    st.info(
        "This log has one event type, so there is one class only: nothing says what was not "
        "chosen. Random items can stand in for that, and the model then learns what goes together."
    )
    with st.container(horizontal=True):
        about = "Learns to put a session's next item above random ones."
        st.button("Rank the next item", None, about, partial(_ask, "ranking"), type="primary")
        about = "Adds one item that the session did not touch to each event, as a no."
        st.button(
            "Draw random negatives", None, about, partial(FM.change, "task.drawn_negatives", 1)
        )


def _label_choice(data: PageData, key: str) -> None:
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
        help="What the model predicts; another choice resets the rows and features.",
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
        _label_choice(data, "fm label")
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
        has_classes = not (data.objective.is_amount or data.objective.is_pairwise)
        if has_classes and "negative_share" not in data.settings.training.idle():
            control(FM, "training.negative_share", stops=[0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1])
        if has_classes and data.log and task.question == "event":
            control(FM, "task.drawn_negatives")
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
            if name not in data.settings.training.idle():
                control(FM, f"training.{name}")
    with right:
        control(FM, "training.seed", label="Seed of the training")
        control(FM, "task.seed", label="Seed of the sample and split")


def _names(
    path: str, options: Sequence[str], placeholder: str = "", shown: Sequence[str] = ()
) -> None:
    """Some of the data's own names. With none chosen, the setting has its default."""
    chosen = list(FM.get().at(path) or shown)
    state = bound(FM, path, chosen, lambda new: new or FM.get().field_at(path).default)
    multiselect(options=list(dict.fromkeys([*options, *chosen])), placeholder=placeholder, **state)


_POPOVERS = {
    "Data": (_data, "Learn from the log, or from a labelled table of your own."),
    "Rows": (_rows, "Which rows are used and held out, and which count as a yes."),
    "Features": (_features, "Which columns the model sees, and how they are read."),
    "More": (_more, "Early stopping, baselines and seeds."),
}

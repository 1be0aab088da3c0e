"""Files to take away. Each is written once in the background, and a download only reads it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import pyarrow as pa
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.core.memory import format_bytes
from recsys.core.progress import Progress, Step
from recsys.data.lists import LIST_SIZE
from recsys.data.log import EventLog
from recsys.data.types import TARGETS
from recsys.experiments.scoreboard import Scoreboard
from recsys.export.choice import LIST_NAMES, ListChoice, Whom
from recsys.export.lists import count_rows, positions_of
from recsys.export.report import sample_items, save_report
from recsys.export.submission import submit
from recsys.export.tables import XLSX_ROWS, write_table
from recsys.recommend.learning import matrix_of
from recsys.recommend.model import Model
from recsys.recommend.settings import Recipe
from recsys.scoring.split import TooFewSessions
from recsys.sources.covisit.tables import neighbour_tables
from recsys.ui import sidebar
from recsys.ui.common import links, pickers, score
from recsys.ui.common.tables import Shown, wrapped_table
from recsys.ui.common.text import markup, plain, show_errors, without_flags
from recsys.ui.common.widgets import held, linked, segments
from recsys.ui.common.work import ask, computed
from recsys.ui.experiments.kinds import scoring_controls
from recsys.ui.fm import exports as fm_exports
from recsys.ui.fm import state as fm_state
from recsys.ui.lists.rule_notes import show_list_rules
from recsys.ui.recommendations.models import fitted, model_key
from recsys.workspace.datasets import Dataset
from recsys.workspace.fm_runs import find_run, settings_of, stored_model
from recsys.workspace.home import ScratchFile, tidy
from recsys.workspace.jobs import forget_job
from recsys.workspace.runs import list_runs

_PREVIEW_ROWS, _LONGEST = 6, 200
_WRITTEN_AT_ONCE = 100_000  # Rows, so that Stop is soon heard.
_UNASKED_SESSIONS, _UNASKED_ROWS = 200_000, 2_000_000  # Larger work waits for a click.
_FOR = {
    "sessions": "Sessions",
    "users": "Customers",
    "items": "Products",
    "kaggle": "Kaggle submission",
    "neighbours": "Neighbour table",
}
_FILES = {"sessions": "recommendations", "users": "customer-lists", "items": "product-lists"}
_IDS = ("session", "user", "item", "neighbour")
_LISTS_HELP = {
    "sessions": "What a session is likely to click, put in the cart or order next.",
    "users": "A user's likely next order: from all items, those they have bought, or the others.",
    "items": "What is bought together with an item, or is an alternative to it.",
}

type Inputs = tuple[str, *tuple[Hashable, ...]]
"""What decides a file: the dataset's id, and then the settings."""


def html_report(dataset: Dataset, recipe: Recipe) -> None:
    scoring_controls(dataset)
    log, fm_runs = dataset.log, list_runs("fm", dataset.id)
    row = st.container(horizontal=True, vertical_alignment="center")
    place, about = row.container(width="content"), "Choose whose lists the report shows."
    with row.popover("Sample products", help=about), st.container(width=700):
        usual = sample_items(log, recipe)
        items = pickers.items(log, "Products whose lists it shows", usual, len(usual), "report")
    row.caption("One HTML file that opens offline and prints.")
    if len(log) > score.LARGE_LOG:
        ask("Make the report", "report", score.inputs_of(dataset, recipe))
    try:
        board: Scoreboard | str = score.beside_baselines(dataset, score.scored(dataset, recipe))
    except TooFewSessions as error:
        board = without_flags(str(error))
    model = fitted(dataset, recipe)

    def write(path: Path, progress: Progress) -> None:
        settings = settings_of(fm_runs[0]) if fm_runs else None
        fm = stored_model(dataset.id, settings) if settings else None
        save_report(
            path, dataset.reported(), model, board, items, fm.report if fm else None, progress
        )

    fm_id = fm_runs[0].id if fm_runs else None
    inputs = (*score.inputs_of(dataset, recipe), dataset.name, tuple(items), fm_id)
    with place:
        path = _offer("report", ["html"], inputs, 0, write)
    # The report escapes all of the users' text, and its own policy forbids scripts.
    with st.container(border=True):
        st.iframe(path, height=470)


def lists(dataset: Dataset, recipe: Recipe) -> None:
    offered = [each for each in _FOR if each != "users" or dataset.log.users]
    about = "Who or what gets a list; or the file for Kaggle's OTTO, or a matrix's raw weights."
    first = "sessions" if dataset.test else "items"
    whom = segments(
        "lists_for", offered, "Lists for", first=first, format_func=_FOR.get, help=about
    )
    if whom == "neighbours":
        _neighbour_table(dataset, recipe)
        return
    if whom != "items":
        sidebar.recipe_controls(dataset, scored=False)
    if whom == "kaggle":
        _submission(dataset, recipe)
    else:
        _recommendations(dataset, recipe, cast("Whom", whom))


def models(dataset: Dataset, recipe: Recipe) -> None:
    sidebar.recipe_controls(dataset, scored=False)
    left, right = st.columns(2, gap="large")
    with left, show_errors():
        _saved_model(dataset, recipe)
    with right, show_errors():
        st.subheader("The factorization machine")
        data = fm_state.page_data()
        if find_run(*data.key):
            fm_exports.files(data, fm_state.current_model(data, lambda job: None))
        else:
            st.write("None has been trained with the present settings.")
            if st.button("Train one", help="Goes to the factorization machine's page."):
                links.go("fm", fm_view=None)


def _submission(dataset: Dataset, recipe: Recipe) -> None:
    sessions, inputs = dataset.test or dataset.log, model_key(dataset, recipe)
    _say_which_sessions(dataset, recipe)
    if not dataset.test:
        st.caption("For Kaggle, add the competition's test file under My data.")
    model = _model(dataset, recipe, "submission", inputs)
    made = computed("submission", inputs, partial(submit, model, sessions))
    st.success(
        markup(
            t"Checked: {made.rows:,} rows, three for each of {len(made.lists):,} sessions, "
            t"with at most 20 distinct ids in a row."
        )
    )
    row = _row()
    _preview(made.preview(_PREVIEW_ROWS), *made.notes())
    with row, show_errors():
        _offer("submission", ["csv", "csv.gz"], inputs, made.rows, made.write)


def _recommendations(dataset: Dataset, recipe: Recipe, whom: Whom) -> None:
    with (row := _row()):
        choice, sessions = _list_choice(whom, dataset.log), dataset.test or dataset.log
    # One job makes all three of a session's lists.
    inputs = (*model_key(dataset, recipe), replace(choice, name=None) if choice.target else choice)
    if whom == "sessions":
        _say_which_sessions(dataset, recipe)
    model = _model(dataset, recipe, "exported lists", inputs)
    made = computed("exported lists", inputs, partial(choice.lists, model, sessions, True))
    rows = count_rows(made, choice.target)
    feed = "The json file is a feed for a site: one object, from each id to its ranked ids"
    feed += " for clicks." if whom == "sessions" and not choice.target else "."
    first = next(made.tables(_PREVIEW_ROWS, positions_of(made, choice.target)))
    _preview(first, _size_note(rows), feed, *made.notes())
    with row:
        formats = [*_table_formats(rows), "json"]
        _offer(_FILES[whom], formats, (*inputs, choice), rows, partial(choice.write, made))


def _saved_model(dataset: Dataset, recipe: Recipe) -> None:
    st.subheader("The recipe")
    st.write(markup(t"**{recipe.name}**, fitted, with its items and rules."))
    place = st.container()
    commands = "recsys serve model.npz\nrecsys recommend --model model.npz --for items -o feed.json"
    st.code(commands, "bash", wrap_lines=True)
    caution = " It can hold what each user viewed and bought, so keep it as you keep the log."
    st.caption("It makes lists without the log." + caution * bool(dataset.log.users))

    def write(path: Path, progress: Progress) -> None:
        model.item_lister(progress=progress)
        model.save(path)

    with place:
        model = _model(dataset, recipe, "file", ("model.npz", model_key(dataset, recipe)))
        _offer("model", ["npz"], model_key(dataset, recipe), 0, write)


def _neighbour_table(dataset: Dataset, recipe: Recipe) -> None:
    source = sidebar.matrix_controls(dataset, scored=False)
    build, catalogue = partial(matrix_of, dataset.log, recipe, source.name), dataset.log.catalogue
    matrix = computed("matrix", (dataset.id, recipe, source), build)
    parts = neighbour_tables(matrix, catalogue, 1000)
    row, rows = _row(), len(matrix.neighbour)
    _preview(next(filter(len, parts), pa.table({})), _size_note(rows))

    def reported(progress: Progress) -> Iterator[pa.Table]:
        done = 0
        for table in neighbour_tables(matrix, catalogue):
            for first in range(0, max(1, len(table)), _WRITTEN_AT_ONCE):
                progress(Step("Writing rows", done + first, rows))
                yield table.slice(first, _WRITTEN_AT_ONCE)
            done += len(table)

    def write(path: Path, progress: Progress) -> None:
        write_table(reported(progress), path)

    with row:
        _offer("neighbours", _table_formats(rows), (dataset.id, recipe, source), rows, write)


def _row() -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="bottom")


def _preview(table: pa.Table, *notes: str) -> None:
    """The first rows, under the file's own headers."""
    specs = {
        field.name: Shown(
            spec=",.4g"
            if pa.types.is_floating(field.type)
            else ".0f" * pa.types.is_integer(field.type),
            is_id=field.name in _IDS,
        )
        for field in table.schema
    }
    wrapped_table(table[:_PREVIEW_ROWS], specs)
    st.caption(plain(" ".join(["These are the first rows.", *notes])))


def _list_choice(whom: Whom, log: EventLog) -> ListChoice:
    names = ["all"] * (whom == "sessions") + [*LIST_NAMES[whom]]
    had = [name for name, count in zip(TARGETS, log.type_counts, strict=False) if count]
    first = had[-1] if whom == "sessions" and 0 < len(had) < len(TARGETS) else None
    state = linked("lists", names, first)
    name = st.selectbox("Lists", names, help=_LISTS_HELP[whom], width=120, **state)
    length = links.get("length")
    k = int(length) if length in map(str, range(1, _LONGEST + 1)) else LIST_SIZE
    state = held("length", k, lambda new: links.put(length=str(new)))
    st.number_input("Length", 1, _LONGEST, help="How many items a list holds.", width=100, **state)
    return ListChoice(whom, None if name == "all" else name, k)


def _say_which_sessions(dataset: Dataset, recipe: Recipe) -> None:
    sessions = dataset.test or dataset.log
    if dataset.test:
        st.write(markup(t"For the **{sessions.n_sessions:,} sessions of the uploaded test file**."))
        if not recipe.learn_from_test:
            st.caption(
                "Kaggle allows learning from their visible events, which usually helps: switch on "
                "Learn from test events, under More in the sidebar."
            )
    else:
        count = sessions.n_sessions
        st.write(markup(t"For **the log's own {count:,} sessions**, since there is no test file."))


def _model(dataset: Dataset, recipe: Recipe, purpose: str, inputs: Hashable) -> Model:
    """On a large log, it waits until the job of that purpose is asked for."""
    sessions = dataset.test or dataset.log
    if sessions.n_sessions > _UNASKED_SESSIONS or len(dataset.log) > score.LARGE_LOG:
        ask("Fit the model" if purpose == "file" else "Make the lists", purpose, inputs)
    model = fitted(dataset, recipe)
    show_list_rules(recipe, model.item_facts())
    return model


def _table_formats(rows: int) -> list[str]:
    return ["csv", "parquet"] + ["xlsx"] * (rows <= XLSX_ROWS)


def _size_note(rows: int) -> str:
    if rows > XLSX_ROWS:
        return f"There are {rows:,}, which is too many for Excel: a sheet holds {XLSX_ROWS:,}."
    return f"There are {rows:,}. Excel reads ids such as 007 as numbers in a CSV, but not in xlsx."


def _offer(
    name: str,
    formats: list[str],
    inputs: Inputs,
    rows: int,
    write: Callable[[Path, Progress], object],
) -> Path:
    """Write a file in the chosen format, and offer its download."""
    chosen, about = formats[0], "The kind of file to write."
    if len(formats) > 1:
        chosen = st.selectbox("Format", formats, help=about, width=120, **linked("as", formats))
    file_name = f"{name}.{chosen}"
    key = ("file", (file_name, inputs))
    if rows > _UNASKED_ROWS:
        ask(f"Write {file_name}", *key)

    def work(progress: Progress) -> ScratchFile:
        tidy()
        file = ScratchFile(file_name, inputs[0])
        write(file.path, progress)
        return file

    file = computed(*key, work)
    if not file.path.exists():  # Tidied away meanwhile.
        forget_job(key)
        st.rerun()
    label = f"Download {file_name} ({format_bytes(file.path.stat().st_size)})"
    st.download_button(
        label,
        lambda: file.path.read_bytes(),
        file_name,
        help="Saves the file on your computer.",
        on_click="ignore",
        type="primary",
    )
    return file.path

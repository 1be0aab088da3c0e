"""Files to take away. Each is written once in the background, and a download only reads it."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import streamlit as st

from recsys.core.memory import format_bytes
from recsys.core.progress import Progress, Step
from recsys.data.lists import LIST_SIZE
from recsys.experiments.scoreboard import Scoreboard
from recsys.export.choice import LIST_NAMES, ListChoice
from recsys.export.lists import count_rows, positions_of
from recsys.export.report import sample_items, save_report
from recsys.export.submission import Submission, submit
from recsys.export.tables import XLSX_ROWS, write_table
from recsys.recommend.model import Model
from recsys.recommend.settings import Recipe
from recsys.scoring.split import TooFewSessions
from recsys.sources.covisit.tables import neighbour_tables
from recsys.ui import sidebar
from recsys.ui.common import links, pickers, score
from recsys.ui.common.text import markup, plain, without_flags
from recsys.ui.common.widgets import held, segments
from recsys.ui.common.work import ask, computed
from recsys.ui.lists.rule_notes import show_list_rules
from recsys.ui.products.neighbours import built_matrix
from recsys.ui.recommendations.models import fitted, model_key
from recsys.workspace.datasets import Dataset
from recsys.workspace.fm_runs import settings_of, stored_model
from recsys.workspace.home import ScratchFile, tidy
from recsys.workspace.jobs import forget_job
from recsys.workspace.runs import list_runs

_PREVIEW_ROWS, _LONGEST = 8, 200
_UNASKED_SESSIONS, _UNASKED_ROWS = 200_000, 2_000_000  # Larger work waits for a click.
_LISTS_HELP = {
    "sessions": "What a session is likely to click, put in the cart or order next.",
    "users": "A user's likely next order: from all items, those they have bought, or the others.",
    "items": "What is bought together with an item, or is an alternative to it.",
}

type Inputs = tuple[str, *tuple[Hashable, ...]]
"""What decides a file: the dataset's id, and then the settings."""


def submission(dataset: Dataset, recipe: Recipe) -> None:
    made = _submission(dataset, recipe)
    st.success(
        markup(
            t"Checked: {made.rows:,} rows, three for each of {len(made.lists):,} sessions, "
            t"with at most 20 distinct ids in a row."
        )
    )
    st.dataframe(made.preview(_PREVIEW_ROWS), row_height=28)
    for note in made.notes():
        st.caption(plain(note))
    _offer("submission", ["csv", "csv.gz"], model_key(dataset, recipe), made.rows, made.write)


def recommendations(dataset: Dataset, recipe: Recipe) -> None:
    choice, sessions = _list_choice(dataset), dataset.test or dataset.log
    # One job makes all three of a session's lists.
    inputs = (*model_key(dataset, recipe), replace(choice, name=None) if choice.target else choice)
    if choice.whom == "sessions":
        _say_which_sessions(dataset, recipe)
    model = _model(dataset, recipe, "exported lists", inputs)
    lists = computed("exported lists", inputs, partial(choice.lists, model, sessions, True))
    first = next(lists.tables(_PREVIEW_ROWS, positions_of(lists, choice.target)))
    st.dataframe(first[:_PREVIEW_ROWS], row_height=28)
    if notes := lists.notes():
        st.caption(plain(" ".join(notes)))
    rows = count_rows(lists, choice.target)
    formats = [*_table_formats(rows), "json"]
    _offer("recommendations", formats, (*inputs, choice), rows, partial(choice.write, lists))
    has_three = choice.whom == "sessions" and not choice.target
    st.caption(
        "The json file is a feed for a site: one object, from each id to its ranked ids"
        + (" for clicks." if has_three else ".")
    )


def saved_model(dataset: Dataset, recipe: Recipe) -> None:
    st.write("The fitted recipe with its items and rules, for lists without the log:")
    st.code(
        "recsys serve model.npz\nrecsys recommend --model model.npz --for items -o feed.json", None
    )
    if dataset.log.users:
        st.caption("It can hold what each user viewed and bought, so keep it as you keep the log.")
    model = _model(dataset, recipe, "file", ("model.npz", model_key(dataset, recipe)))

    def write(path: Path, progress: Progress) -> None:
        model.item_lister(progress=progress)
        model.save(path)

    _offer("model", ["npz"], model_key(dataset, recipe), 0, write)


def neighbour_table(dataset: Dataset, recipe: Recipe) -> None:
    source = sidebar.matrix_controls(dataset, scored=False)
    matrix, catalogue = built_matrix(dataset, recipe, source), dataset.log.catalogue
    parts = neighbour_tables(matrix, catalogue, 1000)
    st.dataframe(next(filter(len, parts), pa.table({}))[:_PREVIEW_ROWS], row_height=28)
    rows = len(matrix.neighbour)

    def reported(step: int, progress: Progress) -> Iterator[pa.Table]:
        done = 0
        for table in neighbour_tables(matrix, catalogue):
            for first in range(0, max(1, len(table)), step):
                progress(Step("Writing rows", done + first, rows))
                yield table.slice(first, step)
            done += len(table)

    def write(path: Path, progress: Progress) -> None:
        write_table(reported(20_000 if path.suffix == ".xlsx" else 1_000_000, progress), path)

    _offer("neighbours", _table_formats(rows), (dataset.id, recipe, source), rows, write)


def html_report(dataset: Dataset, recipe: Recipe) -> None:
    log, fm_runs = dataset.log, list_runs("fm", dataset.id)
    usual = sample_items(log, recipe)
    items = pickers.items(log, "Products whose lists it shows", usual, len(usual), "report")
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
    _offer("report", ["html"], inputs, 0, write)


def _list_choice(dataset: Dataset) -> ListChoice:
    with st.container(horizontal=True, gap="medium"):
        offered = [each for each in LIST_NAMES if each != "users" or dataset.log.users]
        whom = segments("lists_for", offered, "For", help="Each of these gets a list of its own.")
        names = ["all"] * (whom == "sessions") + [*LIST_NAMES[whom]]
        name = segments("lists", names, "Lists", help=_LISTS_HELP[whom])
        length = links.get("length")
        k = int(length) if length in map(str, range(1, _LONGEST + 1)) else LIST_SIZE
        state = held("length", k, lambda new: links.put(length=str(new)))
        st.number_input("Items in a list", 1, _LONGEST, width=160, **state)
    return ListChoice(whom, None if name == "all" else name, k)


def _submission(dataset: Dataset, recipe: Recipe) -> Submission:
    sessions, inputs = dataset.test or dataset.log, model_key(dataset, recipe)
    _say_which_sessions(dataset, recipe)
    model = _model(dataset, recipe, "submission", inputs)
    return computed("submission", inputs, lambda progress: submit(model, sessions, progress))


def _say_which_sessions(dataset: Dataset, recipe: Recipe) -> None:
    sessions = dataset.test or dataset.log
    if dataset.test:
        st.write(markup(t"For the **{sessions.n_sessions:,} sessions of the uploaded test file**."))
        if not recipe.learn_from_test:
            st.caption(
                "Kaggle allows learning from their visible events, which usually helps: switch on "
                "Learn from test events, under More settings."
            )
    else:
        st.write(
            markup(
                t"For **the log's own {sessions.n_sessions:,} sessions**, since there is no test "
                t"file. For Kaggle, add the competition's test file on the Data page."
            )
        )


def _model(dataset: Dataset, recipe: Recipe, purpose: str, inputs: Hashable) -> Model:
    """On a large log, it waits until the job of that purpose is asked for."""
    sessions = dataset.test or dataset.log
    if sessions.n_sessions > _UNASKED_SESSIONS or len(dataset.log) > score.LARGE_LOG:
        ask("Fit the model" if purpose == "file" else "Make the lists", purpose, inputs)
    model = fitted(dataset, recipe)
    show_list_rules(recipe, model.item_facts())
    return model


def _table_formats(rows: int) -> list[str]:
    """Those that can hold so many rows, with a word on Excel."""
    if rows <= XLSX_ROWS:
        formats = ["csv", "parquet", "xlsx"]
        note = t"{rows:,} rows. Excel reads ids such as 007 as numbers in a CSV, but not in xlsx."
    else:
        formats = ["csv", "parquet"]
        note = t"{rows:,} rows, which is too many for Excel: a sheet holds {XLSX_ROWS:,}."
    st.caption(markup(note))
    return formats


def _offer(
    name: str,
    formats: list[str],
    inputs: Inputs,
    rows: int,
    write: Callable[[Path, Progress], object],
) -> None:
    """Write a file in the chosen format, and offer its download."""
    chosen = segments("as", formats, "Format") if len(formats) > 1 else formats[0]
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
        label, lambda: file.path.read_bytes(), file_name, on_click="ignore", type="primary"
    )

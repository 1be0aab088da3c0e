"""Files to take away. Each is written once in the background, and a download only reads it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import streamlit as st

from recsys.core.files import atomic
from recsys.core.memory import format_bytes
from recsys.core.progress import Progress, Step
from recsys.data.types import TARGETS
from recsys.export.report import report_html
from recsys.export.submission import Submission, submit
from recsys.export.tables import XLSX_ROWS, write_table
from recsys.recommend.settings import Recipe
from recsys.scoring.split import TooFewSessions
from recsys.sources.covisit.tables import neighbour_tables
from recsys.ui.common import links, pickers, score
from recsys.ui.common.text import markup, plain
from recsys.ui.common.widgets import segments
from recsys.ui.common.work import ask, computed
from recsys.ui.neighbours.views import built_matrix
from recsys.ui.recommendations.recipe_editor import show_list_rules
from recsys.ui.recommendations.reranking import fitted
from recsys.workspace.datasets import Dataset
from recsys.workspace.fm_runs import objective_of
from recsys.workspace.home import ScratchFile, tidy
from recsys.workspace.jobs import forget_job
from recsys.workspace.runs import list_runs

_PREVIEW_ROWS = 8
_UNASKED_SESSIONS, _UNASKED_ROWS = 200_000, 2_000_000  # Larger work waits for a click.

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
    _offer("submission", ["csv", "csv.gz"], (dataset.id, recipe), made.rows, made.write)


def recommendations(dataset: Dataset, recipe: Recipe) -> None:
    lists = _submission(dataset, recipe).unrestricted
    options = ["all", *TARGETS]
    chosen = segments("lists", options, "Lists")
    targets = [at for at, name in enumerate(TARGETS) if chosen in ("all", name)]
    st.dataframe(next(lists.tables(1, targets))[:_PREVIEW_ROWS], row_height=28)
    rows = sum(int(np.count_nonzero(lists.item[at] >= 0)) for at in targets)
    tables = partial(lists.tables, recipe.chunk_size, targets)
    _offer_table("recommendations", (dataset.id, recipe, chosen), rows, tables)


def neighbour_table(dataset: Dataset, recipe: Recipe) -> None:
    source = pickers.matrix(recipe)
    matrix, catalogue = built_matrix(dataset, recipe, source), dataset.log.catalogue
    parts = neighbour_tables(matrix, catalogue, 1000)
    st.dataframe(next(filter(len, parts), pa.table({}))[:_PREVIEW_ROWS], row_height=28)
    inputs, rows = (dataset.id, recipe, source), len(matrix.neighbour)
    _offer_table("neighbours", inputs, rows, lambda: neighbour_tables(matrix, catalogue))


def html_report(dataset: Dataset, recipe: Recipe) -> None:
    log, fm_runs = dataset.log, list_runs("fm", dataset.id)
    st.write(
        "One HTML file that opens offline: the data, settings, scores, neighbours and FM curves."
    )
    items = []
    if recipe.item_sources:
        current = [code for code in [pickers.code_of(log, links.get("item"))] if code >= 0]
        items = pickers.items(log, "Items whose neighbours it shows", current, 4, "report")
    if not fm_runs:
        st.caption("Train a factorization machine first to have its curves in the report.")
    if len(log) > score.LARGE_LOG:
        ask("Make the report", "report", (dataset.id, recipe))
    matrix = built_matrix(dataset, recipe, recipe.item_source()) if recipe.item_sources else None
    scores = None
    try:
        scores = score.beside_baselines(dataset, recipe)
    except TooFewSessions as error:
        st.caption(plain(error))

    def write(path: Path, progress: Progress) -> None:
        fm = (objective_of(fm_runs[0]), fm_runs[0].curve) if fm_runs else None
        text = report_html(dataset.name, log, recipe, matrix, items, scores, fm)
        with atomic(path) as draft:
            draft.write_text(text, encoding="utf-8")

    inputs = (dataset.id, dataset.name, recipe, tuple(items), fm_runs[0].id if fm_runs else None)
    _offer("report", ["html"], inputs, 0, write)


def _submission(dataset: Dataset, recipe: Recipe) -> Submission:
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
    inputs = (dataset.id, recipe)
    if sessions.n_sessions > _UNASKED_SESSIONS or len(dataset.log) > score.LARGE_LOG:
        ask("Make the lists", "submission", inputs)
    model = fitted(dataset, recipe)
    show_list_rules(recipe, model.item_facts())
    return computed("submission", inputs, lambda progress: submit(model, sessions, progress))


def _offer_table(
    name: str, inputs: Inputs, rows: int, tables: Callable[[], Iterable[pa.Table]]
) -> None:
    def write(path: Path, progress: Progress) -> None:
        def reported() -> Iterator[pa.Table]:
            done, step = 0, 20_000 if path.suffix == ".xlsx" else 1_000_000
            for table in tables():
                for first in range(0, max(1, len(table)), step):
                    progress(Step("Writing rows", done + first, rows))
                    yield table.slice(first, step)
                done += len(table)

        write_table(reported(), path)

    if rows <= XLSX_ROWS:
        formats = ["csv", "parquet", "xlsx"]
        note = t"{rows:,} rows. Excel reads ids such as 007 as numbers in a CSV, but not in xlsx."
    else:
        formats = ["csv", "parquet"]
        note = t"{rows:,} rows, which is too many for Excel: a sheet holds {XLSX_ROWS:,}."
    st.caption(markup(note))
    _offer(name, formats, inputs, rows, write)


def _offer(
    name: str,
    formats: list[str],
    inputs: Inputs,
    rows: int,
    write: Callable[[Path, Progress], None],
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

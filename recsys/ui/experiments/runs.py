"""The history of runs."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from recsys.core.errors import RecsysError
from recsys.core.memory import format_bytes
from recsys.recommend.settings import Recipe
from recsys.ui.common import links, score
from recsys.ui.common.tables import Shown, wrapped_table
from recsys.ui.common.text import halt, markup, show_errors, toast_errors
from recsys.ui.common.widgets import confirm_delete, held, sections
from recsys.ui.experiments import tuning
from recsys.ui.experiments.comparison import compare_two
from recsys.ui.experiments.kinds import kind_of_run, scoring_controls
from recsys.ui.experiments.run_picker import changes_of, pick, result_of
from recsys.workspace.datasets import Dataset, list_datasets
from recsys.workspace.home import workspace_size
from recsys.workspace.runs import (
    HISTORY_LENGTH,
    Run,
    count_damaged_runs,
    delete_run,
    list_runs,
    update_run,
)
from recsys.workspace.tables import list_tables
from recsys.workspace.tunings import candidate_file, tuned_of


def history(dataset: Dataset, recipe: Recipe) -> None:
    scoring_controls(dataset)  # Each move adds a run, and Restore shows here.
    if len(dataset.log) <= score.LARGE_LOG:
        score.scoring_job(dataset, recipe).wait(1)  # So that the current settings are listed.
    runs = sorted(list_runs(), key=lambda run: not run.is_saved)
    if damaged := count_damaged_runs():
        st.warning(markup(t"Runs left out as damaged, or made by a newer release: {damaged:,}."))
    if not runs:
        halt("Move a control or train a factorization machine, and the run appears here.")
    rows = pd.DataFrame(
        {
            "Run": "★ " * run.is_saved + run.name,
            "Result": result_of(run),
            "Changed": changes_of(run),
            "Dataset": run.dataset_name,
            "Scored on": run.metrics.get("basis"),
            "When (UTC)": run.created[:16].replace("T", " "),
        }
        for run in runs
    )
    wrapped_table(
        rows, dict.fromkeys(rows.columns, Shown()), height=270 if len(rows) > 4 else "content"
    )
    note = (
        t"★ Saved runs stay until deleted. Of the others, the last {HISTORY_LENGTH} recipe runs, "
        t"FM runs and tunings stay. The workspace takes {format_bytes(workspace_size())}."
    )
    st.caption(markup(note))
    with show_errors():
        _manage(pick("Run", "run", runs))
    sections({"Compare two runs": partial(compare_two, dataset)})


def _manage(run: Run) -> None:
    @toast_errors()
    def change(**changes: Any) -> None:
        update_run(run, **changes)
        links.put(run=run.id)  # Saving moves it up the list.

    with st.container(horizontal=True, vertical_alignment="bottom"):
        naming = held(
            f"name {run.id}", run.name, lambda name: change(name=name or run.name, is_saved=True)
        )
        st.text_input("Name", max_chars=80, help="Naming a run also saves it.", **naming)
        # Keyed by the run, since a new run may take its place while a click is on its way.
        save = partial(change, is_saved=True)
        st.button(
            "Save run", f"save {run.id}", "Keeps it for good.", on_click=save, disabled=run.is_saved
        )
        if run.model != "tuning":
            st.button(
                "Restore to the controls",
                f"restore {run.id}",
                "Goes back to its data and settings.",
                on_click=_restore,
                args=[run],
            )
        question = t"Delete the run **{run.name}** ({result_of(run)})?"
        confirm_delete(run.id, question, partial(delete_run, run))
    if run.model == "tuning":
        st.caption(markup(t"Tuned on {run.dataset_name}."))
        tuning.show_tuned(kind_of_run(run), tuned_of(run))
        st.caption("The candidate's settings, for the command line:")
        st.code(candidate_file(run), None, wrap_lines=True)
    else:
        _commands(run)


def _commands(run: Run) -> None:
    file_name = f"run-{run.id}.toml"
    st.download_button(
        markup(t"Download {file_name}"),
        run.to_toml(),
        file_name,
        help="Its settings, for the command line.",
        on_click="ignore",
    )
    if not _has_data(run):
        st.caption(markup(t"Its data, {run.dataset_name}, is not in the workspace."))
        return
    st.caption("With that file, these commands reproduce the run.")
    st.code("\n".join(kind_of_run(run).commands(run, file_name)), "bash", wrap_lines=True)


def _has_data(run: Run) -> bool:
    return run.dataset in [listing.id for listing in (*list_datasets(), *list_tables())]


@toast_errors()
def _restore(run: Run) -> None:
    if not _has_data(run):
        raise RecsysError(
            f"Nothing was restored: this run's data, {run.dataset_name}, is not in the workspace."
        )
    kind_of_run(run).restore(run)
    st.toast("The controls now hold that run's settings.")

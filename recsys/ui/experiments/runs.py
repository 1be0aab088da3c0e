"""The history of runs."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from recsys.core.errors import RecsysError
from recsys.core.memory import format_bytes
from recsys.fm.settings import FmSettings
from recsys.recommend.settings import Recipe
from recsys.ui.common import score, state
from recsys.ui.common.text import markup, toasting
from recsys.ui.common.widgets import confirm_delete, held
from recsys.ui.experiments import tuning
from recsys.ui.experiments.run_picker import changes_of, pick, result_of
from recsys.ui.fm import state as fm_state
from recsys.workspace.datasets import Dataset, list_datasets
from recsys.workspace.fm_runs import command_for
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
    if len(dataset.log) <= score.LARGE_LOG:
        score.scoring_job(dataset, recipe).wait(1)  # So that the current settings are listed.
    runs = sorted(list_runs(), key=lambda run: not run.is_saved)
    st.caption(
        markup(
            t"The history holds the last {HISTORY_LENGTH} each of recipe runs, FM runs and "
            t"tunings. Saved runs stay until deleted. "
            t"The workspace takes {format_bytes(workspace_size())}."
        )
    )
    if damaged := count_damaged_runs():
        st.warning(markup(t"Runs left out as damaged, or made by a newer release: {damaged:,}."))
    if not runs:
        st.info("Move a control or train a factorization machine, and the run appears here.")
        return
    rows = [
        {
            "Saved": run.is_saved,
            "Name": run.name,
            "Result": result_of(run),
            "Changed": changes_of(run),
            "Dataset": run.dataset_name,
            "When (UTC)": run.created[:16].replace("T", " "),
        }
        for run in runs
    ]
    st.dataframe(
        pd.DataFrame(rows), hide_index=True, height=min(len(rows), 7) * 30 + 40, row_height=30
    )
    _manage(pick("Run", runs, 0))


def _manage(run: Run) -> None:
    @toasting
    def change(**changes: Any) -> None:
        update_run(run, **changes)
        st.session_state["picked Run"] = run.id

    with st.container(horizontal=True, vertical_alignment="bottom"):
        naming = held(
            f"name {run.id}", run.name, lambda name: change(name=name or run.name, is_saved=True)
        )
        st.text_input("Name", max_chars=80, help="Naming a run also saves it.", **naming)
        # Keyed by the run, since a new run may take its place while a click is on its way.
        save = partial(change, is_saved=True)
        st.button("Save run", f"save {run.id}", on_click=save, disabled=run.is_saved)
        if run.model != "tuning":
            restore = partial(toasting(_restore), run)
            st.button("Restore to the controls", f"restore {run.id}", on_click=restore)
        question = t"Delete the run **{run.name}** ({result_of(run)})?"
        confirm_delete(run.id, question, partial(delete_run, run))
    if run.model == "tuning":
        st.caption(markup(t"Tuned on {run.dataset_name}."))
        tuning.show_tuned(tuned_of(run))
        st.caption("The candidate's settings, for the command line:")
        st.code(candidate_file(run), None)
    else:
        _commands(run)


def _commands(run: Run) -> None:
    file_name = f"run-{run.id}.toml"
    st.download_button(markup(t"Download {file_name}"), run.to_toml(), file_name, on_click="ignore")
    if not _has_data(run):
        st.caption(markup(t"Its data, {run.dataset_name}, is not in the workspace."))
        return
    commands = [command_for(run.dataset, file_name)]
    if run.model == "recipe":
        source = f"dataset:{run.dataset}"
        commands = [
            f"recsys submit {source} --recipe {file_name} -o submission.csv",
            f"recsys evaluate {source} --recipe {file_name} "
            f"--most-sessions {score.HOLDOUT.most_sessions}",
        ]
    st.caption("With that file, these commands reproduce the run.")
    st.code("\n".join(commands), "bash")


def _has_data(run: Run) -> bool:
    return run.dataset in [listing.id for listing in (*list_datasets(), *list_tables())]


def _restore(run: Run) -> None:
    if not _has_data(run):
        raise RecsysError(
            f"Nothing was restored: this run's data, {run.dataset_name}, is not in the workspace."
        )
    if run.model == "recipe":
        recipe = Recipe.model_validate(run.settings)
        state.use_dataset(run.dataset)
        state.restore_recipe(recipe)
    else:
        fm_state.restore(run.dataset, FmSettings.model_validate(run.settings))
    st.toast("The controls now hold that run's settings.")

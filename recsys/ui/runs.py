"""The history of runs, and two runs side by side."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from recsys.events.catalogue import Catalogue
from recsys.events.sessions import with_own_items
from recsys.events.types import TARGETS
from recsys.experiments.comparison import Interval, compare, differences, flattened
from recsys.experiments.evaluation import METRIC_TITLES
from recsys.fm.settings import FmSettings
from recsys.memory import format_bytes
from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe
from recsys.ui import pickers, score, state
from recsys.ui.fm import state as fm_state
from recsys.ui.neighbours import built_matrix
from recsys.ui.reranking import fitted
from recsys.ui.text import markup, show_errors
from recsys.ui.widgets import confirm_delete, held, linked
from recsys.workspace.datasets import Dataset, list_datasets
from recsys.workspace.fm_runs import command_for
from recsys.workspace.home import home, size_of
from recsys.workspace.runs import HISTORY_LENGTH, Run, delete_run, list_runs, update_run
from recsys.workspace.tables import list_tables


def history(dataset: Dataset, recipe: Recipe) -> None:
    if len(dataset.log) <= score.LARGE_LOG:
        score.scoring_job(dataset, recipe).wait(1)  # So that the current settings are listed.
    runs = sorted(list_runs(), key=lambda run: not run.is_saved)
    st.caption(
        markup(
            t"The history holds the last {HISTORY_LENGTH} recipe runs and {HISTORY_LENGTH} FM "
            t"runs. Saved runs stay until deleted. "
            t"The workspace takes {format_bytes(size_of(home()))}."
        )
    )
    if not runs:
        st.info("Move a control or train a factorization machine, and the run appears here.")
        return
    rows = [
        {
            "Saved": run.is_saved,
            "Name": run.name,
            "Result": _result(run),
            "Changed": _changed(run),
            "Dataset": run.dataset_name,
            "When (UTC)": run.created[:16].replace("T", " "),
        }
        for run in runs
    ]
    st.dataframe(
        pd.DataFrame(rows), hide_index=True, height=min(len(rows), 7) * 30 + 40, row_height=30
    )
    _manage(_pick("Run", runs, 0))


def comparison(dataset: Dataset, recipe: Recipe) -> None:
    kinds = ["Recipes", "Factorization machines"]
    kind = st.segmented_control(
        "Of", kinds, required=True, label_visibility="collapsed", **linked("of", kinds)
    )
    is_fm = kind == kinds[1]
    runs = (
        list_runs("fm", fm_state.subject().listing.id) if is_fm else list_runs("recipe", dataset.id)
    )
    if not runs:
        st.info("There are no such runs on this dataset yet. Move a control, or train an FM.")
        return
    with st.container(horizontal=True):
        first, second = _pick("Run A", runs, 0), _pick("Run B", runs, min(1, len(runs) - 1))
    if first.model == "recipe":
        with show_errors():
            verdict("A", compare(score.hits_of_run(first), score.hits_of_run(second)), "B")

    left, right = st.columns(2, gap="medium")
    with left:
        show_differences(differences(first.settings, second.settings), ("A", "B"))
    metrics = pd.DataFrame({"A": _numbers(first), "B": _numbers(second)})
    config = dict.fromkeys(("A", "B", "A − B"), st.column_config.NumberColumn(format="%.4f"))
    metrics["A − B"] = metrics["A"] - metrics["B"]
    right.dataframe(metrics, column_config=config, row_height=28)
    if first.model == "recipe":
        _side_by_side(dataset, [Recipe.model_validate(run.settings) for run in (first, second)])


def verdict(subject: str, gain: Interval, other: str) -> None:
    numbers = f"{gain.value:+.4f}, with a 95% interval of {gain.low:+.4f} to {gain.high:+.4f}"
    if gain.verdict == "too close to call":
        st.info(markup(t"**Too close to call** between {subject} and {other}: {numbers}."))
    else:
        box = st.success if gain.verdict == "better" else st.warning
        box(f"**{subject[0].upper()}{subject[1:]} is {gain.verdict}** than {other}: {numbers}.")


def show_differences(changes: dict[str, tuple[Any, Any]], titles: tuple[str, str]) -> None:
    if not changes:
        st.write("The settings are equal.")
        return
    rows = [[name, *("–" if v is None else str(v) for v in pair)] for name, pair in changes.items()]
    st.dataframe(pd.DataFrame(rows, columns=["Setting", *titles]), hide_index=True, row_height=28)


def _pick(label: str, runs: list[Run], default: int) -> Run:
    by_id, key = {run.id: run for run in runs}, f"picked {label}"
    picked = st.session_state.get(key)
    chosen = st.selectbox(
        label,
        list(by_id),
        format_func=lambda id_: " · ".join(
            filter(None, (by_id[id_].name, _result(by_id[id_]), _changed(by_id[id_])[:50], id_[:4]))
        ),
        **held(
            label,
            picked if picked in by_id else runs[default].id,
            lambda id_: st.session_state.update({key: id_}),
            by_id,
        ),
    )
    return by_id[chosen]


def _manage(run: Run) -> None:
    def change(**changes: Any) -> None:
        with show_errors():
            update_run(run, **changes)
        st.session_state["picked Run"] = run.id

    with st.container(horizontal=True, vertical_alignment="bottom"):
        naming = held(
            f"name {run.id}", run.name, lambda name: change(name=name or run.name, is_saved=True)
        )
        st.text_input("Name", max_chars=80, help="Naming a run also saves it.", **naming)
        st.button("Save run", on_click=change, kwargs={"is_saved": True}, disabled=run.is_saved)
        st.button("Restore to the controls", on_click=_restore, args=[run])
        question = t"Delete the run **{run.name}** ({_result(run)})?"
        confirm_delete(run.id, question, partial(delete_run, run))
    source, file_name = f"dataset:{run.dataset}", f"run-{run.id}.toml"
    commands = [command_for(run.dataset, file_name)]
    if run.model == "recipe":
        commands = [
            f"recsys submit {source} --recipe {file_name} -o submission.csv",
            f"recsys evaluate {source} --recipe {file_name} "
            f"--most-sessions {score.HOLDOUT.most_sessions}",
        ]
    st.download_button(markup(t"Download {file_name}"), run.to_toml(), file_name, on_click="ignore")
    st.caption("With that file, these commands reproduce the run byte for byte.")
    st.code("\n".join(commands), "bash")


def _restore(run: Run) -> None:
    is_there = run.dataset in [listing.id for listing in (*list_datasets(), *list_tables())]
    data_id = run.dataset if is_there else state.dataset_id()
    if run.model == "recipe":
        state.use_dataset(data_id)
        state.restore_recipe(Recipe.model_validate(run.settings))
    else:
        fm_state.restore(data_id, FmSettings.model_validate(run.settings))
    st.toast("The controls now hold that run's settings.")


def _numbers(run: Run) -> dict[str, float]:
    numbers = {name: value for name, value in flattened(run.metrics) if isinstance(value, float)}
    return {
        METRIC_TITLES.get(name, name.replace("_", " ")): value for name, value in numbers.items()
    }


def _result(run: Run) -> str:
    if run.model == "recipe":
        return f"score {run.metrics['score']:.4f}"
    return f"AUC {run.metrics['auc']:.4f}"


def _changed(run: Run) -> str:
    """How a run differs from the defaults."""
    name = run.settings.get("name")
    default = (
        FmSettings()
        if run.model == "fm"
        else load_recipe(name if name in DESCRIPTIONS else "blend")
    )
    changes = differences(default.model_dump(mode="json", exclude_none=True), run.settings)
    return ", ".join(f"{path.rpartition('.')[2]} {new}" for path, (_, new) in changes.items())


def _side_by_side(dataset: Dataset, recipes: list[Recipe]) -> None:
    options, columns = ["An item's neighbours", "A session's lists"], {}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        what = st.segmented_control(
            "Side by side", options, required=True, **linked("side", options)
        )
        sessions = dataset.test or dataset.log
        at = pickers.item(dataset.log) if what == options[0] else pickers.session(sessions)
        if what == options[1]:
            target = TARGETS.index(st.selectbox("List", TARGETS, width=120))
    for side, recipe in zip("AB", recipes, strict=True):
        if what == options[1]:
            lists = fitted(dataset, recipe, f"model {side}").recommend(
                with_own_items(sessions.session_range(at, at + 1))
            )
            items = lists.item[target, 0]
            columns[side] = lists.catalogue.labels(items[items >= 0])
        elif recipe.matrices:
            matrix = built_matrix(dataset, recipe, recipe.matrix_named(), f"matrix {side}")
            columns[side] = Catalogue.of(dataset.log).labels(matrix.row(at)[0][:20])
    frame = pd.DataFrame({side: pd.Series(labels, dtype=str) for side, labels in columns.items()})
    st.dataframe(frame.set_axis(frame.index + 1), row_height=28, height="content", placeholder="")

"""Tell runs apart, and choose one."""

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.experiments.comparison import differences
from recsys.fm.settings import FmSettings
from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.ui.common.widgets import held
from recsys.workspace.fm_runs import objective_of
from recsys.workspace.runs import Run
from recsys.workspace.tunings import tuned_of


def pick(label: str, runs: list[Run], default: int) -> Run:
    by_id, key = {run.id: run for run in runs}, f"picked {label}"
    picked = st.session_state.get(key)
    chosen = st.selectbox(
        label,
        list(by_id),
        format_func=lambda id_: _label(by_id[id_]),
        **held(
            label,
            picked if picked in by_id else runs[default].id,
            lambda id_: st.session_state.update({key: id_}),
            by_id,
        ),
    )
    return by_id[chosen]


def result_of(run: Run) -> str:
    if run.model == "recipe":
        return f"score {run.metrics['score']:.4f}"
    if run.model == "fm":
        name = (objective := objective_of(run)).headline
        return f"{objective.measures[name].title} {run.metrics[name]:.4f}"
    try:
        return tuned_of(run).verdict
    except RecsysError:
        return "damaged"


def changes_of(run: Run) -> str:
    """How a run differs from the defaults."""
    name = run.settings.get("name")
    is_fm = "training" in run.settings
    default = FmSettings() if is_fm else load_recipe(name if name in DESCRIPTIONS else "blend")
    changes = differences(default.model_dump(mode="json", exclude_none=True), run.settings)
    return ", ".join(f"{path.rpartition('.')[2]} {new}" for path, (_, new) in changes.items())


def _label(run: Run) -> str:
    return " · ".join(filter(None, (run.name, result_of(run), changes_of(run)[:50], run.id[:4])))

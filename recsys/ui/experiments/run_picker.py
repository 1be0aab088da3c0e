"""Tell runs apart, and choose one."""

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.experiments.comparison import differences
from recsys.ui.common import links
from recsys.ui.common.widgets import held
from recsys.ui.experiments.kinds import kind_of_run
from recsys.workspace.runs import Run
from recsys.workspace.tunings import tuned_of


def pick(label: str, name: str, runs: list[Run], default: int = 0) -> Run:
    """The run under `name` in the address, or else the one at `default`."""
    by_id = {run.id: run for run in runs}
    chosen = by_id.get(links.get(name), runs[default])
    labels = {run.id: _label(run) for run in runs}
    state = held(name, chosen.id, lambda id_: links.put(**{name: id_}), labels)
    st.selectbox(
        label,
        labels,
        format_func=labels.__getitem__,
        help="A run, by its name, result and changes.",
        **state,
    )
    return chosen


def result_of(run: Run) -> str:
    try:
        return tuned_of(run).verdict if run.model == "tuning" else kind_of_run(run).result(run)
    except RecsysError:
        return "damaged"


def changes_of(run: Run) -> str:
    """How a run differs from the defaults."""
    default = kind_of_run(run).default(run).model_dump(mode="json", exclude_none=True)
    changes = differences(default, run.settings)
    return ", ".join(f"{path.rpartition('.')[2]} {new}" for path, (_, new) in changes.items())


def _label(run: Run) -> str:
    return " · ".join(filter(None, (run.name, result_of(run), changes_of(run)[:50], run.id[:4])))

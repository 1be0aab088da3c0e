"""Download the hold-out, and upload lists that were made for it elsewhere."""

import io
import zipfile
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from recsys.core.progress import Progress
from recsys.data.log import EventLog
from recsys.experiments.comparison import compare, interval
from recsys.experiments.evaluation import Evaluation, evaluate, evaluate_rows
from recsys.experiments.scoreboard import Scoreboard, sentence
from recsys.experiments.settings import as_flags
from recsys.export.splits import SPLIT_FILES, write_split
from recsys.scoring.list_files import read_list_rows
from recsys.scoring.settings import Goal, Holdout
from recsys.ui.common import score, work
from recsys.ui.common.score import verdict_banner
from recsys.ui.common.text import markup, plain
from recsys.ui.common.uploads import receive
from recsys.ui.experiments.breakdowns import show_metrics
from recsys.workspace.datasets import Dataset

_KEPT = "outside lists"


def outside_view(dataset: Dataset, board: Scoreboard) -> None:
    """A sample is cut at other events, so this takes the whole hold-out, as the commands do."""
    recipe, goal = board.ours.recipe, board.ours.goal
    holdout = board.ours.holdout.replace(most_sessions=None)
    assert recipe
    _offer_split(dataset, holdout, goal)
    # Lists belong to what they were made from. The rest of the goal may change under them.
    made_for = dataset.id, holdout, goal.lists_for, goal.count_unknown

    def keep(upload: UploadedFile) -> None:
        with TemporaryDirectory() as folder:
            path = Path(folder, "uploaded lists")
            path.write_bytes(upload.getbuffer())
            st.session_state[_KEPT] = {made_for: read_list_rows(path, goal.query, upload.name)}

    receive(
        "Lists that were made for this hold-out",
        "outside upload",
        keep,
        help=markup(t"A table of {goal.query}, item and rank or score; a submission; or JSON."),
    )
    if not (rows := st.session_state.get(_KEPT, {}).get(made_for)):
        return

    def score_both(progress: Progress) -> tuple[Evaluation, Evaluation]:
        given = evaluate_rows(dataset.log, rows, holdout, goal)
        return given, evaluate(dataset.log, recipe, holdout=holdout, goal=goal, progress=progress)

    given, ours = work.followed(_KEPT, (dataset.id, recipe, holdout, goal, rows), score_both)
    gain = compare(ours, given)
    verdict_banner(sentence(ours, given, given.name), gain.verdict)
    if given.warning:
        st.error(plain(given.warning))
    show_metrics({f"{ours.name} (yours)": ours.metrics, given.name: given.metrics}, gain.digits)
    spread = f"The 95% interval of their score is {interval(given.hits).range_text()}."
    st.caption(plain(" ".join([spread, *given.notes()])))


def _offer_split(dataset: Dataset, holdout: Holdout, goal: Goal) -> None:
    st.write("Fit any model on *train*, make lists for *test*, and upload them here.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(dataset.log) <= score.LARGE_LOG:
            content = partial(_zipped_split, dataset.log, holdout, goal)
            st.download_button(
                "Download the hold-out",
                content,
                "split.zip",
                help="A zip of train.parquet, test.parquet and labels.jsonl.",
                on_click="ignore",
            )
        flags = as_flags(holdout, goal.replace(metric=Goal().metric, k=Goal().k))
        st.code(f"recsys split dataset:{dataset.id}{flags} -o split", "bash", wrap_lines=True)


def _zipped_split(log: EventLog, holdout: Holdout, goal: Goal) -> bytes:
    content = io.BytesIO()
    with TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as packed:
        write_split(log, folder, holdout=holdout, goal=goal)
        for name in SPLIT_FILES:
            packed.write(Path(folder, name), name)
    return content.getvalue()

"""The result of training: the verdict, the curves, and what they rest on."""

from functools import partial

import streamlit as st

from recsys.fm.model import FmModel
from recsys.ui.common.text import plain
from recsys.ui.common.widgets import sections
from recsys.ui.fm import continuing, curves, quality
from recsys.ui.fm.state import PageData


def training(data: PageData, model: FmModel) -> None:
    quality.verdict(model.report)
    left, right = st.columns([1, 5])
    with left:
        quality.figures(model.report)
    with right:
        curves.finished(model, others=curves.earlier_runs(data))
    _footnote(model)
    sections(
        {
            "Beside the baselines": partial(quality.beside_baselines, model.report),
            "Continue on new rows": partial(continuing.on_new_rows, data, model),
        }
    )


def _footnote(model: FmModel) -> None:
    """What was predicted, and how."""
    report, task = model.report, model.settings.task
    preparation, used, rows = report.preparation, report.training, report.preparation.rows
    rows_are = {
        f" The rows are filtered by {', '.join(r.column for r in task.filters)}.": task.filters,
        f" They are a {task.sample:.1%} sample.": task.sample < 1,
        f" Each event has {task.drawn_negatives} random negative(s).": task.drawn_negatives,
        f" Left out as personal: {', '.join(preparation.private)}.": preparation.private,
    }
    method = f"by {used.optimiser}"
    if used.learning_rate:
        method += f" with learning rate {used.learning_rate:g}"
        method += f" and factor regularisation {used.factor_penalty:g}"
    judged = (
        f"{rows[preparation.judged_part]:,} rows: {preparation.test_split or preparation.split}"
    )
    rows_are[f" Then trained on all {report.learned_rows:,} rows."] = bool(model.checkpoint)
    st.caption(
        plain(
            f"{preparation.question}. Learned from {rows['training']:,} rows {method}; "
            f"the model is that of epoch {report.epoch:.4g}. Judged on {judged}."
            + "".join(sentence for sentence, applies in rows_are.items() if applies)
        )
    )

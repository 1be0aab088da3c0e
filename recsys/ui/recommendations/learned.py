"""What a recipe learned from the log: its weights, or its reranker."""

import pandas as pd
import pyarrow as pa
import streamlit as st

from recsys.recommend.model import Model
from recsys.recommend.reranking.reranker import Reranker
from recsys.recommend.settings import Recipe
from recsys.ui import sidebar
from recsys.ui.common import charts, state
from recsys.ui.common.tables import Shown, download_table, wrapped_table
from recsys.ui.common.text import markup
from recsys.ui.common.widgets import segments
from recsys.ui.lists.ranked import Named, Place, ranked_list
from recsys.ui.recommendations.models import fitted, show_curves
from recsys.workspace.datasets import Dataset

_FEATURES_SHOWN = 12
_PARTS = {
    "neighbours": "A neighbour",
    "popular": "A popular item",
    "seen": "An item of the session",
    "customer": "A customer's own item",
}
TERMS = {
    "overall": "to begin with",
    "popularity": "the more sessions hold it",
    "recent popularity": "the more recent events it has",
    "sudden rise": "the faster its events have just risen",
    "views per session": "the more often a session comes back to it",
    "is seen": "if the session already holds it",
    "agreement": "the more of the session's items lead to it",
    "steps back": "the further back in the session its cause lies",
    "two hops": "if it is a neighbour's neighbour",
    "by the customer's items": "if the customer's earlier items lead to it",
    "history weight": "the more its events weigh",
    "is the last item": "if it came last",
    "is the one before": "if it came last but one",
    "times seen": "the more often the session saw it",
    "is carted": "if it is in the cart",
    "is ordered": "if the session has ordered it",
    "session's items": "the more items the session has",
    "session's repeats": "the more the session repeats its items",
    "as a neighbour": "the more it goes with the session's items",
    "session's events": "the longer the session is",
    "share of recent orders": "the more of their recent orders held it",
    "times bought": "the more often they bought it",
    "orders since": "the more orders they have made without it since",
    "time since": "the longer ago they last had it",
    "is due": "if its usual gap between purchases has about passed",
    "is too soon": "if they have only just bought it",
    "item's rebuy rate": "the more often buyers buy it again",
    "never bought": "if they looked at it and never bought it",
    "times looked at": "the more often they looked at it",
    "customer's orders": "the more orders they have made",
    "customer's items": "the more different items they have had",
    "time since the last visit": "the longer they have been away",
}
"""Each term of a score, as the end of "It counts more…". Any other term is a source's name."""

_REPORT = {
    "target": Shown("List"),
    "sessions": Shown("Sessions learned from", ",.0f"),
    "ceiling": Shown("Recall ceiling", ".2f"),
    "blend_recall": Shown("Blend's recall", ".3f"),
    "reranked_recall": Shown("Reranked recall", ".3f"),
}


def show_learned(dataset: Dataset, recipe: Recipe) -> None:
    if recipe.reranker:
        sidebar.recipe_controls(dataset, scored=False)
        reranker = fitted(dataset, recipe).reranker
        assert reranker is not None
        _show_reranker(reranker)
    else:
        with st.sidebar:
            sidebar.choose_recipe()
            st.caption("A reranker learns to reorder the recipe's candidates.")
            for label, name in (("Rerank with a network", "ranked"), ("Rerank with the FM", "fm")):
                st.button(label, on_click=state.rerank_with, args=[name], width="stretch")
    if recipe.is_fitted:
        _show_weights(fitted(dataset, recipe))
    elif not recipe.reranker:
        st.info(markup(t"**{recipe.name}** learns no weights. Choose blend in the sidebar."))


def _show_weights(model: Model) -> None:
    if (table := model.learned_weights()).empty:
        st.info("This log is too short to learn weights from, so the settings stand as they are.")
        return
    names = list(dict.fromkeys(table["list"]))
    chosen = segments("weights", names, "Weights for", format_func=str.capitalize)
    own = table[table["list"] == chosen].sort_values("weight", key=abs, ascending=False)
    places = [
        Place(
            [Named("", f"{_PARTS[part]} counts {'more' if weight > 0 else 'less'} {meaning}")],
            score=weight,
            figure=f"×{factor:.2f}",
        )
        for _, part, term, weight, factor in own.itertuples(index=False)
        for meaning in [TERMS.get(term, f"if it comes from “{term}”")]
    ]
    ranked_list("Learned weights", places, height=400)
    st.caption(
        "A score is a sum of these four parts. Each line multiplies its part by the factor: once "
        "for an “if”, and otherwise for each unit of its term, mostly a natural logarithm. "
        "Units differ, so a longer bar need not matter more."
    )
    download_table("learned-weights", lambda: pa.Table.from_pandas(table, preserve_index=False))


def _show_reranker(reranker: Reranker) -> None:
    wrapped_table(pd.DataFrame(map(vars, reranker.reports), columns=list(_REPORT)), _REPORT)
    notes = " ".join(report.note for report in reranker.reports)
    st.caption(
        markup(t"{notes} The ceiling is what a perfect order of the candidates would score.")
    )
    learned = {report.target: report for report in reranker.reports if report.importance}
    if not learned:
        return
    left, right = st.columns(2, gap="medium")
    with left:
        show_curves([point for report in learned.values() for point in report.curve])
    with right:
        importance = learned[segments("for", list(learned), "What matters for")].importance
        names = sorted(importance, key=importance.__getitem__, reverse=True)[:_FEATURES_SHOWN]
        values = [importance[name] for name in names]
        st.altair_chart(charts.ranked_bars(names, values, "Mean effect on the score"))

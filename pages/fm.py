from functools import partial

import streamlit as st

from recsys.ui.fm import controls, curves, exports, insight, items, prediction, results, state
from recsys.ui.text import show_errors
from recsys.ui.widgets import view

VIEWS = {
    "Quality": results.quality,
    "Columns": results.fields,
    "Weights": insight.weights,
    "Feature study": insight.study,
    "Map": items.item_map,
    "Top items": items.top_items,
    "Explain": prediction.of_a_row,
    "Save": exports.save,
}

subject = state.subject()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Factorization machine")
    controls.toolbar(subject)
shown = view("fm_view", ["Training", *VIEWS, "Predict"])
current_model = partial(state.current_model, subject, partial(curves.live, subject))

if subject.log is None and subject.settings.task.label is None:
    st.info("Choose the label: the column of this table that says yes or no.")
    controls.label_choice(subject, "fm first label")
elif subject.lacks_negatives and shown != "Predict":
    controls.offer_negatives()
elif shown == "Training":
    left, right = st.columns([3, 1], gap="medium")
    with right:
        controls.training(subject)
    with left, show_errors():
        model = current_model()
        results.warnings(model.report)
        results.headline(model.report)
        curves.finished(subject, model)
        results.footnote(model)
        with right:
            controls.continue_button(subject.settings)
elif shown == "Predict":
    exports.predict(subject, current_model)
else:
    VIEWS[shown](subject, current_model())

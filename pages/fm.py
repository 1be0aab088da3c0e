from functools import partial

import streamlit as st

from recsys.ui.common.text import show_errors
from recsys.ui.common.widgets import segments
from recsys.ui.fm import controls, curves, exports, insight, items, prediction, results, state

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

listing = state.chosen_listing()
state.drop_absent_columns(listing)
data = state.PageData(listing, state.FM.get())
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Factorization machine")
    controls.toolbar(data)
shown = segments("fm_view", ["Training", *VIEWS, "Predict"], "View", is_labelled=False)
current_model = partial(state.current_model, data, partial(curves.live, data))

if data.log is None and data.settings.task.label is None:
    st.info("Choose the label: the column of this table that says yes or no, or a number.")
    controls.label_choice(data, "fm first label")
elif data.lacks_negatives and shown != "Predict":
    controls.offer_negatives()
elif shown == "Training":
    left, right = st.columns([3, 1], gap="medium")
    with right:
        controls.training(data)
    with left, show_errors():
        model = current_model()
        results.warnings(model.report)
        results.headline(model.report)
        curves.finished(data, model)
        results.footnote(model)
        with right:
            controls.continue_button(data.settings)
elif shown == "Predict":
    exports.predictions(data, current_model)
else:
    VIEWS[shown](data, current_model())

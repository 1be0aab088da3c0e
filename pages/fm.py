from functools import partial

from recsys.ui.common.widgets import heading
from recsys.ui.fm import controls, curves, insight, items, prediction, results, state

VIEWS = {
    "Training": results.training,
    "Weights": insight.weights,
    "Top items": items.top_items,
    "Map": items.item_map,
}

shown = heading("Factorization machine", "fm_view", [*VIEWS, "Predict"])
data = state.page_data()
controls.hyperparameters(data)
buttons = controls.toolbar(data)
current_model = partial(state.current_model, data, partial(curves.live, data))

if data.log is None and data.settings.task.label is None:
    controls.ask_for_label(data)
elif shown == "Predict":
    prediction.predictions(data, current_model, buttons)
elif data.lacks_negatives:
    controls.offer_negatives()
else:
    model = current_model()
    if shown == "Training":
        with buttons:
            controls.next_steps(data.settings)
    VIEWS[shown](data, model)

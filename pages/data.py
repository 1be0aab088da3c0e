from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.data import importing, overview, receipt

importing.take_result()
shown = heading("My data", "data", ["Overview", "Receipt", "Import"])

if shown == "Overview":
    overview.show_overview(state.dataset())
elif shown == "Receipt":
    receipt.show_receipt(state.dataset())
else:
    importing.form()

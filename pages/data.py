from recsys.ui.common import state
from recsys.ui.common.widgets import heading
from recsys.ui.data import importing, receipt, stored

importing.take_result()
shown = heading("Data", "data", ["Import", "Receipt", "Datasets"])

if shown == "Import":
    importing.form()
elif shown == "Receipt":
    receipt.show_receipt(state.dataset())
else:
    stored.show_datasets()

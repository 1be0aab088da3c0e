from recsys.ui import state
from recsys.ui.data import importing, receipt, stored
from recsys.ui.widgets import heading

importing.take_result()
shown = heading("Data", ["Import", "Receipt", "Datasets"])

if shown == "Import":
    importing.form()
elif shown == "Receipt":
    receipt.show(state.dataset())
else:
    stored.show()

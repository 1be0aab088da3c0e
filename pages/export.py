from recsys.ui import export
from recsys.ui.common import state
from recsys.ui.common.widgets import heading

views = {"Report": export.html_report, "Lists": export.lists, "Models": export.models}
views[heading("Take it away", "export", list(views))](state.dataset(), state.RECIPE.get())

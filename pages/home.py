from recsys.ui import home
from recsys.ui.common import state

dataset = state.dataset()
home.offer_import(dataset)
home.shop_window(dataset, state.RECIPE.get())

import streamlit as st

from recsys.ui import state
from recsys.ui.data import importing, receipt, stored
from recsys.ui.widgets import view

importing.take_result()
with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
    st.title("Data", width="content")
    shown = view("data", ["Import", "Receipt", "Datasets"])

if shown == "Import":
    importing.form()
elif shown == "Receipt":
    receipt.show(state.dataset())
else:
    stored.show()

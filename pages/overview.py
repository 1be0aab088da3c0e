import streamlit as st

from recsys.ui.common import state
from recsys.ui.overview import parts

dataset = state.dataset()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Overview")
    zone = parts.time_zone(dataset.log)
facts = parts.facts_of(dataset)
parts.totals(dataset, facts)
parts.suitability(dataset, facts)
parts.charts(dataset.log, facts, zone)
parts.conversion_by_column(dataset)

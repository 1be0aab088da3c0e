import streamlit as st

from recsys.ui import overview, state

dataset = state.dataset()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Overview")
    zone = overview.time_zone(dataset.log)
facts = overview.facts_of(dataset)
overview.totals(dataset, facts)
overview.verdict(dataset, facts)
overview.charts(dataset.log, facts, zone)
overview.conversion_by_column(dataset)

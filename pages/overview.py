import streamlit as st

from recsys.ui import overview, state

st.title("Overview")
dataset = state.dataset()
facts = overview.facts_of(dataset)
overview.totals(dataset, facts)
overview.verdict(dataset, facts)
overview.charts(dataset, facts)
overview.conversion_by_column(dataset)

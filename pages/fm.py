import streamlit as st

st.title("Fm")

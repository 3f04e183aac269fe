"""The Streamlit dashboard. It displays saved results and computes no metrics."""

"""Widgets whose only state is the URL's query, so that a link or Back restores the view.

Streamlit's binding omits a default from the URL but keeps it in the session, which fails when that
default depends on another widget. Here, every rerun reads the URL again.
"""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from saliency_core import SaliencyError
from saliency_core.evaluation.results import MAX_GROUPS, Result

_NO_BREAKDOWN = "(nothing)"


def select_option(
    widget: Callable[..., Any],
    title: str,
    key: str,
    options: Iterable[str],
    default: str | None = None,
    format_option: Callable[[str], str] = str,
    **widget_options: Any,
) -> str:
    """Show a `selectbox` or `radio`, set to query parameter `key`, `default` or the first item."""
    by_label = {format_option(option): option for option in options}
    if not by_label:
        raise SaliencyError(f"There is nothing to choose as '{title}' in these results.")
    labels = {option: label for label, option in by_label.items()}
    requested = st.query_params.get(key, "")  # A label, or the option itself.
    candidates = requested, labels.get(requested), labels.get(default or ""), *by_label
    selected = next(label for label in candidates if label and label in by_label)
    _show_widget(widget, title, key, by_label, selected, **widget_options)
    return by_label[selected]


def enter_page(name: str) -> None:
    """Record a change of page, on which Streamlit clears the URL's query."""
    st.session_state["is-new-page"] = st.session_state.get("page") != name
    st.session_state["page"] = name
    if st.session_state["is-new-page"]:
        st.session_state["carried-dataset"] = st.session_state.get("chosen-dataset")


def select_dataset(container: Any, options: Iterable[str]) -> str:
    """Show the data set selectbox, which defaults to the data set of the previous page."""
    options, carried = list(options), st.session_state.get("carried-dataset")
    dataset = select_option(container.selectbox, "Data set", "dataset", options, carried)
    is_in_url = "dataset" in st.query_params
    if not is_in_url and dataset != options[0] and st.session_state["is-new-page"]:
        st.query_params["dataset"] = dataset  # So that a link to this view has it too.
    if is_in_url or carried is None or carried in options:
        st.session_state["chosen-dataset"] = dataset
    return dataset


def select_breakdown(container: Any, results: Iterable[Result]) -> str | None:
    """Show a selectbox of the columns of images.csv that split the images, if there are any."""
    columns = dict.fromkeys(
        column
        for result in results
        for column, cells in result.attributes.items()
        if 1 < len(set(cells)) <= MAX_GROUPS
    )
    if not columns:
        return None
    column = select_option(container.selectbox, "Break down by", "by", [_NO_BREAKDOWN, *columns])
    return None if column == _NO_BREAKDOWN else column


def select_options(
    container: Any,
    title: str,
    key: str,
    options: Iterable[Any],
    default: Iterable[Any] = (),
    format_option: Callable[[Any], str] = str,
) -> list[Any]:
    """Show a multiselect for query parameter `key`. An empty selection returns all `options`."""
    by_label = {format_option(option): option for option in options}
    labels = {str(option): label for label, option in by_label.items()}
    requested = st.query_params.get_all(key) or map(str, default)
    candidates = (labels.get(value, value) for value in requested)
    selected = [label for label in dict.fromkeys(candidates) if label in by_label]
    _show_widget(container.multiselect, title, key, by_label, selected, placeholder="All")
    return [by_label[label] for label in selected or by_label]


def bind_chart_clicks(key: str) -> dict[str, Any]:
    """Return chart options that copy a clicked point's `customdata` to query parameter `key`."""
    # A new key for each selection, or Plotly would keep the other points dimmed.
    chart_key = f"click-{key}-{st.query_params.get(key)}"

    def update_url() -> None:
        for point in st.session_state[chart_key].selection.points[:1]:
            st.query_params[key] = point.get("customdata", "")

    return {"key": chart_key, "on_select": update_url, "selection_mode": "points"}


def _show_widget(
    widget: Callable[..., Any],
    title: str,
    key: str,
    options: Iterable[str],
    selected: str | list[str],
    **widget_options: Any,
) -> None:
    def update_url() -> None:
        st.query_params[key] = st.session_state[key] or ""

    st.session_state[key] = selected
    widget(title, list(options), key=key, on_change=update_url, **widget_options)

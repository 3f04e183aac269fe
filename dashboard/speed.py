"""The speed page: latency against accuracy, with the paper's Table 7."""

import statistics
import timeit

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from dashboard import widgets as ui
from dashboard.colours import GREY
from dashboard.controls import select_dataset, select_option
from dashboard.labels import choose_text_positions
from dashboard.tables import read_latencies, tabulate_speed_and_scores
from saliency_core import Model, SaliencyError
from saliency_core.base.resources import get_resource_path
from saliency_core.errors import format_names
from saliency_core.evaluation import HUMAN, Result, visualisation
from saliency_core.evaluation.folder import read_published, read_results
from saliency_core.evaluation.measures import MEASURES
from saliency_core.evaluation.tables import MEASURED

_TIMED_SHAPE = 480, 640, 3
_TIMED_CALL_COUNT = 5


def show_page(context: ui.DashboardContext) -> None:
    left, right = st.columns(2)
    image_datasets = [
        name
        for name in context.list_scored_datasets()
        if any(
            result.provenance.item_noun == "images"
            for result in context.results.scores[name].values()
        )
    ]
    dataset = select_dataset(left, image_datasets)
    latencies = _find_latencies(context, dataset)
    rows = tabulate_speed_and_scores(context.results, dataset, latencies)
    if rows.empty:
        raise SaliencyError("None of these results has a time yet.")
    labels = context.get_labels(dataset)
    colours = {label: context.colours[name] for name, label in labels.items()}
    rows = rows.assign(model=rows.model.mask(rows.origin == MEASURED, rows.model.map(labels)))
    metrics = [name for name in MEASURES if name in rows]
    metric = select_option(
        right.selectbox, "Metric", "metric", metrics, format_option=ui.format_label
    )
    figure = go.Figure()
    points = rows.dropna(subset=metric)
    positions = choose_text_positions(np.log(points.seconds), points[metric], list(points.model))
    for origin, group in points.assign(text_position=positions).groupby("origin"):
        is_measured = origin == MEASURED
        marker = {
            "size": 13,
            "color": group.model.map(colours) if is_measured else GREY,
            "symbol": "circle" if is_measured else "diamond-open",
        }
        figure.add_scatter(
            x=group.seconds,
            y=group[metric],
            text=group.model.map(ui.escape_html),
            mode="markers+text",
            textposition=list(group.text_position),
            marker=marker,
            name=origin,
            cliponaxis=False,
        )
    if len(points):  # Pad both ends for the labels.
        figure.update_xaxes(range=np.log10([points.seconds.min() / 4, points.seconds.max() * 30]))
    ui.show_chart(
        figure.update_xaxes(type="log", dtick=1, tickformat="~g"),
        "Seconds for one picture",
        ui.format_axis_title(metric),
        480,
    )
    st.caption(
        "Published times are from other machines, some with a GPU. Ours are for 640 × 480 "
        "pixels on a CPU."
    )
    displayed = rows[["model", "origin", "seconds", metric]].rename(columns=ui.format_label)
    ui.show_table(rows[["model", "origin", "seconds", *metrics]], "speed", displayed, 4)
    st.subheader("Published: the paper's Table 7", anchor=False)
    ui.show_table(read_published("run_times"), "table-7")


def _find_latencies(context: ui.DashboardContext, dataset: str) -> dict[str, float]:
    """Return each result's seconds per image, all from one source, so that they compare."""
    results = context.results.scores[dataset]
    results = {name: result for name, result in results.items() if result.provenance.model != HUMAN}
    key, caption = f"latencies-{dataset}", st.empty()
    if st.button("Time these models on this machine"):
        with st.spinner("Timing the models"):
            measured = {name: _measure_latency(result) for name, result in results.items()}
        st.session_state[key] = {name: value for name, value in measured.items() if value}
    if (latencies := st.session_state.get(key)) is not None:
        source = "These times are from this machine."
    else:
        by_model = read_latencies(context.results)
        source = "These times were saved with the results."
        models = {name: result.provenance.model for name, result in results.items()}
        if not by_model:
            by_model = read_latencies(read_results(get_resource_path("results/benchmarks")))
            source = "These times ship with the built-in models, and are from another machine."
            # A user's directory may have a built-in model's name.
            models = {name: visualisation.get_source_location(r) for name, r in results.items()}
        latencies = {name: by_model[model] for name, model in models.items() if model in by_model}
    if untimed := [ui.escape_markdown(name) for name in results if name not in latencies]:
        source += f" There is none for {format_names(untimed)}."
    caption.caption(source)
    return dict(latencies)


def _measure_latency(result: Result) -> float | None:
    """Return the median seconds from an array to its density; None without a model to load."""
    if not (location := visualisation.get_source_location(result)):
        return None
    try:
        model = visualisation.open_source(result, location)
    except SaliencyError as error:
        st.warning(ui.escape_markdown(error))
        return None
    if not isinstance(model, Model):
        return None
    pixels = np.random.default_rng(0).integers(256, size=_TIMED_SHAPE, dtype=np.uint8)
    times = timeit.repeat(
        lambda: model.predict(pixels).density, number=1, repeat=_TIMED_CALL_COUNT + 1
    )
    return statistics.median(times[1:])

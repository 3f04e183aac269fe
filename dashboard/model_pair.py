"""The two-model page: a paired comparison of per-image scores."""

from urllib.parse import urlencode

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard import widgets as ui
from dashboard.colours import GREY
from dashboard.controls import bind_chart_clicks, select_breakdown, select_dataset, select_option
from dashboard.tables import tabulate_image_scores
from saliency_core import SaliencyError
from saliency_core.evaluation import Result
from saliency_core.evaluation.comparisons import (
    compare_all_pairs,
    estimate_paired_difference,
    group_results,
)
from saliency_core.evaluation.discovery import find_incompatibility
from saliency_core.evaluation.intervals import (
    SIGNIFICANCE_LEVEL,
    adjust_p_values,
    format_p_value,
    get_interval_caveat,
)
from saliency_core.evaluation.measures import MEASURES

_MAX_ROWS = 12


def show_page(context: ui.DashboardContext) -> None:
    columns = st.columns(5)
    dataset = select_dataset(columns[0], context.list_scored_datasets())
    results, labels = context.results.scores[dataset], context.get_labels(dataset)
    if len(results) < 2:
        raise SaliencyError("This set has only one result. Score another model on it to compare.")
    default = "accurate" if "accurate" in results else "fast"
    a = select_option(columns[1].selectbox, "Model A", "a", results, default, labels.__getitem__)
    # Results that are comparable with A come first.
    candidates = sorted(
        (name for name in results if name != a),
        key=lambda name: (bool(find_incompatibility(results[a], results[name])), name != "fast"),
    )
    b = select_option(columns[2].selectbox, "Model B", "b", candidates, None, labels.__getitem__)
    shared_metrics = [name for name in results[a].scores if name in results[b].scores]
    metric = select_option(
        columns[3].selectbox, "Metric", "metric", shared_metrics, format_option=ui.format_label
    )
    by = select_breakdown(columns[4], [results[a], results[b]])
    if results[a].provenance.convention != results[b].provenance.convention:
        raise SaliencyError("These two results use different conventions, so they do not compare.")
    if not (paired := estimate_paired_difference(results[a], results[b], metric)):
        raise SaliencyError("These two results have no scored image in common.")
    images = tabulate_image_scores({"a": results[a], "b": results[b]}, metric).dropna()
    images["difference"] = images.a - images.b
    images = images.sort_values("difference", key=abs, ascending=False)

    (mean, low, high, _), item_noun = paired, results[a].provenance.item_noun
    direction = 1 if MEASURES[metric].higher_is_better else -1
    if incompatibility := find_incompatibility(results[a], results[b]):
        st.warning(f"These two were scored with different {incompatibility}.")
        verdict = "That may be due to the scoring as much as to the models."
    elif not paired.has_interval:
        verdict = "That cannot tell the models apart."
    else:
        comparable = {n: r for n, r in results.items() if not find_incompatibility(results[a], r)}
        p_values = compare_all_pairs(comparable, metric)
        p_value, winner = p_values[frozenset((a, b))], a if mean * direction > 0 else b
        verdict = "The difference is not significant"
        if p_value < SIGNIFICANCE_LEVEL:
            verdict = f"{ui.escape_markdown(labels[winner])} is better"
        correction = f", with Holm's correction for this set's {len(p_values)} pairs of models"
        verdict += f" (paired t-test, {format_p_value(p_value)}{correction * (len(p_values) > 1)})."
    advantage = images.difference * direction
    outcomes = {
        "A is better": advantage > 0,
        "B is better": advantage < 0,
        "they tie": advantage == 0,
    }
    counts = ", ".join(f"{outcome} on {rows.sum()}" for outcome, rows in outcomes.items())
    interval = f" (95% interval {low:+.4f} to {high:+.4f})" if paired.has_interval else ""
    st.markdown(
        f"A − B is **{mean:+.4f}**{interval} over {len(images)} "
        f"{item_noun[:-1] if len(images) == 1 else item_noun}. "
        f"{verdict}{get_interval_caveat(len(images))} One by one, {counts}."
    )
    if by and not incompatibility:
        _show_breakdown(results[a], results[b], by, metric)

    def make_image_url(image: str) -> str:
        query = {"dataset": dataset, "model": a, "metric": ui.format_label(metric), "image": image}
        return "images?" + urlencode(query | {"maps": [a, b]}, doseq=True)

    left, right = st.columns(2)
    with left:
        colours = context.colours[a], context.colours[b], GREY
        _show_scatter(images, outcomes, colours, labels[a], labels[b], metric)
        if item_noun == "images":
            clicked = st.query_params.get("image")
            image = str(clicked if clicked in images.index else images.index[0])
            st.link_button(
                f"See the pictures of {ui.escape_markdown(image)}", make_image_url(image)
            )
            st.caption("Click a point to choose another image.")
    with right:
        st.subheader("Where they differ most", anchor=False)
        displayed = (
            images.head(_MAX_ROWS).set_axis(["A", "B", "A − B"], axis="columns").reset_index()
        )
        if item_noun == "images":
            displayed["pictures"] = displayed.image.map(make_image_url)
        ui.show_table(
            images.rename(columns={"a": f"A: {labels[a]}", "b": f"B: {labels[b]}"}).reset_index(),
            "differences",
            displayed.rename(columns={"image": item_noun[:-1]}),
            column_config={"pictures": st.column_config.LinkColumn(display_text="open")},
        )


def _show_breakdown(a: Result, b: Result, by: str, metric: str) -> None:
    groups = group_results({"a": a, "b": b}, by)
    differences = {
        value: difference
        for value, group in groups.items()
        if (difference := estimate_paired_difference(group["a"], group["b"], metric))
    }
    adjusted = adjust_p_values({value: row.p_value for value, row in differences.items()})
    table = pd.DataFrame(
        [(v, len(groups[v]["a"].images), *row, adjusted[v]) for v, row in differences.items()],
        columns=["group", "images", "difference", "low", "high", "p_value", "p_holm"],
    )
    headings = {"difference": "A − B", "low": "95% from", "high": "95% to", "p_holm": "p (Holm)"}
    st.caption(f"For each {ui.escape_markdown(by)}, with p corrected for the number of rows.")
    ui.show_table(table, "breakdown", table.drop(columns="p_value").rename(columns=headings), 4)


def _show_scatter(
    images: pd.DataFrame,
    outcomes: dict[str, pd.Series],
    colours: tuple[str, str, str],
    a: str,
    b: str,
    metric: str,
) -> None:
    bounds = [images[["a", "b"]].min(axis=None), images[["a", "b"]].max(axis=None)]
    figure = go.Figure(
        go.Scatter(
            x=bounds, y=bounds, mode="lines", line_color=GREY, showlegend=False, hoverinfo="skip"
        )
    )
    for (outcome, rows), outcome_colour in zip(outcomes.items(), colours, strict=True):
        figure.add_scatter(
            x=images.b[rows],
            y=images.a[rows],
            text=images.index[rows].map(ui.escape_html),
            customdata=list(images.index[rows]),
            mode="markers",
            marker_color=outcome_colour,
            opacity=0.8,
            name=outcome,
        )
    x_title, y_title = (
        ui.wrap_label(f"{side}, {ui.format_label(metric)}", 44) for side in (f"B: {b}", f"A: {a}")
    )
    ui.show_chart(figure, x_title, y_title, height=480, **bind_chart_clicks("image"))

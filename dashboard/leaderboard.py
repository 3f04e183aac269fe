"""The leaderboard page: measured scores on one data set, followed by published ones."""

from collections.abc import Mapping

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard import widgets as ui
from dashboard.colours import GREY
from dashboard.controls import select_breakdown, select_dataset, select_option
from saliency_core.evaluation import Result
from saliency_core.evaluation.comparisons import group_results
from saliency_core.evaluation.folder import read_published
from saliency_core.evaluation.measures import (
    MEASURES,
    OWN_MAP_MEASURES,
    SCANPATH_LABELS,
    format_heading,
)
from saliency_core.evaluation.tables import MEASURED, flatten_scores, leaderboard
from saliency_core.metrics import METRICS

_CAVEATS = {
    ("cat2000-small", "omron-crops"): "A reduced copy, very likely of CAT2000 or DUT-OMRON. Its "
    "scores do not compare with published ones, and models trained on it are not independent of "
    "those benchmarks.",
    ("posters", "charts"): "The ground truth here is where people clicked to see more, which is "
    "not gaze.",
    ("toronto",): "The density maps here are blurred fixations, so only NSS and the AUCs compare "
    "with published rows.",
    ("mit300",): "MIT300's ground truth is withheld, so `saliency evaluate` writes the zip that "
    "its benchmark scores.",
}
# The tables below each chart: the download's file stem, the measures, and the caption.
_TABLES = (
    ("measured", METRICS, "Scores of the map that each model predicts."),
    (
        "own-maps",
        OWN_MAP_MEASURES.values(),
        "Scores of each metric's own map: the prediction, reshaped to what that metric rewards. "
        "For NSS, AUC-Judd and information gain, the prediction is that map already.",
    ),
    (
        "next-fixation",
        SCANPATH_LABELS,
        "How well each fixation is predicted from the earlier ones: in bits over a uniform map, "
        "and as the gain over the model's plain map.",
    ),
)
_COUNTERPARTS = OWN_MAP_MEASURES | {own_map: metric for metric, own_map in OWN_MAP_MEASURES.items()}


def show_page(context: ui.DashboardContext) -> None:
    left, middle, right = st.columns(3)
    datasets = dict.fromkeys([*context.list_scored_datasets(), *read_published("scores").dataset])
    dataset = select_dataset(left, datasets)
    board = leaderboard(context.results, dataset)
    available = [name for name in MEASURES if name in board]
    metric = select_option(
        middle.selectbox, "Rank by", "metric", available, format_option=ui.format_label
    )
    results, labels = context.results.scores.get(dataset, {}), context.get_labels(dataset)
    by = select_breakdown(right, results.values())
    colours = {label: context.colours[name] for name, label in labels.items()}
    measured, published = board[board.origin == MEASURED], board[board.origin != MEASURED]

    if measured.empty:
        st.info("There are only published rows for this set. To add your own:")
        st.code("saliency evaluate DATASET_FOLDER --model fast --results RESULTS_FOLDER", "bash")
    for names, caveat in _CAVEATS.items():
        if dataset.startswith(names):
            st.caption(caveat)
    # All charts on the page share one axis range.
    bounds = board.filter(
        [metric, f"{metric}_low", f"{metric}_high", _COUNTERPARTS.get(metric, "")]
    )
    axis_range = 1.04 * min(0, bounds.min(axis=None)), 1.04 * max(0, bounds.max(axis=None))
    groups = [] if measured.empty else list(measured.groupby("scoring", sort=False))
    if len(groups) > 1:
        st.info(
            f"This set was scored in {len(groups)} ways. Scores of different pictures, ground "
            "truth or conventions do not compare, so each way is ranked apart."
        )
    for number, (scoring, rows) in enumerate(groups, start=1):
        st.subheader("Measured here" + (f", way {number}" if len(groups) > 1 else ""), anchor=False)
        st.text(scoring)
        rows, suffix = _rank_rows(rows, metric), f"-{number}" if number > 1 else ""
        ranked = {labels[name]: results[name] for name in rows.model}
        rows = rows.assign(model=list(ranked))
        if by and metric in rows and any(result.find_attribute(by) for result in ranked.values()):
            _show_breakdown(ranked, by, metric, colours, suffix)
            st.caption("Below, all of them together.")
        _show_bars(rows, metric, axis_range, f"measured{suffix}", colours)
        _show_tables(rows, metric, suffix)
    if not published.empty:
        st.subheader("Published by others", anchor=False)
        st.caption("Not run here. Their training data, fixation lists and scoring code differ.")
        published = _rank_rows(published, metric).drop(columns="origin")
        _show_bars(published, metric, axis_range, "published", None)
        ui.show_table(published, "published", published.rename(columns=_get_headings(published)))


def _rank_rows(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    rows = rows.sort_values(metric, ascending=not MEASURES[metric].higher_is_better)
    return rows.dropna(axis="columns", how="all")


def _get_headings(rows: pd.DataFrame) -> dict[str, str]:
    return {name: format_heading(name) for name in MEASURES if name in rows}


def _show_tables(rows: pd.DataFrame, metric: str, suffix: str) -> None:
    for name, measures, explanation in sorted(_TABLES, key=lambda table: metric not in table[1]):
        if available := [measure for measure in measures if measure in rows]:
            scored_rows = rows.dropna(subset=available, how="all")
            displayed = scored_rows[["model", *available]].rename(columns=_get_headings(rows))
            if metric in available and f"{metric}_low" in rows:
                index = available.index(metric) + 2
                displayed.insert(index, "95% to", scored_rows[f"{metric}_high"])
                displayed.insert(index, "95% from", scored_rows[f"{metric}_low"])
            st.caption(explanation)
            ui.show_table(scored_rows.drop(columns="source"), name + suffix, displayed)
    rows_with_notes = rows[rows.note != ""]
    if not rows_with_notes.empty:
        with st.expander("Notes on these results"):
            for note, models in rows_with_notes.groupby("note", sort=False).model:
                st.text(f"{', '.join(models)}: {note}")


def _show_breakdown(
    results: Mapping[str, Result], by: str, metric: str, colours: Mapping[str, str], suffix: str
) -> None:
    """Plot `metric` for each value of the column `by`, with a point for each model."""
    groups = group_results(results, by)
    table = pd.DataFrame(
        {"group": value, "model": name, "images": len(result.images), **flatten_scores(result)}
        for value, group in groups.items()
        for name, result in group.items()
    )
    positions = {value: index for index, value in enumerate(groups)}
    figure = go.Figure()
    for index, (name, rows) in enumerate(table.groupby("model", sort=False)):
        low, high = (rows.get(f"{metric}_{end}", rows[metric]) for end in ("low", "high"))
        figure.add_scatter(
            x=rows[metric],
            y=rows.group.map(positions) + 0.8 * ((index + 0.5) / len(results) - 0.5),
            error_x=ui.make_error_bars(rows[metric], low, high) | {"width": 0},
            mode="markers",
            marker={"color": colours[name], "size": 9},
            name=ui.escape_html(name),
            hovertemplate="%{x:.3f}",
        )
    names = {
        value: f"{value} ({next(iter(g.values())).format_count()})" for value, g in groups.items()
    }
    figure.update_yaxes(
        tickvals=list(positions.values()),
        ticktext=[ui.wrap_label(name, 16) for name in names.values()],
        range=[len(groups) - 0.5, -0.5],
        zeroline=False,
        showgrid=False,
    )
    for position in range(1, len(groups), 2):
        figure.add_hrect(position - 0.5, position + 0.5, fillcolor=GREY, opacity=0.12, line_width=0)
    height = 170 + len(groups) * min(30 + 8 * len(results), 200)
    ui.show_chart(figure, ui.format_axis_title(metric), height=height, key=f"breakdown{suffix}")
    means = table.pivot(index="model", columns="group", values=metric)
    displayed = means.loc[list(results), list(groups)].rename(columns=names).reset_index()
    ui.show_table(table, f"breakdown{suffix}", displayed)


def _show_bars(
    rows: pd.DataFrame,
    metric: str,
    axis_range: tuple[float, float],
    key: str,
    colours: Mapping[str, str] | None,
) -> None:
    """Plot measured rows in `colours`, or published rows if that is None."""
    if metric not in rows:
        return
    rows = rows.dropna(subset=metric)
    bars = go.Bar(
        x=rows[metric],
        y=list(range(len(rows))),
        orientation="h",
        name=ui.format_label(metric),
        showlegend=False,
        hovertext=rows.model.map(ui.escape_html),
        hovertemplate="%{hovertext}: %{x:.3f}<extra></extra>",
        marker_color=rows.model.map(colours) if colours else GREY,
        marker_opacity=0.6,  # Keeps the error bars visible on every colour.
        marker_pattern_shape="" if colours else "/",
    )
    if f"{metric}_low" in rows:
        bars.error_x = ui.make_error_bars(
            rows[metric], rows[f"{metric}_low"], rows[f"{metric}_high"]
        )
    figure = go.Figure(bars).update_xaxes(range=axis_range)
    if (counterpart := _COUNTERPARTS.get(metric)) and counterpart in rows:
        figure.add_scatter(
            x=rows[counterpart],
            y=bars.y,
            mode="markers",
            marker={"symbol": "diamond", "size": 10, "color": "white", "line": {"width": 1.5}},
            marker_line_color="#303030",
            name=ui.format_label(counterpart),
            showlegend=True,
            hovertemplate="%{x:.3f}",
        )
    names = rows.model.map(ui.wrap_label)
    figure.update_yaxes(tickvals=bars.y, ticktext=names, range=[len(rows) - 0.5, -0.5])
    row_height = 26 + 15 * int(names.str.count("<br>").max())
    ui.show_chart(
        figure, ui.format_axis_title(metric), height=110 + row_height * len(rows), key=key
    )

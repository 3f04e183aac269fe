"""Text formatting, charts and tables that the pages share."""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from dashboard.colours import GREY, assign_colours
from saliency_core.base.files import csv_text
from saliency_core.evaluation.discovery import label_results
from saliency_core.evaluation.folder import ResultsDirectory
from saliency_core.evaluation.measures import MEASURES

_TEST_SETS = "toronto", "mit1003"
_DISPLAY_WORDS = {
    "val": "validation",
    "train": "training",
    "flops": "FLOPs",
    "sd": "deviation",
    "holm": "(Holm)",
}
_CHARACTER_WIDTH = 7  # Approximate pixels.


@dataclass(frozen=True)
class DashboardContext:
    results_directory: Path
    data_root: Path | None
    results: ResultsDirectory

    @cached_property
    def colours(self) -> dict[str, str]:
        """Each result's colour by name, which is the same on every page and data set."""
        return assign_colours(sorted({n for names in self.results.scores.values() for n in names}))

    def get_labels(self, dataset: str) -> dict[str, str]:
        return label_results(self.results.scores.get(dataset, {}))

    def list_scored_datasets(self) -> list[str]:
        return sorted(
            self.results.scores, key=lambda name: (name not in _TEST_SETS, name != "toronto", name)
        )


def escape_markdown(text: object) -> str:
    """Format `text` as inline code, in which Markdown is not interpreted."""
    return "`" + " ".join(str(text).replace("`", "'").split()) + "`"


def escape_html(text: object) -> str:
    """Escape `text` for Plotly, which interprets HTML tags in labels."""
    return html.escape(str(text), quote=False)


def wrap_label(text: str, width: int = 24) -> str:
    """Wrap an axis label at `width` characters. Plotly truncates long ones on narrow screens."""
    return "<br>".join(map(escape_html, textwrap.wrap(text, width)))


def format_label(column: str) -> str:
    """Format a column name for display: `val_cc/fiwi` becomes "validation CC on fiwi"."""
    text, _, dataset = column.partition("/")
    for name in sorted(MEASURES, key=len, reverse=True):
        text = f"_{text}_".replace(f"_{name}_", f"_{MEASURES[name].label}_")[1:-1]
    text = " ".join(_DISPLAY_WORDS.get(word, word) for word in text.split("_"))
    return f"{text} on {dataset}" if dataset else text


def format_axis_title(measure: str) -> str:
    words = {*measure.partition("/")[0].split("_")}
    direction = "lower" if words & {"kl", "loss", "entropy"} else "higher"
    return escape_html(f"{format_label(measure)} ({direction} is better)")


def make_error_bars(centre: pd.Series, low: pd.Series, high: pd.Series) -> dict[str, Any]:
    return {
        "array": high - centre,
        "arrayminus": centre - low,
        "thickness": 1.2,
        "color": "#808080",
    }


def show_chart(
    figure: go.Figure, x_title: str = "", y_title: str = "", height: int = 420, **options: Any
) -> None:
    figure.update_layout(
        xaxis_title=x_title,
        yaxis_title=y_title,
        height=height,
        margin={"t": 30, "b": 10, "l": 10, "r": 10},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    )
    st.plotly_chart(figure, config={"displaylogo": False}, **options)


def show_table(
    frame: pd.DataFrame,
    name: str,
    displayed: pd.DataFrame | None = None,
    digits: int = 3,
    column_config: Mapping[str, Any] | None = None,
) -> None:
    """Show `displayed` with sortable numeric columns, and offer all of `frame` as NAME.csv."""
    displayed = frame.rename(columns=format_label) if displayed is None else displayed
    config: dict[Any, Any] = {}  # Streamlit accepts integer keys, despite its annotations.
    for position, (_, values) in enumerate(displayed.items(), start=1):
        if values.dtype.kind == "f":
            is_integral = (values.dropna() % 1 == 0).all()
            config[position] = st.column_config.NumberColumn(
                format=f"%.{0 if is_integral else digits}f"
            )
        elif values.dtype.kind == "O" and values.name not in (column_config or {}):
            # Streamlit's default width would truncate long names.
            max_length = max(len(str(value)) for value in [values.name, *values])
            config[position] = st.column_config.TextColumn(width=_CHARACTER_WIDTH * max_length + 24)
    row_count = len(displayed) + displayed.columns.nlevels
    st.dataframe(
        displayed,
        hide_index=True,
        height=min(3 + 35 * row_count, 800),
        placeholder="",
        column_config=config | dict(column_config or {}),
    )
    st.download_button(
        "Download CSV",
        lambda: csv_text(frame.astype(object).fillna("").to_dict("records")),
        f"{name}.csv",
        "text/csv",
        key=f"download-{name}",
        on_click="ignore",
    )


def show_curves(runs: dict[str, pd.DataFrame], measure: str, colours: Mapping[str, str]) -> None:
    """Plot `measure` and the loss by epoch, with a shared HTML legend outside the plot areas."""
    entries = (
        f'<span><span style="color:{colours[name]}">━━</span>&nbsp;{html.escape(name)}</span>'
        for name in runs
    )
    style = "display:flex;flex-wrap:wrap;gap:0 1.5em;font-size:0.9em;overflow-wrap:anywhere"
    st.html(f'<div class="legend" style="{style}">{"".join(entries)}</div>')
    columns = dict.fromkeys((measure, "loss"))
    for container, column in zip(st.columns(len(columns)), columns, strict=True):
        with container:
            _show_curve_chart(runs, column, colours)
    st.caption("Solid lines are on validation pictures, and dotted ones on training pictures.")


def _show_curve_chart(
    runs: dict[str, pd.DataFrame], measure: str, colours: Mapping[str, str]
) -> None:
    figure = go.Figure(layout={"showlegend": False, "hoverlabel": {"namelength": -1}})
    for name, rows in runs.items():
        for split, dash, symbol in (("val", "solid", "circle"), ("train", "dot", "circle-open")):
            if (column := f"{split}_{measure}") in rows:
                figure.add_scatter(
                    x=rows.epoch,
                    y=rows[column],
                    name=escape_html(f"{name}, {_DISPLAY_WORDS[split]}"),
                    line={"color": colours[name], "dash": dash},
                    marker_symbol=symbol,
                )
    baselines = [
        run.val_background_accuracy.mean()
        for run in runs.values()
        if "val_background_accuracy" in run
    ]
    if measure == "accuracy":
        for accuracy in {round(value, 2): value for value in baselines}.values():
            add_background_line(figure, accuracy)
    last_epoch = max((rows.epoch.max() for rows in runs.values()), default=1)
    figure.update_xaxes(dtick=1 if last_epoch <= 12 else None)
    show_chart(figure, "Epoch", format_axis_title(measure), key=f"curves-{measure}")


def add_background_line(figure: go.Figure, accuracy: float) -> None:
    """Mark the accuracy of classifying every pixel as background."""
    figure.add_hline(
        accuracy, line={"dash": "dash", "color": GREY}, annotation_text="all background"
    )

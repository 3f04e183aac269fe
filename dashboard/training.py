"""The training page: learning curves, as in the paper's Figure 3."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import streamlit as st

from dashboard import widgets as ui
from dashboard.colours import MODEL_COLOURS, assign_colours
from dashboard.controls import select_option, select_options
from saliency_core import SaliencyError
from saliency_core.evaluation.folder import read_results

_REFRESH_SECONDS = 10
_DEFAULT_RUN_COUNT = 12


def show_page(context: ui.DashboardContext) -> None:
    curves = context.results.curves
    if not curves:
        raise SaliencyError(
            "There are no training curves here. Start the dashboard on the folder of "
            "saliency train's runs."
        )
    left, right = st.columns(2)
    runs = sorted(curves, key=lambda name: name.rpartition("/")[2] not in MODEL_COLOURS)
    default = runs[:_DEFAULT_RUN_COUNT] if len(runs) > _DEFAULT_RUN_COUNT else []
    names = select_options(left, "Runs", "runs", runs, default)
    columns = (column for name in names for column in curves[name] if column.startswith("val_"))
    counts = Counter(column.removeprefix("val_") for column in columns if column != "val_loss")
    # Sort by the number of runs that have the measure, so that the default hides the fewest.
    measures = sorted(counts, key=lambda name: (-counts[name], name != "cc"))
    measure = select_option(
        right.selectbox, "Measure", "measure", measures, format_option=ui.format_label
    )
    if missing := [name for name in names if f"val_{measure}" not in curves[name]]:
        st.caption(
            f"This measure was not recorded by {', '.join(map(ui.escape_markdown, missing))}."
        )
    _show_live_curves(context.results_directory, names, measure)


def _count_earlier_epochs(
    name: str, curves: Mapping[str, pd.DataFrame], previous_stages: Mapping[str, str]
) -> float:
    stages = [name]
    while (previous := previous_stages.get(stages[-1], "")) in curves and previous not in stages:
        stages.append(previous)
    return float(sum(curves[stage].epoch.max() for stage in stages[1:]))


@st.fragment(run_every=_REFRESH_SECONDS)
def _show_live_curves(results_directory: Path, names: list[str], measure: str) -> None:
    results = read_results(results_directory)
    curves = results.curves
    runs = {name: curves[name] for name in names if name in curves}
    offsets = {name: _count_earlier_epochs(name, curves, results.previous_stages) for name in runs}
    continued = {name: rows.assign(epoch=rows.epoch + offsets[name]) for name, rows in runs.items()}
    ui.show_curves(continued, measure, assign_colours(sorted(curves)))
    if later_stages := sorted(filter(offsets.get, runs), key=offsets.__getitem__):
        stages = (
            f"{ui.escape_markdown(name)} after {ui.escape_markdown(results.previous_stages[name])}"
            for name in later_stages
        )
        st.caption(f"A run that continues another is drawn after it: {', '.join(stages)}.")
    st.caption(
        f"Refreshed every {_REFRESH_SECONDS} seconds. Runs with different losses or validation "
        "pictures do not compare."
    )
    if runs:
        rows = pd.concat(runs, names=["run"]).reset_index("run")
        score_columns = [
            f"{split}_{name}" for name in (measure, "loss") for split in ("val", "train")
        ]
        displayed = rows.filter(["run", "epoch", *score_columns, "seconds"]).rename(
            columns=ui.format_label
        )
        ui.show_table(rows, "curves", displayed)

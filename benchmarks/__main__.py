"""python -m benchmarks SUITE... [--data DIRECTORY]: measure, and save to results/benchmarks.

python -m benchmarks unisal [--set NAME]... writes UNISAL's scores to results/scores instead.
python -m benchmarks speedups [--baseline COMMIT] [--row NAME]... gives ratios to that commit.
"""

import os
import tempfile
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from benchmarks import speedups
from benchmarks.timing import describe_processor
from saliency_core.base.files import csv_text, write_file

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Otherwise each Gradio client contacts the Hub.

# The result files of these suites also name the processor.
TIMING_SUITES = (
    "prediction",
    "scoring",
    "page",
    "features",
    "filters",
    "gaze_speed",
    "video_speed",
    "static_site",
    "speedups",
    "advice_speed",
)
UNISAL_DATASETS = ("ueyes", "toronto", "mit1003", "osie", "crowd", "fiwi", "posters", "charts")


def main(
    suites: list[str],
    data: Path = Path("data"),
    dataset_names: Annotated[list[str] | None, typer.Option("--set", help="For unisal.")] = None,
    baseline: Annotated[str | None, typer.Option(help="For speedups: a git commit.")] = None,
    rows: Annotated[
        list[str] | None, typer.Option("--row", help=f"For speedups: {', '.join(speedups.ROWS)}.")
    ] = None,
) -> None:
    if (baseline or rows) and suites != ["speedups"]:
        raise typer.BadParameter("--baseline and --row apply only to the speedups suite.")
    if unknown_rows := {*(rows or ())} - speedups.ROWS.keys():
        raise typer.BadParameter(f"Unknown --row {min(unknown_rows)}.")
    if dataset_names and suites != ["unisal"]:
        raise typer.BadParameter("--set applies only to the unisal suite.")
    for suite in suites:
        if suite == "unisal":
            resolve_name("benchmarks.unisal:score_datasets")(data, dataset_names or UNISAL_DATASETS)
        elif suite == "speedups":
            _run_and_save(suite, data, baseline, rows or ())
        else:
            _run_and_save(suite, data)


def _run_and_save(suite: str, data: Path, *options: object) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as temp_directory:
        measurements = resolve_name(f"benchmarks.{suite}:run_suite")(
            Path(temp_directory), data, *options
        )
        for measure, value, unit in chain(
            describe_processor() if suite in TIMING_SUITES else (), measurements
        ):
            print(f"{measure}: {value:.4g} {unit}", flush=True)
            rows.append({"measure": measure, "value": float(f"{value:.4g}"), "unit": unit})
    write_file(Path("results/benchmarks", f"{suite}.csv"), csv_text(rows))


typer.run(main)

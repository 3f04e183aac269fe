"""`saliency gaze`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import saliency_core
from saliency_app.cli import input_options
from saliency_app.cli.console import print_note, print_status, print_table, show_progress
from saliency_app.cli.options import (
    DatasetDirectory,
    Overwrite,
    parse_choices,
)
from saliency_app.cli.study_options import add_study_options
from saliency_core import SaliencyError, render
from saliency_core.base.names import split_names
from saliency_core.data import Dataset, Sample
from saliency_core.data.names import NameIndex
from saliency_core.errors import format_names, translate_errors

_VIEWS = ("heatmap", "points", "scanpaths")
_MAX_PRINTED_ROWS = 40


@add_study_options
def draw_gaze(
    dataset: DatasetDirectory,
    output: Annotated[Path, Option("--output", "-o", help="The directory for the images.")],
    outputs: Annotated[
        list[str] | None,
        Option(help=f"Any of {', '.join(_VIEWS)}, with commas.", show_default="all that it allows"),
    ] = None,
    images: Annotated[
        list[str] | None, Option(help="Images' names, with commas.", show_default="all")
    ] = None,
    regions: input_options.RegionFile = None,
    model: Annotated[
        str | None, Option("--model", "-m", help="Put this model's prediction beside the gaze.")
    ] = None,
    compare: Annotated[
        str | None,
        Option(
            help="Compare the regions' shares between two conditions, as in task=free,search.",
            metavar="COLUMN=A,B",
        ),
    ] = None,
    colour_map: input_options.ColourMap = render.DEFAULT_STYLE.colour_map,
    opacity: input_options.Opacity = render.DEFAULT_STYLE.opacity,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    from saliency_app.outputs.conditions import compare_conditions
    from saliency_app.outputs.recorded_gaze import DIFFERENCES_FILE, SHARES_FILE, GazeWriter
    from saliency_core.data import open_dataset
    from saliency_core.regions import read_regions
    from saliency_core.validation import check_study, require_image_dataset

    if compare is not None and not regions:
        raise SaliencyError("--compare needs --regions, whose shares it compares.")
    style, study = render.Style(colour_map.lower(), opacity), open_dataset(dataset, **options)
    require_image_dataset(study)
    notes = check_study(study)
    study_regions = read_regions(regions, options["decimal"]) if regions else []
    input_options.check_region_images(
        study_regions, [sample.name + sample.image_path.suffix for sample in study]
    )
    selection = _select_samples(study, images)
    views = _select_views(selection, outputs)
    if any(sample.fixations and not sample.has_density for sample in selection):
        notes.append("Without --sigma, heatmaps are blurred by 3% of the image's size.")
    differences = []
    if compare is not None:
        differences = compare_conditions(_open_conditions(selection, compare), study_regions)
    loaded_model = saliency_core.load(model, threads=1) if model else None
    rows = GazeWriter(output, views, style, study_regions, loaded_model, overwrite).write(
        study, notes, show_progress, selection.samples, differences
    )
    if 0 < len(rows) <= _MAX_PRINTED_ROWS:
        _print_shares(rows)
    if differences:
        _print_differences(differences)
    if study_regions and not rows:
        notes.append("No region overlaps any image.")
    for note in notes:
        print_note(note)
    print_status(
        f"Drew the gaze in {output}"
        + (f"; shares in {SHARES_FILE}" if rows else "")
        + (f"; differences in {DIFFERENCES_FILE}" if differences else "")
    )


def _open_conditions(study: Dataset, compare: str) -> dict[str, list[Sample]]:
    """Return the samples of `study` under each of the two conditions in COLUMN=A,B."""
    from saliency_core.data import open_dataset

    column, _, text = (part.strip() for part in compare.partition("="))
    values = split_names([text])
    if not column or len(values) != 2 or values[0].casefold() == values[1].casefold():
        raise SaliencyError(f"--compare expects COLUMN=A,B with two values, not '{compare}'.")
    attribute = next((k for k in study[0].attributes if k.casefold() == column.casefold()), None)
    names, conditions = {sample.name for sample in study}, {}
    for value in values:
        with translate_errors(f"--compare {column}={value}"):
            if attribute:
                samples = [
                    s for s in study if s.attributes[attribute].casefold() == value.casefold()
                ]
            else:
                where = [*study.options.get("where", ()), f"{column}={value}"]
                options: dict[str, Any] = study.options | {"where": where}
                samples = open_dataset(str(study.path), **options).samples
            conditions[value] = [s for s in samples if s.name in names and s.fixations]
            if not conditions[value]:
                raise SaliencyError("No fixation on the selected images has this condition.")
    return conditions


def _print_shares(rows: list[dict[str, Any]]) -> None:
    has_model = "predicted" in rows[0]
    cells = (
        [row["image"], row["name"], f"{row['area']:.1%}", f"{row['observed']:.1%}"]
        + [_format_interval(row, "observed", ".1%")]
        + ([f"{row['predicted']:.1%}"] if has_model else [])
        for row in rows
    )
    header = ["Image", "Region", "Area", "Observed", "95% interval"]
    print_table(header + ["Predicted"] * has_model, cells)


def _print_differences(rows: list[dict[str, Any]]) -> None:
    if len(rows) > _MAX_PRINTED_ROWS:
        rows = [row for row in rows if not row["image"]][:_MAX_PRINTED_ROWS] or rows[
            :_MAX_PRINTED_ROWS
        ]
    cells = (
        [
            row["image"] or "(all)",
            row["name"],
            f"{row['observed_a']:.1%}",
            f"{row['observed_b']:.1%}",
            f"{row['difference']:+.1%}",
            _format_interval(row, "difference", "+.1%"),
            "none" if row["p_holm"] == "" else f"{row['p_holm']:.2g}",
        ]
        for row in rows
    )
    conditions = rows[0]["condition_a"], rows[0]["condition_b"]
    print()
    print_table(["Image", "Region", *conditions, "Difference", "95% interval", "Holm p"], cells)


def _format_interval(row: dict[str, Any], column: str, number_format: str) -> str:
    bounds = row.get(f"{column}_low", ""), row.get(f"{column}_high", "")
    return "none" if "" in bounds else " to ".join(format(b, number_format) for b in bounds)


def _select_samples(study: Dataset, images: list[str] | None) -> Dataset:
    """Return the samples that have gaze data and, if `images` is given, are named in it."""
    samples = {sample.name: sample for sample in study if sample.map_path or sample.fixations}
    if not samples:
        raise SaliencyError(f"{study.name} has no recorded gaze.")
    if not images:
        return replace(study, samples=list(samples.values()))
    index = NameIndex(samples)
    matches = {name: index.find(name) for name in split_names(images, is_name=index.find)}
    if unknown := [name for name, match in matches.items() if match is None]:
        raise SaliencyError(f"{study.name} has no gaze on an image named {format_names(unknown)}.")
    return replace(
        study, samples=[sample for name, sample in samples.items() if name in matches.values()]
    )


def _select_views(study: Dataset, outputs: list[str] | None) -> list[str]:
    """Return the views in `outputs`, or by default all that the study's data supports."""
    fixations = [sample.fixations for sample in study if sample.fixations]
    has_subjects = any(recorded.subjects is not None for recorded in fixations)
    supported = list(_VIEWS[: 1 + bool(fixations) + has_subjects])
    for view in (views := parse_choices(outputs) if outputs else supported):
        if view not in _VIEWS:
            raise SaliencyError(f"Unknown output '{view}'; choose from {format_names(_VIEWS)}.")
        if view not in supported:
            missing = "each fixation's viewer" if fixations else "fixations"
            raise SaliencyError(f"{study.name} lacks {missing}, so it has no {view}.")
    return views

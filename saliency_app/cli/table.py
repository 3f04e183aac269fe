"""`saliency table`."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from saliency_app.cli.console import print_note, print_status
from saliency_app.cli.evaluate import Breakdown
from saliency_app.cli.options import Overwrite, parse_metrics, reject_options, require_directories
from saliency_core.base.files import sanitise_file_name
from saliency_core.base.images import encode_image
from saliency_core.base.manifest import OutputManifest, compute_origin
from saliency_core.base.names import split_names
from saliency_core.errors import SaliencyError, format_names

if TYPE_CHECKING:
    from saliency_core.evaluation.paper_table import PaperTable


def write_tables(
    context: Context,
    results: Annotated[Path, Argument(help="A directory with results of saliency evaluate.")],
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The directory to write to.", show_default="RESULTS/tables"),
    ] = None,
    dataset: Annotated[
        str | None, Option(help="Only this data set.", show_default="a table for each")
    ] = None,
    models: Annotated[
        list[str] | None,
        Option("--model", "-m", help="Results' names, in order.", show_default="all, best first"),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option(help="Metrics' names, with commas.", show_default="all")
    ] = None,
    against: Annotated[
        str | None, Option(help="The result to compare the others with.", show_default="the first")
    ] = None,
    by: Breakdown = None,
    figure: Annotated[bool, Option(help="Draw images against models.")] = True,
    images: Annotated[
        list[str] | None,
        Option(help="The figure's images, with commas.", show_default="five, good to bad"),
    ] = None,
    data: Annotated[
        Path | None,
        Option(help="The data set, or the directory that holds it.", show_default="where it was"),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    if not figure:
        reject_options(context, "images", "data", reason="applies only to the figure")
    require_directories(results, data)
    metric_names = parse_metrics(metrics or [])
    tables = _build_tables(results.resolve(), dataset, _split_unique(models), metric_names, against)
    output, files = output or results / "tables", dict[Path, bytes | str]()
    all_tables = tables | (_build_breakdowns(tables, by) if by is not None else {})
    for stem, paper_table in all_tables.items():
        files[output / f"{stem}.csv"] = paper_table.as_csv()
        files[output / f"{stem}.md"] = paper_table.as_markdown()
        files[output / f"{stem}.tex"] = paper_table.as_latex()
    origin = compute_origin(results)
    OutputManifest(overwrite, dry_run=True).write(files, origin)  # Before the slow figures.
    for stem, paper_table in tables.items():
        try:
            if figure and (
                images or paper_table.results[paper_table.against].provenance.item_noun == "images"
            ):
                files[output / f"{stem}.png"] = _render_figure(
                    paper_table, _split_unique(images), data
                )
        except SaliencyError as error:
            if images:
                raise
            print_note(f"No figure for {stem} (--data gives the data set's directory): {error}")
    OutputManifest(overwrite).write(files, origin)
    for paper_table in all_tables.values():
        print(paper_table.as_markdown())
    print_status(f"Wrote {format_names(path.name for path in files)} in {output}")


def _split_unique(values: list[str] | None) -> list[str]:
    return list(dict.fromkeys(split_names(values or ())))


def _build_tables(
    root: Path, dataset: str | None, models: list[str], metrics: list[str], against: str | None
) -> dict[str, PaperTable]:
    """Build a table per data set and scoring configuration, keyed by file stem."""
    from saliency_core.evaluation.discovery import find_tables, group_comparable, read_scores
    from saliency_core.evaluation.measures import MEASURES, validate_measure_names
    from saliency_core.evaluation.paper_table import PaperTable, rank_results

    scores, problems = read_scores(root, find_tables(root))
    for problem in problems:
        print_status(f"Skipped {problem}")
    if not scores:
        raise SaliencyError(f"{root} has no results of saliency evaluate.")
    if dataset:
        _require_known("data set", [dataset], scores)
        scores = {dataset: scores[dataset]}
    _require_known(
        "result", models, {name for dataset_results in scores.values() for name in dataset_results}
    )
    tables = {}
    for label, dataset_results in scores.items():
        groups = group_comparable(
            {
                name: dataset_results[name]
                for name in models or dataset_results
                if name in dataset_results
            }
        )
        if len(groups) > 1:
            print_note(f"{label} was scored in {len(groups)} ways, which get a table each.")
        for number, (description, group) in enumerate(groups.items(), start=1):
            scored_metrics = {metric for result in group.values() for metric in result.scores}
            if columns := [
                metric
                for metric in validate_measure_names(metrics) or MEASURES
                if metric in scored_metrics
            ]:
                order = list(group) if models else rank_results(group, columns[0])
                reference = against if against and against in group else order[0]
                rows = {name: group[name] for name in order}
                stem = sanitise_file_name(label) + (f".{number}" if number > 1 else "")
                tables[stem] = PaperTable(f"{label}: {description}", rows, columns, reference)
    _require_known(
        "scores of",
        metrics,
        {metric for paper_table in tables.values() for metric in paper_table.metrics},
    )
    _require_known(
        "result",
        [against] if against else [],
        {name for paper_table in tables.values() for name in paper_table.results},
    )
    return tables


def _build_breakdowns(tables: dict[str, PaperTable], by: str) -> dict[str, PaperTable]:
    """Break down the tables whose results have the column `by`, keyed by file stem."""
    stems = [
        stem
        for stem, paper_table in tables.items()
        if any(result.find_attribute(by) for result in paper_table.results.values())
    ]
    if stems and (skipped := [stem for stem in tables if stem not in stems]):
        print_note(f"No column '{by}' in the results of {format_names(skipped)}.")
    # If no table has the column, formatting the first raises an error that lists the choices.
    return {
        f"{stem}.by-{sanitise_file_name(by.lower())}": replace(tables[stem], by=by)
        for stem in stems or tables
    }


def _require_known(kind: str, requested: list[str], known: Collection[str]) -> None:
    if unknown := [name for name in requested if name not in known]:
        choice = f"; choose from {format_names(sorted(known))}" if known else ""
        raise SaliencyError(f"Found no {kind} {format_names(unknown)}{choice}.")


def _render_figure(paper_table: PaperTable, images: list[str], data: Path | None) -> bytes:
    from saliency_core.evaluation import HUMAN, figure, visualisation

    if len(images) > figure.MAX_FIGURE_IMAGES:
        raise SaliencyError(
            f"A figure holds at most {figure.MAX_FIGURE_IMAGES} --images, not {len(images)}."
        )
    reference = paper_table.results[paper_table.against]
    locatable = visualisation.select_locatable_result(paper_table.results.values())
    directory = visualisation.find_dataset_directory(locatable, data)
    study = visualisation.open_scored_dataset(locatable, directory)
    if not visualisation.has_scored_ground_truth(reference, study):
        raise SaliencyError(f"{directory} does not have the ground truth that was scored.")
    columns = {}
    for name, result in paper_table.results.items():
        try:
            if result.provenance.model != HUMAN:
                columns[name] = result, figure.open_scored_source(result, study)
        except SaliencyError as error:
            print_note(f"The figure leaves out {name}: {error}")
    metric = next(
        (name for name in paper_table.metrics if name in reference.scores),
        next(iter(reference.scores)),
    )
    image_names = images or figure.typical_images(reference, metric)
    return encode_image(figure.draw_figure(study, columns, image_names, metric), ".png")

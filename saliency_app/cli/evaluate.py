"""`saliency evaluate`."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

import saliency_core
from saliency_app.cli.console import print_status, print_table, show_progress
from saliency_app.cli.options import (
    CentreBias,
    DatasetDirectory,
    Overwrite,
    ResultsDirectory,
    parse_metrics,
    reject_options,
)
from saliency_app.cli.study_options import add_study_options
from saliency_core import SaliencyError
from saliency_core.base.files import check_writable, sanitise_file_name
from saliency_core.base.names import split_names
from saliency_core.metrics import METRICS

if TYPE_CHECKING:
    from saliency_core import Model
    from saliency_core.evaluation import MapFolder, Result


Breakdown = Annotated[
    str | None,
    Option(help="Break the scores down by this column of images.csv.", metavar="COLUMN"),
]


@add_study_options
def evaluate_models(
    context: Context,
    dataset: DatasetDirectory,
    *,
    model: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            help="A name, directory or Hub id, or 'human' for the ceiling. Repeatable.",
        ),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        Option(
            help="A directory of maps named as the images: grey images, .npy or .mat. Repeatable."
        ),
    ] = None,
    log_density: Annotated[
        bool, Option("--log-density", help="The maps are log densities.")
    ] = False,
    maps_as_given: Annotated[
        bool, Option("--maps-as-given", help="Accept maps that look wrongly saved.")
    ] = False,
    split: Annotated[
        str | None,
        Option(help="The split to score, or 'all'.", show_default="test, else val, else all"),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(help=f"Any of {', '.join(METRICS)}, with commas.", show_default="all"),
    ] = None,
    by: Breakdown = None,
    own_maps: Annotated[
        bool, Option("--own-maps", help="Also score each metric on the map that suits it best.")
    ] = False,
    scanpaths: Annotated[
        bool, Option("--scanpaths", help="Also score how well each next fixation is predicted.")
    ] = False,
    convention: Annotated[
        Literal["mit", "tuebingen"], Option(help="The benchmark whose definitions to use.")
    ] = "mit",
    centre_bias: CentreBias = 1.0,
    results: ResultsDirectory,
    name: Annotated[
        list[str] | None,
        Option(help="Save under this name. One for each model, then directory."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    overwrite: Overwrite = False,
    **study_options: Any,
) -> None:
    from saliency_app.export.submission import is_withheld, write_submission
    from saliency_core import evaluation
    from saliency_core.data import open_dataset
    from saliency_core.evaluation.locations import (
        InputLocations,
        resolve_model_location,
        save_locations,
    )

    models = split_names(model or (), is_name=lambda value: Path(value).is_dir())
    map_directories = predictions or []
    names = _parse_result_names(name, len(models) + len(map_directories))
    if not map_directories:
        reason = "describes the maps of --predictions, not a model"
        reject_options(context, "log_density", "maps_as_given", reason=reason)
    if map_directories or evaluation.HUMAN in models:
        reject_options(context, "centre_bias", reason="applies only to a trained model")
    if models == [evaluation.HUMAN] and not map_directories:
        reject_options(
            context,
            "own_maps",
            "scanpaths",
            reason="applies to a model's maps, not to the viewers",
        )
    full_dataset = open_dataset(dataset, **study_options)
    subset = full_dataset.subset(split.lower()) if split else full_dataset.held_out()
    sources: list[Model | MapFolder | Literal["human"]] = [
        evaluation.HUMAN
        if model_name == evaluation.HUMAN
        else saliency_core.load(model_name, threads=1)
        for model_name in models
    ]
    sources += [
        evaluation.MapFolder(directory, log_density, maps_as_given) for directory in map_directories
    ]

    check_writable(results)
    if is_withheld(subset) and evaluation.HUMAN not in sources:
        reason = f"needs ground truth; {subset.layout}'s is withheld"
        reject_options(
            context, "metrics", "by", "convention", "own_maps", "scanpaths", reason=reason
        )
        summaries: list[dict[str, Any]] = []
        for source, result_name in zip(sources, names, strict=True):
            assert source != evaluation.HUMAN
            path = write_submission(
                subset,
                source,
                results,
                name=result_name,
                centre_bias=centre_bias,
                overwrite=overwrite,
                progress=show_progress,
            )
            print_status(
                f"{subset.layout}'s ground truth is withheld. Send {path} to the benchmark."
            )
            summaries.append({"submission": str(path), "images": len(subset), "mean": {}})
        if as_json:
            _print_json(summaries)
        return

    scored_results = evaluation.evaluate_all(
        subset,
        sources,
        names=parse_metrics(metrics) if metrics else None,
        convention=convention,
        centre_bias=centre_bias,
        own_maps=own_maps,
        scanpaths=scanpaths,
        resume_in=results,
        before_scoring=partial(_check_outputs, results, names, by, overwrite),
        progress=show_progress,
    )
    if as_json:
        _print_json([_summarise(result, by) for result in scored_results])
    else:
        for result in scored_results:
            _print_scores(result, by)
    _print_notes(scored_results)
    locations = [
        *map(resolve_model_location, models),
        *(str(directory.resolve()) for directory in map_directories),
    ]
    for result, result_name, location in zip(scored_results, names, locations, strict=True):
        path = result.save(results, result_name, overwrite)
        save_locations(path, InputLocations(str(full_dataset.path), location))
        print_status(f"Per-image scores: {path}")


def _check_outputs(
    directory: Path, names: list[str | None], by: str | None, overwrite: bool, results: list[Result]
) -> None:
    """Reject colliding or protected result paths, and an invalid `by`, before any scoring."""
    if by is not None:
        results[0].get_attribute(by)
    origins: dict[str, str] = {}
    for result, name in zip(results, names, strict=True):
        path = result.choose_path(directory, name)
        if origins.setdefault(str(path).casefold(), result.origin) != result.origin:
            raise SaliencyError(f"Two results would be saved as {path}. Give each a --name.")
        if not overwrite:
            result.check_save(directory, name)


def _parse_result_names(names: list[str] | None, source_count: int) -> list[str | None]:
    """Return one result name per source; None selects the default name."""
    if not source_count:
        raise SaliencyError("Give --model or --predictions.")
    if not names:
        return [None] * source_count
    if len(names) < source_count:
        names = split_names(names)
    if (
        not len(names)
        == len({sanitise_file_name(name).casefold() for name in names})
        == source_count
    ):
        raise SaliencyError(
            f"Give a different --name for each model and directory: {source_count} in all."
        )
    return list(names)


def _print_json(summaries: list[dict[str, Any]]) -> None:
    print(json.dumps(summaries[0] if len(summaries) == 1 else {"results": summaries}))


def _summarise(result: Result, by: str | None) -> dict[str, Any]:
    if by is None:
        return result.summary
    groups = {
        value: {key: group.summary[key] for key in ("images", "mean", "interval", "count")}
        for value, group in result.group_by(by).items()
    }
    return result.summary | {"by": by, "groups": groups}


def _print_scores(result: Result, by: str | None) -> None:
    provenance = result.provenance
    print(
        f"{provenance.model} on {provenance.dataset} ({provenance.split}), "
        f"{provenance.convention} convention"
    )
    header = ["Metric", "Mean", "95% interval", provenance.item_noun.title()]
    print_table(header, (_format_score(result, name) for name in result.scores))
    if by is not None:
        groups = result.group_by(by)
        rows = (
            [value, *_format_score(group, name)]
            for name in result.scores
            for value, group in groups.items()
            if name in group.scores
        )
        print()
        print_table([by, *header], rows)


def _format_score(result: Result, name: str) -> list[str]:
    from saliency_core.evaluation.measures import MEASURES

    interval = result.interval[name]
    return [
        MEASURES[name].label + ("" if MEASURES[name].higher_is_better else " (lower is better)"),
        f"{result.mean[name]:.4f}",
        "{:.4f} to {:.4f}".format(*interval) if interval else "none",
        str(result.summary["count"][name]),
    ]


def _print_notes(results: list[Result]) -> None:
    """Print each note once, naming its models unless it applies to all of them."""
    provenances = [result.provenance for result in results]
    for note in dict.fromkeys(note for provenance in provenances for note in provenance.notes):
        models = [provenance.model for provenance in provenances if note in provenance.notes]
        scope = "" if len(models) == len(provenances) else f" on {', '.join(models)}"
        print_status(f"Note{scope}: {note}")

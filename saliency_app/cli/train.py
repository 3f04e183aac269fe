"""`saliency train` and `saliency ablate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from saliency_app.cli.console import print_note, print_status, show_progress
from saliency_app.cli.options import Overwrite, ResultsDirectory, reject_options
from saliency_core.errors import require_extra
from saliency_core.training.recipe import Recipe, find_recipe

_RUNS_DIRECTORY = Path("runs")

DataRoot = Annotated[Path, Option(help="The directory that holds the recipe's data sets.")]
DatasetPaths = Annotated[
    list[Path] | None,
    Option("--dataset", help="Train on this data set instead of the recipe's. Repeatable."),
]
CacheDirectory = Annotated[
    Path, Option(help="For resized images and backbone features; safe to delete.")
]
WorkerCount = Annotated[
    int, Option(min=0, help="Processes that prepare batches; use a few with a GPU.")
]


def train_model(
    context: Context,
    recipe: Annotated[str, Argument(help="A .toml file, or the name of a shipped recipe.")],
    data: DataRoot = Path("data"),
    datasets: DatasetPaths = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The run's directory.", show_default="runs/RECIPE"),
    ] = None,
    epochs: Annotated[int | None, Option(help="Overrides the recipe's epochs.")] = None,
    seed: Annotated[int | None, Option(help="Overrides the recipe's seed.")] = None,
    cache: CacheDirectory = _RUNS_DIRECTORY / "cache",
    workers: WorkerCount = 0,
    overwrite: Overwrite = False,
) -> None:
    _check_data_options(context, datasets)
    path = find_recipe(recipe)
    overrides = {
        key: value for key, value in (("epochs", epochs), ("seed", seed)) if value is not None
    }
    settings = Recipe.read(path).replaced(**overrides)
    require_extra("train", "Training")
    from saliency_core.training import run

    settings, opened_datasets = run.open_recipe_datasets(
        settings, data, datasets, cache, print_note
    )
    model_directory = run.train(
        settings,
        opened_datasets,
        output or _RUNS_DIRECTORY / path.stem,
        cache,
        workers=workers,
        overwrite=overwrite,
        progress=show_progress,
    )
    if model_directory:
        print_status(f"Wrote {model_directory}. Use it with --model {model_directory}")


def run_ablation(
    context: Context,
    recipe: Annotated[
        str, Argument(help="An ablation's .toml file, or a shipped one's name.")
    ] = "ablation",
    data: DataRoot = Path("data"),
    datasets: DatasetPaths = None,
    *,
    results: ResultsDirectory,
    full_size: Annotated[
        bool, Option("--full-size", help="The paper's width, at 224 x 224.")
    ] = False,
    work: Annotated[
        Path, Option(help="For the checkpoints of the run in progress.")
    ] = _RUNS_DIRECTORY / "ablation",
    cache: CacheDirectory = _RUNS_DIRECTORY / "cache",
    workers: WorkerCount = 0,
    overwrite: Overwrite = False,
) -> None:
    _check_data_options(context, datasets)
    require_extra("train", "The ablation")
    from saliency_core.training import ablation
    from saliency_core.training.run import open_recipe_datasets

    settings = ablation.AblationConfig.read(find_recipe(recipe))
    base, opened_datasets = open_recipe_datasets(settings.base, data, datasets, cache, print_note)
    settings = settings.replaced(base=ablation.scale_to_full_size(base) if full_size else base)
    output = results / "ablation" / settings.subfolder
    for row in ablation.run_ablation(
        settings,
        opened_datasets,
        output,
        work,
        cache,
        workers=workers,
        overwrite=overwrite,
        progress=show_progress,
    ):
        print_status(f"{row['scenario']} {row['variant']}, seed {row['seed']}: CC {row['cc']:.3f}")
    print_status(f"Wrote {output / 'runs.csv'}")


def _check_data_options(context: Context, datasets: list[Path] | None) -> None:
    if datasets:
        reject_options(
            context, "data", reason="holds the recipe's data sets, which --dataset replaces"
        )

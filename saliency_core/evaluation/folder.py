"""Reading the outputs of `evaluate`, `train` and `ablate` as tables. Requires pandas."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from saliency_core.base.files import get_file_stamp
from saliency_core.base.resources import get_resource_path
from saliency_core.base.settings import read_settings_file
from saliency_core.errors import SaliencyError, check_format, format_names, translate_errors
from saliency_core.evaluation.discovery import (
    find_tables,
    get_directory_label,
    is_result,
    read_scores,
)
from saliency_core.evaluation.results import (
    ABLATION_FORMAT,
    TABLE_8,
    Result,
    check_delimiter,
    describe_table_error,
)

_STANDARD_FILE_NAMES = "curves.csv", "runs.csv"
_TEXT_COLUMNS = ("scenario", "variant", "layers", "measure", "unit")
_RUN_COLUMNS = {"scenario", "variant", "seed"}
_CURVE_COLUMNS = {"epoch", "train_loss", "val_loss"}
# The columns that identify each kind of table, by its field in `ResultsDirectory`.
_REQUIRED_COLUMNS = {
    "ablation_curves": _RUN_COLUMNS | _CURVE_COLUMNS,
    "ablation": _RUN_COLUMNS
    | {"stages", "inception_modules", "residual_modules", "width", "input_size", "epochs", "cc"},
    "curves": _CURVE_COLUMNS,
    "timings": {"measure", "value", "unit"},
}


class AblationSetup(NamedTuple):
    """The settings of an ablation's base recipe that its table omits."""

    training_sets: list[str]
    foreground_weight: float


@dataclass
class ResultsDirectory:
    """The contents of a results directory. Tables are keyed by their relative directory or file.

    Attributes:
        scores: Evaluation results by data set, then by name.
        curves: Training curves, with a row for each epoch.
        ablation: Ablation scores, with a row for each run.
        ablation_curves: The ablation runs' training curves.
        ablation_setups: The training sets and class weight of each ablation that has run records.
        previous_stages: For a training run that started from another in `curves`, that run's key.
        timings: Benchmark measurements.
        problems: An error message for each file that was skipped.
    """

    scores: dict[str, dict[str, Result]] = field(default_factory=dict)
    curves: dict[str, pd.DataFrame] = field(default_factory=dict)
    ablation: dict[str, pd.DataFrame] = field(default_factory=dict)
    ablation_curves: dict[str, pd.DataFrame] = field(default_factory=dict)
    timings: dict[str, pd.DataFrame] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    ablation_setups: dict[str, AblationSetup] = field(default_factory=dict)
    previous_stages: dict[str, str] = field(default_factory=dict)


def read_results(directory: str | Path | None = None) -> ResultsDirectory:
    """Read every result and table up to four levels below a directory. Unchanged files are cached.

    Args:
        directory: The root of the search. By default, the results that ship with the project.

    Returns:
        The results and tables. An invalid file raises nothing, and is listed in `problems`.
    """
    root = Path(directory or get_resource_path("results")).resolve()
    paths = list(find_tables(root))
    scores, problems = read_scores(root, paths)
    results = ResultsDirectory(scores, problems=problems)
    for path in paths:
        content = None if is_result(path) else _try_read_table(path, get_file_stamp(path))
        if isinstance(content, str):
            results.problems.append(content)
        elif content:
            kind, table = content
            label = get_directory_label(path, root)
            name = label if path.name in _STANDARD_FILE_NAMES else f"{label}/{path.stem}"
            getattr(results, kind)[name] = table
            if kind == "ablation" and (setup := _read_ablation_setup(path.parent)):
                results.ablation_setups[name] = setup
            if kind == "curves" and (previous := _find_previous_stage(path.parent)):
                results.previous_stages[name] = get_directory_label(previous / path.name, root)
    return results


def _read_ablation_setup(directory: Path) -> AblationSetup | None:
    for path in directory.glob(f"runs/*-{TABLE_8}-*.json"):
        with suppress(ValueError, KeyError, TypeError, AttributeError):  # Try the next record.
            recipe = read_settings_file(path)["recipe"]  # It omits the defaults.
            weight = float(recipe.get("loss", {}).get("foreground_weight", 1))
            return AblationSetup([str(source["name"]) for source in recipe["data"]], weight)
    return None


def _find_previous_stage(run_directory: Path) -> Path | None:
    """Return the sibling run that is this run's `start_from`.

    A finished run's model card holds its recipe. Without a card, the run's name is its recipe's.
    """
    recipes = get_resource_path("recipes")
    for path in (run_directory / "model/README.md", recipes / f"{run_directory.name}.toml"):
        with suppress(OSError, ValueError):
            match = re.search(r'(?m)^\s*"?start_from"?\s*[:=]\s*"(.+?)"', path.read_text("utf-8"))
            parts = re.split(r"[\\/]+", match[1].rstrip("\\/")) if match else []
            if len(parts) < 2:  # A built-in model's name.
                return None
            previous = run_directory.parent / parts[-2 if parts[-1] == "model" else -1]
            return previous if previous != run_directory and previous.is_dir() else None
    return None


@lru_cache
def read_published(name: Literal["scores", "ablation", "run_times"]) -> pd.DataFrame:
    """Read a bundled table of figures from the literature, with their sources."""
    return pd.read_csv(get_resource_path(f"results/published/{name}.csv"))


@lru_cache(maxsize=4096)
def _try_read_table(path: Path, file_stamp: str | None) -> tuple[str, pd.DataFrame] | str | None:
    """Return a table's kind and content; on failure, the error if a result was expected there."""
    try:
        with translate_errors(path, (OSError, ValueError), describe_table_error):
            return _read_table(path)
    except SaliencyError as error:
        problem = str(error)
    is_among_results = "scores" in path.parts[-3:-1] or (path.parent / "scores").is_dir()
    is_in_dataset = (path.parent / "images").is_dir()
    is_expected = path.name in _STANDARD_FILE_NAMES or (is_among_results and not is_in_dataset)
    return problem if is_expected else None


def _read_table(path: Path) -> tuple[str, pd.DataFrame]:
    check_delimiter(path)
    first_row = pd.read_csv(path, nrows=1)
    columns = set(first_row.columns)
    if columns >= {"format", "scenario"} and len(first_row):
        check_format(first_row["format"].tolist()[0], ABLATION_FORMAT, "The table")
    kind = next((kind for kind, required in _REQUIRED_COLUMNS.items() if required <= columns), None)
    if kind is None:
        expected = {"curves.csv": _CURVE_COLUMNS, "runs.csv": _REQUIRED_COLUMNS["ablation"]}
        if missing := expected.get(path.name, set()) - columns:
            raise SaliencyError(f"Missing column {format_names(sorted(missing))}.")
        raise SaliencyError("Not a table that evaluate, train or ablate writes.")
    table = pd.read_csv(
        path, dtype={name: str if name in _TEXT_COLUMNS else float for name in columns}
    )
    if (
        table.empty
        or table[list(_REQUIRED_COLUMNS[kind])].isna().any(axis=None)
        or not path.read_bytes().endswith(b"\n")
    ):
        raise SaliencyError("The table has no rows, or an incomplete one.")
    return kind, table.drop(columns="format", errors="ignore")

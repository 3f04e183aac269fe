"""Options that several commands share, and rejection of options that would have no effect."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from saliency_app.cli.console import to_option_name
from saliency_core import SaliencyError
from saliency_core.base.names import split_names

ModelName = Annotated[
    str,
    Option(
        "--model",
        "-m",
        help="A built-in name, a directory, or a Hub id (owner/name, or owner/name@revision).",
    ),
]
CentreBias = Annotated[
    float, Option(min=0, max=10, help="Scales the model's centre bias; 0 turns it off.")
]
Overwrite = Annotated[
    bool,
    Option(
        "--overwrite",
        help="Also replace files that are not unchanged results for the same input.",
    ),
]
DatasetDirectory = Annotated[
    Path, Argument(help="Your own study, or a public data set as published.")
]
ResultsDirectory = Annotated[
    Path,
    Option(
        "--results",
        "-o",
        help="The directory to save below.",
        # In a clone, `results` holds the bundled results, which must not be replaced.
        default_factory=lambda: Path(
            "runs/results" if Path("saliency_core/__init__.py").is_file() else "results"
        ),
        show_default="results; in a clone, runs/results",
    ),
]


def is_given(context: Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def reject_options(context: Context, *names: str, reason: str) -> None:
    """Raise `SaliencyError` with `reason` if any option in `names` is on the command line."""
    for name in names:
        if is_given(context, name):
            raise SaliencyError(f"{to_option_name(name)} {reason}.")


def parse_choices(values: list[str]) -> list[str]:
    """Split comma-separated `values` into unique lower-case names."""
    return list(dict.fromkeys(name.lower() for name in split_names(values)))


def parse_metrics(values: list[str]) -> list[str]:
    return [name.replace("-", "_") for name in parse_choices(values)]


def require_directories(*paths: Path | None) -> None:
    for path in paths:
        if path and not path.is_dir():
            raise SaliencyError(f"{path}: No such directory.")

"""The `saliency` command. Only the module of the command that runs is imported."""

import atexit
import gc
import io
import os
import sys
import warnings
from pkgutil import resolve_name
from typing import Annotated

import typer

from saliency_app.cli.console import print_error
from saliency_core import __version__
from saliency_core.errors import SaliencyError

# By help panel and name: the command's function in this package, and its summary.
COMMANDS = {
    "For designers": {
        "app": ("serve:serve_web_app", "Serve the web page."),
        "predict": ("predict:predict_files", "Write heatmaps and reports for images and videos."),
        "compare": ("compare:compare_variants", "Find the variant that serves a region best."),
        "improve": ("improve:improve_region", "Suggest changes that give a region more attention."),
    },
    "For eye-tracking studies": {
        "import": ("study:import_exports", "Turn an eye tracker's exports into a study."),
        "gaze": ("gaze:draw_gaze", "Draw where viewers looked, and measure each region's share."),
        "evaluate": ("evaluate:evaluate_models", "Score models or maps, or write a submission."),
        "table": ("table:write_tables", "Write scores as CSV, Markdown and LaTeX, with a figure."),
        "dashboard": ("serve:serve_dashboard", "Serve the results dashboard."),
    },
    "For model developers": {
        "adapt": (
            "models:adapt_model",
            "Fit a model's sharpness, centre bias and blur to a study.",
        ),
        "train": ("train:train_model", "Train a model, or resume a run that was stopped."),
        "ablate": ("train:run_ablation", "Train and score the paper's 13 scenarios, or resume."),
        "export": ("models:export_model", "Write a model as ONNX, from pixels to density."),
        "publish": ("models:publish_to_hub", "Upload a model or the web app to Hugging Face."),
    },
}


def build_app(arguments: list[str]) -> typer.Typer:
    """Return the parser for `arguments`. The commands that they do not name are only listed."""
    app = typer.Typer(
        help="Predict where people will look in images and video; train and score such models.",
        callback=_parse_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    selected = next((argument for argument in arguments if not argument.startswith("-")), None)
    for panel, commands in COMMANDS.items():
        for name, (function, summary) in commands.items():
            command = resolve_name(f"{__name__}.{function}") if name == selected else lambda: None
            app.command(name, help=summary, rich_help_panel=panel)(command)
    return app


def _print_version(is_given: bool) -> None:
    if is_given:
        print(f"saliency {__version__}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version and exit."),
    ] = False,
) -> None:
    """Declare the options before the command. Their callbacks do the work."""


def _skip_final_collection() -> None:
    # Triton, which torch may import, prints a leak report if its objects are not collected.
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def main() -> None:
    # Pillow warns about malformed metadata; an unreadable image raises its own error.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # On Windows, redirected stdout uses a code page that cannot encode most scripts.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # pydantic would read the metadata of every installed package, to find plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports create many objects and little garbage, so the collector need never scan them.
    atexit.register(_skip_final_collection)
    gc.disable()
    app = build_app(sys.argv[1:])
    gc.freeze()
    gc.enable()
    try:
        app(prog_name="saliency")
    except SaliencyError as error:
        print_error(str(error))
        sys.exit(1)
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)

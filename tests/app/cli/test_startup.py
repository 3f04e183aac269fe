"""The top-level help, `--version`, and the modules that they import."""

import re
import subprocess
import sys

from typer.testing import CliRunner

from saliency_app.cli import COMMANDS, build_app
from saliency_core import __version__
from tests.support.paths import EXAMPLES


def test_version_option_prints_the_package_version():
    result = CliRunner().invoke(build_app(["--version"]), ["--version"])
    assert (result.exit_code, result.output) == (0, f"saliency {__version__}\n")


def test_help_lists_each_command_in_its_group():
    output = CliRunner().invoke(build_app(["--help"]), ["--help"]).output
    sections = re.split(f"({'|'.join(COMMANDS)})", output)[1:]
    listed = {
        group: re.findall(r"^[│|] (\w+)", text, re.MULTILINE)
        for group, text in zip(sections[::2], sections[1::2], strict=True)
    }
    assert listed == {group: list(commands) for group, commands in COMMANDS.items()}


def list_imported_modules(*arguments):
    script = (
        "import atexit, sys; from saliency_app.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    return set(subprocess.run(command, capture_output=True, check=True).stderr.decode().split())


def test_help_imports_no_numerical_library():
    modules = list_imported_modules("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "cv2", "onnxruntime", "scipy", "torch", "gradio"}


def test_plain_prediction_imports_no_unused_library(tmp_path):
    modules = list_imported_modules("predict", EXAMPLES / "coffee.jpg", "-o", tmp_path)
    assert "onnxruntime" in modules
    assert not modules & {"saliency_core.data", "scipy", "jinja2", "yaml", "rich", "av", "torch"}

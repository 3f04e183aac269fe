"""`make check-installs`: the last commit, installed as users install it, outside the checkout.

It downloads several GB, so it is not part of the test suite. Arguments select checks by name.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from devtools.servers import launch_chromium, run_web_app
from devtools.static_sites import build_site
from saliency_core.data.simulated import write_simulated_study
from saliency_core.models.storage import list_bundled_models
from tests.support.media import write_video
from tests.support.page_actions import add_image
from tests.support.paths import EXAMPLES, ROOT

PHOTO = EXAMPLES / "coffee.jpg"
MAX_MEGABYTES = {"base": 750, "app": 1200, "dashboard": 1500}
DASHBOARD_PAGES = ("Two models", "Images", "Ablation", "Training curves", "Speed")
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="90"><text y="50">Buy</text></svg>'
)
COMMANDS_BY_EXTRA = {
    "video": ["predict", "clip.mp4", "-o", "out", "--outputs", "overlay,report"],
    "capture": ["predict", "page.html", "-o", "out"],
    "app": ["app"],
    "dashboard": ["dashboard"],
    "train": ["train", "fine-tune", "--dataset", "study", "--epochs", "1"],
}


def run_command(*command, check=True):
    process = subprocess.run(command, capture_output=True, text=True)
    assert not (check and process.returncode), process.stderr
    return process


def check_size(name, environment):
    size = sum(path.lstat().st_size for path in environment.rglob("*") if path.is_file()) / 1e6
    print(f"The {name} install takes {size:.0f} MB, of {MAX_MEGABYTES[name]}.", flush=True)
    assert size < MAX_MEGABYTES[name]
    assert not [*environment.glob("**/site-packages/torch")]


def create_environment(directory):
    """Create a virtual environment, and return the paths of `python` and `saliency` in it."""
    run_command(sys.executable, "-m", "venv", directory)
    scripts = directory / ("Scripts" if os.name == "nt" else "bin")
    return scripts / "python", scripts / "saliency"


def install_package(python, *arguments):
    """Install with uv, whose cache shares the unpacked wheels between environments."""
    run_command(sys.executable, "-m", "uv", "pip", "install", "--python", python, *arguments)


def get_repository_url():
    commit = run_command("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    # Older pip accepts "NAME @ URL" only with a host in the URL.
    return ROOT.as_uri().replace("file://", "git+file://localhost", 1) + f"@{commit}"


def check_wheel(directory):
    """Build the wheel from the git URL, as pip does to install from there, and run each command."""
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", get_repository_url())
    (wheel,) = directory.glob("*.whl")
    check_contents(wheel)
    source = wheel.as_uri()
    python, saliency = create_environment(directory / "env")
    write_simulated_study(directory / "study")
    Image.open(PHOTO).save("print.pdf")
    Path("drawing.svg").write_text(SVG)
    Path("page.html").write_text("<h1>Buy</h1>")
    write_video("clip.mp4")

    # pip compiles bytecode by default, so the size must include it.
    install_package(python, "--compile-bytecode", f"visual-saliency @ {source}")
    check_size("base", directory / "env")
    for model in list_bundled_models():
        run_command(saliency, "predict", PHOTO, "-o", "out", "--model", model)
    run_command(saliency, "evaluate", "study", "--model", "fast", "-o", "scores")
    run_command(saliency, "table", "scores")
    run_command(saliency, "adapt", "study")
    # Together, these commands load every font, template and weights file.
    all_options = "--suggest-regions", "--crop", "1:1", "--outputs", "report,gaze-plot"
    run_command(saliency, "predict", PHOTO, "print.pdf", "drawing.svg", "-o", "all", *all_options)
    run_command(saliency, "compare", PHOTO, PHOTO.with_stem("rocket"), "-o", "comparison.html")
    run_command(
        saliency, "import", "study/fixations.csv", "--stimuli", "study/images", "-o", "imported"
    )
    run_command(saliency, "gaze", "imported", "-o", "gaze")
    run_command(saliency, "export", "fast")
    run_command(saliency, "publish", "--space", "-o", "space")
    build_site(directory, python)
    for extra, command in COMMANDS_BY_EXTRA.items():
        assert f'pip install ".[{extra}]"' in run_command(saliency, *command, check=False).stderr
    check_extras(source, python, saliency)


def check_extras(source, python, saliency):
    install_package(python, f"visual-saliency[app,capture,dashboard] @ {source}")
    run_command(saliency, *COMMANDS_BY_EXTRA["video"])
    run_command(saliency, *COMMANDS_BY_EXTRA["capture"])
    with run_web_app(python=python) as (url, _):
        check_page(url)
    command = ["-m", "saliency_app", "dashboard", "--port", "{port}"]
    with run_web_app(command, python=python) as (url, _):
        check_dashboard_pages(url)

    install_package(python, f"visual-saliency[train] @ {source}")
    run_command(saliency, *COMMANDS_BY_EXTRA["train"])
    run_command(saliency, "predict", PHOTO, "-o", "out", "--model", "runs/fine-tune")


def check_make_app(directory):
    run_command("git", "clone", ROOT, directory)
    run_command(sys.executable, "run.py", "setup-app")
    check_size("app", directory / ".venv")
    with run_web_app(["run.py", "app"]) as (url, _):
        check_page(url)


def check_make_dashboard(directory):
    """Check `make dashboard` in a new clone, and then `make app` in the same one."""
    run_command("git", "clone", ROOT, directory)
    run_command(sys.executable, "run.py", "setup-dashboard")
    check_size("dashboard", directory / ".venv")
    assert not [*directory.glob(".venv/**/site-packages/gradio")]
    with run_web_app(["run.py", "dashboard", "--port", "{port}"]) as (url, _):
        check_dashboard_pages(url, DASHBOARD_PAGES)
    distributions = set(directory.glob(".venv/**/*.dist-info"))
    run_command(sys.executable, "run.py", "setup-app")
    assert distributions < set(directory.glob(".venv/**/*.dist-info"))  # No version changed.
    with run_web_app(["run.py", "app"]) as (url, _):
        check_page(url)


def check_dashboard_pages(url, page_names=()):
    with launch_chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        page.get_by_text("Measured here").wait_for()
        for name in page_names:
            page.get_by_role("link", name=name).first.click()
            page.get_by_role("heading", name=name, exact=True).wait_for()
            page.locator("[data-test-script-state=notRunning]").wait_for()
            expect(page.get_by_test_id("stException")).to_have_count(0)


def check_page(url):
    with launch_chromium() as browser:
        page = browser.new_page()
        page.goto(url)
        page.set_default_timeout(120_000)
        add_image(page, PHOTO)


def check_contents(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    packages = {"saliency_core", "saliency_app"}
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == packages
    committed = run_command("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", *packages)
    assert not (missing := set(committed.stdout.splitlines()) - names), missing


CHECKS = {"app": check_make_app, "dashboard": check_make_dashboard, "wheel": check_wheel}


def main(*names):
    os.environ.pop("PYTHONPATH", None)
    for name in names or CHECKS:
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            CHECKS[name](Path(directory))
        print(f"Passed: {name}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

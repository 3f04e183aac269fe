"""The Gradio Space, as `hf upload` and `saliency publish` each upload it."""

import os
import re
import shutil
import subprocess
import tomllib

import pytest
from gradio_client import Client, handle_file
from huggingface_hub import SpaceCard
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from devtools.servers import run_web_app
from saliency_core.base.manifest import OutputManifest
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo
from tests.support.helpers import run_python
from tests.support.mock_hub import serve_hub_for_cli
from tests.support.paths import EXAMPLES, ROOT

PHOTO = EXAMPLES / "coffee.jpg"
LICENSE_PATHS = {
    "LICENSE",
    "NOTICE",
    "saliency_core/weights/Apache-2.0.txt",
    "saliency_core/detection/yunet/LICENSE",
}


@pytest.fixture
def hub(tmp_path):
    with serve_hub_for_cli(tmp_path) as server:
        yield server


def read_pins(path):
    return dict(re.findall(r"(?m)^([\w-]+)==([\w.]+)", path.read_text()))


def copy_tracked_files(directory):
    """Copy what a clone would have, with uncommitted edits. Return the relative paths."""
    process = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True)
    paths = {path for path in process.stdout.split("\0") if (ROOT / path).is_file()}
    if not paths:
        pytest.skip("not a git checkout")
    for path in paths:
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / path, directory / path)
    return paths


def check_uploaded_space(hub, directory, model, **environment):
    """Start the latest commit of me/app with only its own packages, and predict through it."""
    assert hub.settings["me/app"]["sdk"] == "gradio"
    space, files = directory / "space", [*hub.commits["me/app"].values()][-1]
    assert files.keys() >= {*LICENSE_PATHS, "packages.txt"}
    for name, content in files.items():
        (space / name).parent.mkdir(parents=True, exist_ok=True)
        (space / name).write_bytes(content)
    dev_packages = read_pins(ROOT / "requirements-dev.txt").keys()
    assert {"torch", "mypy", "playwright"} <= dev_packages
    assert not dev_packages & read_pins(space / "requirements.txt").keys()
    blocked = dict.fromkeys(name.replace("-", "_") for name in dev_packages - {"websockets"})
    (directory / "sitecustomize.py").write_text(f"import sys; sys.modules.update({blocked})")
    environment |= hub.environment | {
        "PYTHONPATH": str(directory),
        # Gradio's Spaces mode. Its hot-reload thread logs that the `spaces` package is missing.
        "SYSTEM": "spaces",
        "SPACE_ID": "me/app",
        "GRADIO_SERVER_NAME": "127.0.0.1",
    }
    app_file = SpaceCard.load(space / "README.md").data.app_file
    with run_web_app([app_file], space, **environment) as (address, _):
        client = Client(address, download_files=directory, analytics_enabled=False)
        *_, summary = client.predict(handle_file(PHOTO), model, api_name="/predict")
    assert summary["hotspots"]
    assert "<th>Designs<small>" in str(client.config)  # The About tab has its scores.


def test_space_installs_every_base_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    names = {Requirement(dependency).name for dependency in project["dependencies"]}
    assert names <= read_pins(ROOT / "requirements.txt").keys()


def test_front_matter_matches_project_versions_and_licenses():
    card = SpaceCard.load(ROOT / "README.md").data
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = map(Requirement, project["optional-dependencies"]["app"])
    (gradio,) = (requirement for requirement in requirements if requirement.name == "gradio")
    assert card.sdk == "gradio"
    assert card.sdk_version == read_pins(ROOT / "requirements.txt")["gradio"]
    assert card.sdk_version in gradio.specifier
    assert card.python_version == (ROOT / ".python-version").read_text().strip()
    assert card.python_version in SpecifierSet(project["requires-python"])
    assert len(card["short_description"]) <= 60  # The Hub rejects a longer one.
    model_licenses = (
        LicenseInfo.from_model_directory(storage.BUNDLED_MODELS_DIRECTORY / name)
        for name in storage.list_bundled_models()
    )
    expected = LicenseInfo.merge([LicenseInfo(license=project["license"].lower()), *model_licenses])
    assert LicenseInfo.from_model_directory(ROOT).front_matter == expected.front_matter


def test_hf_upload_of_clean_clone_gives_working_space(hub, tmp_path):
    clone = tmp_path / "clone"
    tracked_paths = copy_tracked_files(clone)
    hub_attributes = b"*.safetensors filter=lfs diff=lfs merge=lfs -text\n"
    hub.commits["me/app"] = {"0" * 40: {".gitattributes": hub_attributes}}
    command = "-m", "huggingface_hub.cli.hf", "upload", "me/app", ".", "--repo-type", "space"
    environment = os.environ | hub.environment | {"HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    run = run_python(*command, cwd=clone, env=environment)
    assert run.returncode == 0, run.stderr
    files = [*hub.commits["me/app"].values()][-1]
    assert files[".gitattributes"] == hub_attributes
    # The Hub applies .gitignore to tracked files too.
    assert all(path.startswith("tests/") for path in tracked_paths - files.keys())
    check_uploaded_space(hub, tmp_path, "fast")


def test_published_space_starts_and_downloads_published_weights(hub, tmp_path):
    run = hub.run_cli("publish", "me", "--shipped", "--public")
    models_setting = run.stderr.split("SALIENCY_MODELS=")[1].strip()
    run = hub.run_cli("publish", "me/app", "--space", "--public")
    assert run.returncode == 0, run.stderr
    check_uploaded_space(hub, tmp_path, "me/saliency-fast", SALIENCY_MODELS=models_setting)
    assert (tmp_path / "cache/models--me--saliency-fast").is_dir()


def test_writing_space_deletes_only_stale_managed_files(saliency, tmp_path):
    stale_path, user_path = (tmp_path / "space/saliency_core" / name for name in ("a.py", "b.py"))
    OutputManifest().write({stale_path: "withdrawn"})
    user_path.write_text("added by the owner")
    assert saliency("publish", "--space", "-o", "space").returncode == 0
    assert not stale_path.exists()
    assert user_path.exists()

import shutil

import numpy as np
import pytest

from saliency_app.hosting.space import collect_space_files
from saliency_core.hub import is_space_file
from saliency_core.models import storage
from tests.support.mock_hub import serve_hub_for_cli
from tests.support.paths import EXAMPLES, ROOT

PHOTO = EXAMPLES / "coffee.jpg"
STORED_MODEL = ROOT / "tests/stored/run/model"


@pytest.fixture
def hub(tmp_path):
    with serve_hub_for_cli(tmp_path) as server:
        yield server


def test_published_model_loads_by_revision_and_offline(hub, tmp_path, fast):
    def predict_density(model):
        run = hub.run_cli("predict", PHOTO, "-o", "out", "--outputs", "density", "--model", model)
        assert run.returncode == 0, run.stderr
        return np.load(tmp_path / "out/coffee.npy")

    run = hub.run_cli("publish", "me/eyes", "--model", "fast")
    assert run.returncode == 0, run.stderr
    assert hub.settings["me/eyes"]["visibility"] == "private"
    first_revision, files = [*hub.commits["me/eyes"].items()][-1]
    assert files.keys() == {*storage.MODEL_FILES, "LICENSE-PRETRAINED"}
    assert files["LICENSE"] == (ROOT / "LICENSE").read_bytes()

    changed = shutil.copytree(storage.BUNDLED_MODELS_DIRECTORY / "fast", tmp_path / "changed")
    storage.write_model_directory(
        changed,
        fast.config.replaced(viewing={"blur": 0.1}),
        storage.read_model_files(changed),
    )
    hub.run_cli("publish", "me/eyes", "--model", changed)
    [*hub.commits["me/eyes"].values()][-1].update({"model.pkl": b"x", "code.py": b"x"})
    expected = fast.predict(PHOTO).density
    np.testing.assert_allclose(predict_density(f"me/eyes@{first_revision}"), expected, rtol=1e-4)
    latest = predict_density("me/eyes")
    assert latest.max() < expected.max() / 1.5
    assert not [*(tmp_path / "cache").rglob("*.pkl"), *(tmp_path / "cache").rglob("*.py")]

    for unknown, message in (
        ("me/absent", "No such repository"),
        ("me/eyes@v9", "No such revision"),
    ):
        run = hub.run_cli("predict", PHOTO, "-o", "out", "--model", unknown)
        assert (run.returncode, run.stderr.count("\n")) == (1, 1)
        assert message in run.stderr
    hub.shutdown()
    hub.server_close()
    np.testing.assert_array_equal(predict_density("me/eyes"), latest)


def test_existing_repository_becomes_public_only_after_upload(hub):
    command = "publish", "me/eyes", "--model", STORED_MODEL
    hub.run_cli(*command)
    hub.errors_by_path = {"/commit/": (403, "Storage is full")}
    assert hub.run_cli(*command, "--public").returncode == 1
    assert hub.settings["me/eyes"]["visibility"] == "private"
    hub.errors_by_path = {}
    assert hub.run_cli(*command, "--public").returncode == 0
    assert hub.settings["me/eyes"]["visibility"] == "public"


def test_publishing_space_deletes_only_stale_managed_files(hub):
    stale_paths = [
        "saliency_core/weights/withdrawn/config.json",
        "saliency_core/metrics.py",
        "saliency_app/removed/__init__.py",
        "results/scores/mit1003/withdrawn.json",
        "index.html",
        "runtime/ort.js",
    ]
    owner_paths = [".gitattributes", "notes.txt", "my-model/config.json"]
    hub.commits["me/app"] = {"0" * 40: dict.fromkeys(stale_paths + owner_paths, b"old")}
    run = hub.run_cli("publish", "me/app", "--space")
    assert run.returncode == 0, run.stderr
    _, published = hub.commits["me/app"].values()
    expected = collect_space_files()
    assert published.keys() == {*expected, *owner_paths}
    assert all(is_space_file(path) for path in expected)
    assert all(content == (ROOT / path).read_bytes() for path, content in expected.items())


def test_publishing_model_deletes_stale_graph_and_pretrained_license(hub, tmp_path):
    ignore_graph = shutil.ignore_patterns(storage.ONNX_FILE)
    model = shutil.copytree(STORED_MODEL, tmp_path / "model", ignore=ignore_graph)
    shutil.copy(storage.BUNDLED_MODELS_DIRECTORY / "paper" / storage.CONFIG_FILE, model)
    stale_paths = {storage.ONNX_FILE, "LICENSE-PRETRAINED"}
    hub.commits["me/eyes"] = {"0" * 40: dict.fromkeys([*stale_paths, "notes.txt"], b"old")}
    run = hub.run_cli("publish", "me/eyes", "--model", model)
    assert run.returncode == 0, run.stderr
    _, published = hub.commits["me/eyes"].values()
    assert not stale_paths & published.keys()
    assert {"notes.txt", storage.WEIGHTS_FILE} <= published.keys()


@pytest.mark.parametrize(
    ("command", "path_fragment", "status"),
    [
        (["publish", "me/eyes"], "/repos/create", 402),
        (["publish", "me/eyes"], "/objects/batch", 403),
        (["predict", PHOTO, "-o", "out"], "/api/models", 403),
    ],
)
def test_error_includes_server_message(hub, command, path_fragment, status):
    hub.errors_by_path = {
        path_fragment: (status, "Storage limit reached.\nPlease upgrade your plan.")
    }
    run = hub.run_cli(*command, "--model", STORED_MODEL if "publish" in command else "me/eyes")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert run.stderr.endswith(f"{status}: Storage limit reached. Please upgrade your plan.\n")

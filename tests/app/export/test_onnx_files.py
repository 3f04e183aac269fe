import numpy as np
import onnxruntime
import pytest

import saliency_core
from saliency_app.export.onnx_files import DENSITY_FILE, export_model
from saliency_core import SaliencyError, metrics
from saliency_core.base.images import read_image, resize_array
from saliency_core.models import storage
from tests.support.readout_models import PHOTO, assert_agrees_with_torch, get_traced_readout
from tests.support.tiny_models import STUDENT, use_tiny_backbone, write_model


@pytest.fixture
def readout(tmp_path_factory):
    with use_tiny_backbone(tmp_path_factory.mktemp("hub")):
        yield get_traced_readout(tmp_path_factory.getbasetemp())


def test_exported_readout_is_standalone(readout, tmp_path, monkeypatch):
    directory = export_model(readout, tmp_path / "copy").parent
    (directory / storage.WEIGHTS_FILE).unlink()
    with monkeypatch.context() as patch:
        patch.setattr("saliency_core.models.pretrained_weights.fetch_pretrained_weights", None)
        model = saliency_core.load(directory)
    assert_agrees_with_torch(readout, model, tolerance=0.01)


def test_in_place_export_preserves_third_party_graph(tmp_path):
    directory = write_model(tmp_path / "model", STUDENT)
    (directory / storage.ONNX_FILE).write_bytes(b"quantised by hand")
    with pytest.raises(SaliencyError, match="not an unchanged result"):
        export_model(directory)
    assert (directory / storage.ONNX_FILE).read_bytes() == b"quantised by hand"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("fast", {}),
        (
            "fast",
            {"scales": [1, 0.5], "viewing": {"centre_height": 0.6, "centre_x": 3, "blur": 0.05}},
        ),
        ("paper", {}),
    ],
)
def test_density_graph_matches_prediction(tmp_path, name, changes):
    source = storage.BUNDLED_MODELS_DIRECTORY / name
    config = storage.read_config(source).replaced(**changes)
    storage.write_model_directory(tmp_path, config, storage.read_model_files(source))
    model, pixels = saliency_core.load(tmp_path), read_image(PHOTO)
    session = onnxruntime.InferenceSession(export_model(tmp_path).with_name(DENSITY_FILE))
    images = [resize_array(pixels, (2001, 1203)), pixels[:60], pixels[:30, :20]]
    for image in images[: 1 if name == "paper" else None]:
        ((density,),) = session.run(["density"], {"pixels": image[None]})
        expected = model.predict(image).density
        assert density.sum(dtype=float) == pytest.approx(1, abs=1e-5)
        assert np.abs(density - expected).sum() < 0.04
        assert metrics.cc(density, expected) > 0.998


@pytest.mark.parametrize("content", [b"", b"no graph"])
def test_invalid_graph_raises(tmp_path, fast, content):
    storage.write_model_directory(tmp_path, fast.config, {storage.ONNX_FILE: content})
    with pytest.raises(SaliencyError, match="Invalid or unsupported ONNX file"):
        export_model(tmp_path, tmp_path / "copy")


def test_export_command_writes_standalone_graph(saliency, fast, tmp_path):
    assert saliency("export", "fast", "-o", "copy").returncode == 0
    (tmp_path / "copy/model.safetensors").unlink()
    copy = saliency_core.load(tmp_path / "copy")
    assert metrics.cc(copy.predict(PHOTO).density, fast.predict(PHOTO).density) > 0.9999
    assert b"site-packages" not in (tmp_path / "copy/model.onnx").read_bytes()

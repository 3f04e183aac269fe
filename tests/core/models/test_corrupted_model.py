import pytest
from hypothesis import given

import saliency_core
from tests.support.corruption import CORRUPTIONS, copy_stored_files, read_corrupted


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return copy_stored_files(tmp_path_factory.mktemp("files") / "stored")


@pytest.mark.parametrize(
    ("name", "device"), [("config.json", None), ("model.onnx", None), ("model.safetensors", "cpu")]
)
@given(corruption=CORRUPTIONS)
def test_corrupted_model_predicts_or_is_rejected(directory, name, device, corruption):
    model, image_path = directory / "run/model", directory / "data/study/images/000.png"
    prediction = read_corrupted(
        model / name,
        corruption,
        lambda: saliency_core.load(model, device=device).predict(image_path),
    )
    assert prediction is None or prediction.density.sum() == pytest.approx(1, abs=1e-4)

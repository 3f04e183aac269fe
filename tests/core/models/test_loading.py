import json
import os
import shutil

import numpy as np
import pytest

import saliency_core
from saliency_core import SaliencyError
from saliency_core.models import storage
from saliency_core.models.loading import create_model
from tests.support.helpers import run_python
from tests.support.paths import EXAMPLES

PORTRAIT = EXAMPLES / "astronaut.jpg"


def test_fast_model_imports_no_large_packages():
    run = run_python(
        "-c",
        "import sys, saliency_core, saliency_app.cli;"
        f"saliency_core.load().predict({str(PORTRAIT)!r}).density;"
        "print({'torch', 'gradio', 'pandas', 'scipy', 'huggingface_hub'} & set(sys.modules))",
    )
    assert run.stdout.strip() == "set()", run.stderr


def test_offline_download_error_suggests_fast_model(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    run = run_python(
        "-m", "saliency_app", "predict", PORTRAIT, "-o", tmp_path, "-m", "accurate", env=offline
    )
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "Could not download timm/vit_small" in run.stderr
    assert "'fast' model works offline" in run.stderr


def test_scales_are_averaged(fast):
    def fill_with_input_width(pixels):
        return np.full(np.floor_divide(pixels.shape[:2], 8), float(pixels.shape[1]))

    config = fast.config.replaced(scales=[1, 4], preprocessing={"width": 384, "height": 288})
    model = create_model("two scales", config, fill_with_input_width)
    np.testing.assert_allclose(
        model.predict_raw(np.zeros((30, 40, 3), np.uint8)), np.full((36, 48), (384 + 768) / 2)
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", json.dumps({"format": 2}), "newer release"),
        ("config.json", "{", "config.json: Expecting"),
        ("model.onnx", "junk", "Invalid ONNX"),
        ("model.safetensors", "junk", "model.safetensors: Invalid"),
    ],
)
def test_invalid_model_file_raises(tmp_path, name, content, message):
    directory = shutil.copytree(storage.BUNDLED_MODELS_DIRECTORY / "fast", tmp_path / "model")
    (directory / name).write_text(content)
    for device in [None] if name == "model.onnx" else [None, "cpu"]:
        with pytest.raises(SaliencyError, match=message):
            saliency_core.load(directory, device=device)


def test_unknown_model_error_lists_builtin_names():
    with pytest.raises(SaliencyError, match=r"Unknown model 'fsat'.*fast.*gbvs"):
        saliency_core.load("fsat")

"""Models given by name, functions, and MATLAB maps as sources of an evaluation."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from scipy.special import expit

import saliency_core
from saliency_core import SaliencyError
from saliency_core.base.images import read_map
from saliency_core.data import open_dataset
from saliency_core.evaluation import MapFolder, evaluate, evaluate_all
from tests.support.map_directories import write_ground_truth_maps


def predict_redness(image):
    return image[::2, ::2, 0] / 255


def test_name_and_function_score_as_the_model_does(study):
    model = saliency_core.load("centre")
    sources = [model, "centre", lambda image: model.predict(image).grid[None, None]]
    expected, *others = evaluate_all(open_dataset(study), sources, own_maps=True, scanpaths=True)
    for result in others:
        assert result.mean == pytest.approx(expected.mean, abs=1e-3)


def test_functions_share_no_pixels_maps_or_saved_results(study, tmp_path):
    def erase_image(image):
        image[:] = 0
        return np.ones((48, 64))

    dataset = open_dataset(study)
    sources = [lambda image: erase_image(image), lambda image: predict_redness(image)]
    uniform, redness = evaluate_all(dataset, sources, own_maps=True, resume_in=tmp_path)
    assert uniform.mean["nss"] == 0
    assert redness.mean["nss"] == evaluate(dataset, predict_redness, names=["nss"]).mean["nss"]
    assert [r.save(tmp_path).stem for r in (uniform, redness)] == ["function", "function-2"]
    with pytest.raises(SaliencyError, match="overwrite"):
        redness.save(tmp_path, "function")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda image: None, "returned NoneType"),
        (lambda image: image, "must be a 2-D array"),
        (lambda image: np.full((4, 4), np.nan), "NaN"),
        (lambda image: np.full((4, 4), -2.8), "return its exponential"),
        (np.ones((4, 4)).tolist(), "Expected a model"),
        ("no-such-model", "no-such-model"),
    ],
)
def test_invalid_source_is_rejected(study, source, message):
    with pytest.raises(SaliencyError, match=message):
        evaluate(open_dataset(study), source)


def test_human_ceiling_needs_two_viewers(study):
    subject = str(open_dataset(study)[0].fixations.subjects[0])
    with pytest.raises(SaliencyError, match="at least two viewers"):
        evaluate(open_dataset(study, viewers=subject), "human", names=["nss"])


def test_matlab_maps_score_as_numpy_maps(study, tmp_path):
    maps, dataset = write_ground_truth_maps(study, tmp_path / "maps"), open_dataset(study)
    expected = evaluate(dataset, MapFolder(maps), names=["nss", "cc"]).mean
    for path in list(maps.glob("*.npy")):
        savemat(path.with_suffix(".mat"), {"salMap": np.load(path), "sigma": 4, "name": "mine"})
        path.unlink()
    assert evaluate(dataset, MapFolder(maps), names=["nss", "cc"]).mean == pytest.approx(expected)


def test_ambiguous_or_unreadable_matlab_file_is_rejected(tmp_path):
    savemat(path := tmp_path / "a.mat", {"first": np.eye(3), "second": np.eye(3)})
    with pytest.raises(SaliencyError, match=r"found 2 .*first, second"):
        read_map(path)
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    with pytest.raises(SaliencyError, match="-v7"):
        read_map(path)
    path.write_text("not a matrix")
    with pytest.raises(SaliencyError, match="Not a readable MATLAB file"):
        read_map(path)


def test_documented_pytorch_wrapper_is_scored(study):
    torch = pytest.importorskip("torch")
    page = (Path(__file__).parents[3] / "docs/evaluating.md").read_text("utf-8")
    code = next(block for block in page.split("```python") if "def my_model" in block)
    module, dataset = torch.nn.Conv2d(3, 1, 1), open_dataset(study)
    module.load_state_dict({"weight": torch.eye(3)[0].view(1, 3, 1, 1), "bias": torch.zeros(1)})
    namespace = {"module": module, "dataset": dataset, "evaluate": evaluate}
    exec(code.partition("```")[0], namespace)
    expected = evaluate(dataset, lambda image: expit(image[..., 0] / 255), names=["nss"])
    assert namespace["result"].mean["nss"] == pytest.approx(expected.mean["nss"], abs=1e-3)

"""Directories of maps: mis-saved maps are diagnosed, and valid encodings score the same."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from saliency_core import SaliencyError
from saliency_core.base.images import resize_array
from saliency_core.data import open_dataset
from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation import MapFolder, evaluate


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return open_dataset(write_simulated_study(tmp_path_factory.mktemp("study"), 6))


@pytest.fixture
def score_maps(dataset, tmp_path):
    """Return a function that saves the transformed ground truth as maps and evaluates them."""

    def evaluate_maps(transform=np.asarray, suffix=".npy", shift=0, **options):
        directory = tmp_path / str(len(list(tmp_path.iterdir())))
        directory.mkdir()
        for index, sample in enumerate(dataset):
            truth = dataset[index - shift].density() + 0.01
            values, path = transform(truth / truth.sum()), directory / f"{sample.name}{suffix}"
            np.save(path, values) if suffix.endswith(".npy") else Image.fromarray(values).save(path)
        return evaluate(dataset, MapFolder(directory, **options), names=["nss", "kl"])

    return evaluate_maps


def to_uint8(values):
    return np.rint(values / values.max() * 255).astype(np.uint8)


def add_noise(values):
    return values + np.random.default_rng(0).uniform(0, 0.03 * values.max(), values.shape)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (np.transpose, "transposed"),
        (lambda v: resize_array(v, (50, 50)).T, "transposed"),
        (np.rot90, "rotated 90 degrees anticlockwise"),
        (np.flipud, "upside down"),
        (np.fliplr, "mirrored"),
        (lambda v: v.max() - v, "inverted"),
        (lambda v: np.pad(v, [(16, 16), (0, 0)]), "padded on both sides"),
        (lambda v: add_noise(np.pad(v, [(16, 16), (0, 0)])), "padded on both sides"),
        (lambda v: np.pad(v, [(0, 8), (0, 0)]), "padded at the bottom or right"),
        (lambda v: np.pad(v, [(0, 0), (0, 32)]), "padded at the bottom or right"),
        (lambda v: np.pad(v, [(8, 8), (12, 12)], constant_values=v.max()), "framed"),
        (lambda v: np.pad(v, [(8, 8), (12, 12)]), "framed"),
        (lambda v: np.pad(v, [(0, 16), (0, 24)]), "padded"),
        (lambda v: resize_array(np.pad(v, [(16, 16), (0, 0)]), (96, 64)), "padded"),
        (lambda v: np.log(v) + 9, "need `log=True`"),
        (lambda v: np.log(v) + 30, "need `log=True`"),
        (np.log, "pass `log=True`"),
        (lambda v: np.log(v / v.max()), "pass `log=True`"),
        (lambda v: np.log(v * v.size), "pass `log=True`"),
    ],
)
def test_mis_saved_arrays_are_diagnosed(score_maps, transform, message):
    with pytest.raises(SaliencyError, match=message):
        score_maps(transform)


@pytest.mark.parametrize(
    ("transform", "suffix", "message"),
    [
        (np.asarray, ".npy", "omit `log=True`"),
        (np.asarray, ".log.npy", "linear map"),
        (to_uint8, ".png", "omit `log=True`"),
        (np.log2, ".npy", "base 2"),
        (np.log10, ".npy", "base 10"),
    ],
)
def test_log_option_rejects_maps_that_are_not_natural_log_densities(
    score_maps, transform, suffix, message
):
    with pytest.raises(SaliencyError, match=message):
        score_maps(transform, suffix, log=True)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda v: cv2.applyColorMap(v, cv2.COLORMAP_JET) * (v[..., None] > 128), "colour"),
        (lambda v: np.dstack([v, v * 0, v * 0]), "colour"),
        (lambda v: np.dstack([v * 0] * 3 + [v]), "alpha"),
        (lambda v: np.dstack([v * 0 + 255, v]), "alpha"),
    ],
)
def test_non_greyscale_images_are_rejected(score_maps, transform, message):
    with pytest.raises(SaliencyError, match=message):
        score_maps(lambda values: transform(to_uint8(values)), ".png")


def test_log_density_may_be_unnormalised(score_maps):
    for constant in (9, 30):
        logits = score_maps(lambda v, constant=constant: np.log(v) + constant, log=True)
        assert logits.mean == pytest.approx(score_maps().mean, abs=1e-5)


def test_low_contrast_maps_are_not_classified_as_log_densities(score_maps):
    def flatten_contrast(values):
        return np.log(values / values.min())

    assert score_maps(flatten_contrast).provenance.notes == ()
    (note,) = score_maps(lambda values: to_uint8(flatten_contrast(values)), ".png").provenance.notes
    assert "far flatter than the gaze" in note


def test_misnamed_maps_are_rejected(score_maps):
    with pytest.raises(SaliencyError, match="named after the wrong images"):
        score_maps(shift=1)


def test_any_map_size_is_accepted_and_another_aspect_ratio_is_noted(score_maps):
    exact = score_maps()
    assert (
        exact.provenance.notes
        == score_maps(lambda v: resize_array(v, (50, 33))).provenance.notes
        == ()
    )
    for size in ((224, 224), (128, 192)):
        stretched = score_maps(lambda v, size=size: resize_array(v, size))
        assert stretched.mean == pytest.approx(exact.mean, abs=0.1)
        assert "stretched" in stretched.provenance.notes[0]


def test_as_given_skips_validation_and_adds_a_note(score_maps):
    result = score_maps(np.flipud, as_given=True)
    assert result.mean["nss"] < 2
    assert "as given" in result.provenance.notes[0]


def test_unmatched_maps_are_reported(score_maps, dataset, tmp_path):
    score_maps()
    np.save(tmp_path / "0/spare.npy", np.ones((4, 4)))
    notes = evaluate(dataset, MapFolder(tmp_path / "0")).provenance.notes
    assert notes == ("1 maps match no scored image: spare.npy",)
    with pytest.raises(SaliencyError, match="match no image: 000_pred"):
        score_maps(suffix="_pred.npy")


@pytest.mark.parametrize("flag", [[], ["--log-density"]])
@pytest.mark.parametrize("outputs", ["log-density", "map,overlay,density,log-density"])
def test_predicted_log_densities_score_the_same_as_the_model(saliency, study, outputs, flag):
    saliency("predict", study / "images", "-o", "out", "--outputs", outputs)
    run = saliency("evaluate", study, "-m", "fast", "--predictions", "out", "--json", *flag)
    model, maps = json.loads(run.stdout)["results"]
    assert maps["mean"] == pytest.approx(model["mean"], abs=1e-4)
    assert (maps["notes"], maps["log_density"]) == ([], bool(flag) or outputs == "log-density")


def test_stale_maps_from_an_earlier_run_are_rejected(saliency, study):
    predict = "predict", study / "images", "-o", "maps"
    evaluate = "evaluate", study, "--predictions", "maps", "--metrics", "nss"
    assert saliency(*predict, "--outputs", "map,density,log-density").returncode == 0
    assert saliency(*evaluate).returncode == 0
    assert saliency(*predict, "--model", "centre").returncode == 0
    run = saliency(*evaluate)
    assert run.returncode == 1
    assert "hold different maps of one image" in run.stderr

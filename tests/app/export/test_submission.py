import json
import zipfile

import numpy as np
import pytest

from tests.support.media import make_disc_image, save_disc


@pytest.mark.parametrize(
    ("directory", "names", "example"),
    [
        ("BenchmarkIMAGES", ["i1", "i2"], "SM/i1_SM"),
        ("testSet/Stimuli", ["Art/002", "Indoor/002"], "Art/Output/002_SaliencyMap"),
    ],
    ids=["MIT300", "CAT2000"],
)
def test_submission_contains_the_log_densities(saliency, tmp_path, fast, directory, names, example):
    paths = [save_disc(tmp_path / "set" / directory / f"{name}.jpg") for name in [*names, example]]
    summary = json.loads(saliency("evaluate", "set", "--model", "fast", "--json").stdout)
    with zipfile.ZipFile(summary["submission"]) as archive:
        assert archive.namelist() == [f"{name}.npy" for name in names]
        log_density = np.load(archive.open(f"{names[0]}.npy"))
    np.testing.assert_allclose(np.exp(log_density), fast.predict(paths[0]).density, rtol=6e-4)


def test_log_density_maps_are_submitted_unchanged(saliency, tmp_path, fast):
    density = fast.predict(save_disc(tmp_path / "set/BenchmarkIMAGES/i1.jpg")).density
    assert "not a model" in saliency("evaluate", "set", "-m", "fast", "--log-density").stderr
    (tmp_path / "maps").mkdir()
    np.save(tmp_path / "maps/i1.npy", np.log(density))
    run = saliency("evaluate", "set", "--predictions", "maps", "--log-density", "--json")
    log_density = np.load(json.loads(run.stdout)["submission"])["i1"]
    np.testing.assert_allclose(np.exp(log_density), density, rtol=6e-4)


def test_submission_of_maps_with_zeros_is_finite(saliency, tmp_path):
    save_disc(tmp_path / "set/BenchmarkIMAGES/i1.jpg")
    (tmp_path / "maps").mkdir()
    make_disc_image((80, 70)).getchannel("R").point(lambda v: v - 120).save(
        tmp_path / "maps/i1.png"
    )
    summary = json.loads(saliency("evaluate", "set", "--predictions", "maps", "--json").stdout)
    log_density = np.load(summary["submission"])["i1"]
    assert np.isfinite(log_density).all()
    assert np.exp(log_density[50:90, 60:100]).sum() == pytest.approx(1, abs=1e-3)

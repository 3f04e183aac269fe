import json
import re

import numpy as np
import pytest
from PIL import Image

import saliency_core
from saliency_core import metrics
from saliency_core.data import open_dataset
from saliency_core.evaluation import Result
from saliency_core.evaluation.scanpaths import score_scanpaths
from tests.support.map_directories import write_ground_truth_maps
from tests.support.media import save_disc


def test_evaluate_prints_and_saves_every_metric(saliency, study, tmp_path):
    summary = json.loads(saliency("evaluate", study, "--model", "fast", "--json").stdout)
    assert list(summary["mean"]) == list(metrics.METRICS)
    assert all(low < summary["mean"][m] < high for m, (low, high) in summary["interval"].items())
    saved = Result.load(tmp_path / "results/scores/study/fast.csv")
    assert saved.mean == pytest.approx(summary["mean"], rel=1e-5)
    assert saved.images[7] == "007"
    assert (saved.provenance.convention, saved.provenance.weights_hash) == (
        "mit",
        saliency_core.load().compute_weights_hash(),
    )
    assert f"{summary['mean']['nss']:.4f}" in saliency("evaluate", study, "--model", "fast").stdout


def test_missing_and_invalid_maps_are_named_in_the_error(saliency, study, tmp_path):
    maps = write_ground_truth_maps(study, tmp_path / "maps")
    np.save(maps / "004.npy", np.full((4, 4), np.nan))
    assert (
        "Image 004: The prediction has NaN"
        in saliency("evaluate", study, "--predictions", maps).stderr
    )
    for name in ("002", "009"):
        (maps / f"{name}.npy").unlink()
    run = saliency("evaluate", study, "--predictions", maps)
    assert run.returncode == 1
    assert "no map for 2 of 12 images: 002, 009" in run.stderr


def test_corrupt_fixation_maps_are_skipped_and_reported(saliency, tmp_path):
    fixation_map = np.zeros((240, 320), np.uint8)
    fixation_map[70, 80] = 255
    (directory := tmp_path / "set/ALLFIXATIONMAPS").mkdir(parents=True)
    for name in "abc":
        save_disc(tmp_path / f"set/ALLSTIMULI/{name}.jpeg")
        for part in ("fixPts", "fixMap"):
            Image.fromarray(fixation_map).save(directory / f"{name}_{part}.jpg")
    command = "evaluate", "set", "-m", "centre", "--sigma", 35, "--metrics", "nss,cc", "--json"
    complete = json.loads(saliency(*command).stdout)
    truncated = (directory / "a_fixPts.jpg").read_bytes()[:900]
    (directory / "a_fixPts.jpg").write_bytes(truncated)
    partial = json.loads(saliency(*command).stdout)
    assert (partial["mean"], partial["count"]) == (
        pytest.approx(complete["mean"]),
        {"nss": 2, "cc": 2},
    )
    assert partial["ground_truth_hash"] != complete["ground_truth_hash"]
    assert any("a_fixPts.jpg: Damaged" in note for note in partial["notes"])
    (directory / "b_fixPts.jpg").write_bytes(truncated)
    assert re.match("Error: .*a_fixPts.jpg: Damaged", saliency(*command).stderr)
    (directory / "c_fixPts.jpg").unlink()
    assert "c_fixPts.jpg is missing" in saliency(*command).stderr


def test_scanpaths_option_adds_next_fixation_scores(saliency, study, fast):
    run = saliency("evaluate", study, "-m", "fast", "--metrics", "nss", "--scanpaths", "--json")
    scores = [score_scanpaths(s, fast.predict(s.image_path)) for s in open_dataset(study)]
    means = json.loads(run.stdout)["mean"]
    assert list(means) == ["nss", "next_bits", "next_gain"]
    assert means["next_gain"] == pytest.approx(np.mean([s["next_gain"] for s in scores]), abs=1e-4)
    assert "over all 180 fixations" in run.stderr

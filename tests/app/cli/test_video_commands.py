"""`saliency predict` and `saliency evaluate` on videos."""

import csv

import numpy as np
import pytest

from saliency_core import evaluation
from saliency_core.base.video import VideoSource
from tests.support.clips import (
    HEIGHT,
    WIDTH,
    get_ball_and_seed,
    measure_pitch,
    read_audio,
    write_two_shots,
    write_video_study,
)

REGIONS = """name,x,y,width,height,start,end
left,0,0,160,180,,
<b>ball</b>,30,0,60,180,0.5,1
<b>ball</b>,220,0,60,180,1,0:01.5
late,0,0,10,10,1:00,
"""


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_video_study(tmp_path_factory.mktemp("video") / "clips")


def test_predict_writes_every_video_output(saliency, tmp_path, predicted):
    write_two_shots(tmp_path / "ad.mp4")
    (tmp_path / "r.csv").write_text(REGIONS)
    options = "--outputs", "density,report", "--regions", "r.csv", "--crop", "9:16,1:1"
    run = saliency("predict", "ad.mp4", "-o", "out", *options)
    assert run.returncode == 0, run.stderr
    assert "Region 'late' is on no frame" in run.stderr
    assert len(predicted) == 20

    density = np.load(tmp_path / "out/ad.npy")
    assert (len(density), density.dtype) == (20, np.float32)
    assert density.shape[2] / density.shape[1] == pytest.approx(WIDTH / HEIGHT, rel=0.02)
    assert density.sum(axis=(1, 2)) == pytest.approx(1, abs=1e-4)
    for index, frame in enumerate(density):
        y, x = np.unravel_index(frame.argmax(), frame.shape) * np.array(HEIGHT / len(frame))
        assert (x, y) == pytest.approx(get_ball_and_seed(index / 10)[0], abs=20)

    with (tmp_path / "out/ad.regions.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["seconds"] for row in rows if row["cut"] == "1"] == ["1.000"]
    assert [int(row["frame"]) for row in rows if row["attention: <b>ball</b>"]] == [*range(5, 15)]
    left = density[..., : density.shape[2] // 2].sum(axis=(1, 2))
    assert [float(row["attention: left"]) for row in rows] == pytest.approx(left, abs=0.01)

    report = (tmp_path / "out/ad.report.html").read_text()
    assert "&lt;b&gt;ball" in report and "<b>ball" not in report
    assert report.count('class="cut" d="M50.0 ') == 3

    for name, size in (("9x16", (100, 180)), ("1x1", (180, 180))):
        crop = VideoSource(path := tmp_path / f"out/ad.crop-{name}.mp4")
        assert (crop.size, crop.frame_count) == (size, 20)
        for _, pixels in crop.iter_frames():
            assert (pixels[..., 0] > pixels[..., 2].astype(int) + 50).sum() > 500  # The whole ball.
        assert len(read_audio(path)) == pytest.approx(96000, abs=3000)
        assert measure_pitch(read_audio(path)) == pytest.approx(440, abs=2)


def test_region_outside_frame_is_rejected_before_predicting(saliency, tmp_path, clips, predicted):
    (tmp_path / "r.csv").write_text("name,x,y,width,height\nlogo,900,0,50,50\n")
    run = saliency("predict", clips / "videos/first.mp4", "-o", "out", "--regions", "r.csv")
    assert (run.returncode, predicted, list(tmp_path.glob("out/*"))) == (1, [], [])
    assert "'logo' lies outside the 320 x 180" in run.stderr


def test_model_and_its_saved_densities_score_equally(saliency, tmp_path, clips):
    assert (
        saliency("predict", clips / "videos", "-o", "maps", "--outputs", "density").returncode == 0
    )
    run = saliency(
        "evaluate", clips, "-m", "fast", "-m", "human", "--predictions", "maps", "-o", "results"
    )
    assert run.returncode == 0, run.stderr
    results = {p.stem: evaluation.Result.load(p) for p in tmp_path.glob("results/scores/*/*.csv")}
    assert results["fast"].mean == pytest.approx(results["maps"].mean, rel=1e-3)
    assert results["human"].mean["nss"] > 5
    assert results["fast"].mean["nss"] > 3


@pytest.mark.parametrize(
    "to_ms",
    [lambda s: s, lambda s: round(1e6 * s), lambda s: round(1000 * s) + 1_700_000],
    ids=["seconds", "microseconds", "the tracker's clock"],
)
def test_fixation_times_outside_video_are_rejected(saliency, tmp_path, to_ms):
    run = saliency("evaluate", write_video_study(tmp_path / "s", ["a"], to_ms), "-m", "centre")
    assert run.returncode == 1
    assert "milliseconds, from the start of the video" in " ".join(run.stderr.split())

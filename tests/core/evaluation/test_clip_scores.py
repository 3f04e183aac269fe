"""Scoring video clips frame by frame."""

import csv
import shutil
from collections import defaultdict

import numpy as np
import pytest

from saliency_core import SaliencyError, evaluation
from saliency_core.base.video import VideoSource
from saliency_core.data import open_dataset
from saliency_core.evaluation.clips import get_scored_frames
from tests.support.clips import (
    HEIGHT,
    WIDTH,
    write_two_shots,
    write_video_study,
)


def test_clip_score_is_mean_over_frames(tmp_path):
    clips = write_video_study(tmp_path / "clips")
    maps = np.random.default_rng(0).random((20, HEIGHT, WIDTH), np.float32)
    with (clips / "fixations.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["video"] == "first"]
    standardised = [(frame - frame.mean()) / frame.std() for frame in maps]
    values = defaultdict(dict)  # By frame and pixel: a pixel that is fixated twice counts once.
    for row in rows:
        frame, pixel = int(row["start_ms"]) // 100, (int(row["y"]), int(row["x"]))
        values[frame][pixel] = standardised[frame][pixel]
    expected = np.mean([np.mean([*frame_values.values()]) for frame_values in values.values()])
    for name in ("first", "second"):
        np.save(tmp_path / f"{name}.npy", maps)
    dataset, directory = open_dataset(clips), evaluation.MapFolder(tmp_path)
    result = evaluation.evaluate(dataset, directory, names=["nss"])
    assert result.images == ["first", "second"]
    assert result.scores["nss"][0] == pytest.approx(expected, abs=1e-3)
    for invalid_maps, message in (
        (maps[:19], "20 frames x height"),
        (np.log(maps / 1e5), "log density"),
    ):
        np.save(tmp_path / "first.npy", invalid_maps)
        with pytest.raises(SaliencyError, match=message):
            evaluation.evaluate(dataset, directory, names=["nss"])


def test_replaced_clip_is_scored_on_new_frames(tmp_path):
    (clip,) = open_dataset(write_video_study(tmp_path, ["first"]))
    assert len(get_scored_frames(clip)) == 20
    write_two_shots(clip.image_path, rate=15)
    assert len(get_scored_frames(clip)) == 30


def test_fixations_without_times_are_rejected(tmp_path):
    clips = write_video_study(tmp_path / "clips")
    study = shutil.copytree(clips, tmp_path / "study")
    (study / "fixations.csv").write_text("video,subject,x,y\nfirst,1,60,50\nsecond,1,60,50\n")
    with pytest.raises(SaliencyError, match="start_ms and duration_ms"):
        open_dataset(study)


def test_function_is_scored_on_each_frame(tmp_path):
    dataset = open_dataset(write_video_study(tmp_path / "clips", ["first"]))
    frames = VideoSource(dataset[0].image_path).iter_frames()
    np.save(tmp_path / "first.npy", [pixels[..., 0] for _, pixels in frames])
    sources = [lambda image: image[..., 0], evaluation.MapFolder(tmp_path)]
    result, expected = evaluation.evaluate_all(dataset, sources, names=["nss"])
    assert result.mean == pytest.approx(expected.mean)

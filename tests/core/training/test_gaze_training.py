import numpy as np
import pytest
from PIL import Image

from saliency_core import gaze
from saliency_core.data import Sample
from saliency_core.gaze.weights import read_weights
from saliency_core.postprocessing.geometry import Region
from saliency_core.training.gaze.recordings import GazeRecording, select_validation_half
from saliency_core.training.gaze.timing import fit_timing
from tests.support.gaze_predictions import make_peaked_prediction


def test_fitted_and_scored_validation_halves_are_disjoint(tmp_path):
    (tmp_path / "images").mkdir()
    splits = ["train", "val", "val", "test", "val", "val"]
    for index in range(len(splits)):
        Image.new("RGB", (8, 8)).save(tmp_path / f"images/{index}.png")
    rows = "".join(f"{index},{split},8,8\n" for index, split in enumerate(splits))
    (tmp_path / "images.csv").write_text("image,split,width,height\n" + rows)
    halves = [select_validation_half(tmp_path, half) for half in ("fit", "score")]
    assert [[sample.name for sample in half] for half in halves] == [["1", "4"], ["2", "5"]]


def test_timing_fit_separates_fixation_rates_of_designs_and_photographs(tmp_path):
    rng = np.random.default_rng(0)

    def make_recording(study, peak, radius, fixation_count):
        prediction = make_peaked_prediction(peak, radius=radius)
        paths = list(rng.normal(peak, radius, (40, fixation_count, 2)))
        starts = [np.sort(rng.uniform(0.3, 5, fixation_count)) for _ in paths]
        return GazeRecording(study, Sample("a", tmp_path, "val"), prediction, paths, starts)

    recordings = [
        make_recording("ueyes", (250, 200), 80, 5),
        make_recording("crowd", (400, 300), 40, 20),
    ]
    weights = fit_timing(recordings * 4)
    for recording, box in zip(recordings, [(250, 200, 90, 90), (400, 300, 45, 45)], strict=True):
        (timing,) = gaze.sightings(recording.prediction, [Region("", *box)], weights)
        observed = (recording.get_first_fixation_times([box]) < 5).mean()
        assert timing.seen[5] == pytest.approx(observed, abs=0.15)


def test_training_learns_rightward_saccades_and_returns_all_weights(tmp_path):
    from saliency_core.training.gaze.network import fit_network

    rng = np.random.default_rng(0)

    def make_rightward_recording(split):
        steps = np.stack([np.linspace(60, 740, 8), np.full(8, 300)], axis=1)
        paths = [steps + rng.normal(0, 12, (8, 2)) for _ in range(5)]
        starts = [np.sort(rng.uniform(0.3, 5, 8)) for _ in paths]
        return GazeRecording(
            "crowd", Sample("a", tmp_path, split), make_peaked_prediction(), paths, starts
        )

    recordings = [make_rightward_recording("train"), make_rightward_recording("val")]
    weights = fit_timing(recordings) | fit_network(recordings, epochs=200)
    shapes = [
        {name: array.shape for name, array in model_weights.items()}
        for model_weights in (weights, read_weights())
    ]
    assert shapes[0] == shapes[1]
    (density,) = gaze.paths.predict_next_fixations(
        make_peaked_prediction(), [[(60, 300), (157, 300), (254, 300)]], weights
    )
    assert density[30:42, 36:48].sum() > 0.5  # Around (351, 300).

import numpy as np
import pytest
from PIL import Image

from saliency_core import Prediction, gaze
from saliency_core.base.files import csv_text
from saliency_core.data import Fixations, Sample, open_dataset
from saliency_core.evaluation.scanpaths import score_scanpaths
from tests.support.gaze_predictions import LEFT, RIGHT, make_peaked_prediction


def test_scanpath_rows_open_as_dataset_with_positive_gain(tmp_path):
    prediction = make_peaked_prediction(LEFT, RIGHT)
    rows = gaze.scanpath_rows(gaze.scanpaths(prediction, viewers=4), "two")
    (tmp_path / "images").mkdir()
    Image.fromarray(prediction.image).save(tmp_path / "images/two.png")
    (tmp_path / "fixations.csv").write_text(csv_text(rows))
    scores = score_scanpaths(open_dataset(tmp_path)[0], prediction)
    assert scores["next_count"] == len(rows) and scores["next_gain"] > 0.3


def test_scores_match_upsampled_densities(tmp_path):
    prediction, xy = (
        make_peaked_prediction(LEFT, RIGHT),
        np.array([(430, 610), (1190, 570), (20, 1100)]),
    )
    frame = (1600, 1200)  # Twice the size of the stored image.

    def compute_bits(grid, x, y):
        return np.log2(Prediction(None, grid).compute_density(frame)[y, x] * 1600 * 1200)

    grids = [gaze.next_fixation(prediction, (xy[:count] + 0.5) / 2) for count in range(3)]
    conditional_bits = np.mean(
        [compute_bits(grid, *point) for grid, point in zip(grids, xy, strict=True)]
    )
    static_bits = compute_bits(prediction.grid, *xy.T).mean()
    sample = Sample("a", tmp_path, None, Fixations.from_scanpaths([xy]), declared_frame=frame)
    expected = {
        "next_bits": conditional_bits,
        "next_gain": conditional_bits - static_bits,
        "next_count": 3,
    }
    assert score_scanpaths(sample, prediction) == pytest.approx(expected, abs=1e-3)
    unordered = Sample("a", tmp_path, None, Fixations(xy), declared_frame=frame)
    assert score_scanpaths(unordered, prediction) == {}


@pytest.mark.parametrize("name", ["osie", "fiwi"])
def test_history_improves_likelihood_of_recorded_fixations(real_data, fast, name):
    samples = list(open_dataset(real_data / name).subset("val"))[:2]
    scores = [score_scanpaths(sample, fast.predict(sample.image_path)) for sample in samples]
    assert np.mean([score["next_gain"] for score in scores]) > 0.7

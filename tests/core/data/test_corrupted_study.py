import pytest
from hypothesis import given

import saliency_core
from saliency_core.data import open_dataset
from saliency_core.evaluation import evaluate
from tests.support.corruption import CORRUPTIONS, copy_stored_files, read_corrupted


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return copy_stored_files(tmp_path_factory.mktemp("files") / "stored")


@pytest.mark.parametrize("name", ["fixations.csv", "images.csv", "dataset.json", "images/000.png"])
@given(corruption=CORRUPTIONS)
def test_corrupted_study_is_scored_or_rejected(directory, name, corruption):
    study, centre = directory / "data/study", saliency_core.load("centre")
    result = read_corrupted(study / name, corruption, lambda: evaluate(open_dataset(study), centre))
    assert result is None or all(abs(mean) < 100 for mean in result.mean.values())

import pytest
from hypothesis import given

from saliency_core.evaluation.folder import read_results
from tests.support.corruption import CORRUPTIONS, copy_stored_files, read_corrupted


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return copy_stored_files(tmp_path_factory.mktemp("files") / "stored")


@pytest.mark.parametrize("pattern", ["study/run.csv", "study/run.json", "curves.csv", "runs.csv"])
@given(corruption=CORRUPTIONS)
def test_corrupted_result_file_is_read_or_reported(directory, pattern, corruption):
    path = next(directory.rglob(pattern))
    results = read_corrupted(path, corruption, lambda: read_results(directory))
    assert all(path.stem in message for message in results.problems)
    assert (
        len(results.problems) + len(results.scores) + len(results.curves) + len(results.ablation)
        == 3
    )
    for result in results.scores.get("study", {}).values():
        assert result.mean["nss"] == pytest.approx(1.6485, abs=1e-3)

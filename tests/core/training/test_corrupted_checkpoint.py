import pytest
from hypothesis import given

from saliency_core.training import checkpoints
from tests.support.corruption import CORRUPTIONS, copy_stored_files, read_corrupted


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return copy_stored_files(tmp_path_factory.mktemp("files") / "stored")


@given(corruption=CORRUPTIONS)
def test_corrupted_checkpoint_is_restored_or_rejected(directory, corruption):
    path = directory / "run/last.pt"
    state = read_corrupted(path, corruption, lambda: checkpoints.restore_checkpoint(path, {}, {}))
    assert state is None or state.curves

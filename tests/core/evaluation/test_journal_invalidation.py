"""An interrupted evaluation resumes only with unchanged settings and inputs."""

import numpy as np
import pytest

from saliency_core.data import open_dataset
from saliency_core.evaluation import MapFolder, evaluate
from tests.support.faults import count_journal_entries


@pytest.mark.parametrize("change", ["centre bias", "log", "sigma", "viewers", "image"])
def test_changed_settings_invalidate_journal(study, tmp_path, fast, change):
    def interrupt_at_end(steps, description, total):
        yield from steps
        raise KeyboardInterrupt

    (maps := tmp_path / "maps").mkdir()
    source = {"log": MapFolder(maps, as_given=True), "viewers": "human"}.get(change, fast)
    dataset, options = open_dataset(study), {}
    for sample in dataset:
        np.save(maps / sample.name, sample.density())
    with pytest.raises(KeyboardInterrupt):
        evaluate(dataset, source, resume_in=tmp_path, progress=interrupt_at_end)
    assert count_journal_entries(tmp_path) == len(dataset)
    if change == "centre bias":
        options = {"centre_bias": 0}
    elif change == "log":
        source = MapFolder(maps, log=True, as_given=True)
    elif change == "sigma":
        dataset = open_dataset(study, sigma=9)
    elif change == "viewers":
        dataset = open_dataset(study, subject_column="x")
    else:
        dataset[0].image_path.write_bytes(dataset[1].image_path.read_bytes())
    resumed = evaluate(dataset, source, resume_in=tmp_path, **options)
    assert resumed.mean == evaluate(dataset, source, **options).mean

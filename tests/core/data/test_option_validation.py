"""The keyword options of `open_dataset` and `evaluate`."""

import numpy as np
import pytest
from PIL import Image

from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from saliency_core.evaluation import MapFolder, evaluate
from tests.support.media import save_disc


def test_ineffective_or_unknown_option_is_rejected(study):
    for source in ("human", MapFolder(study / "images")):
        with pytest.raises(SaliencyError, match="no separate centre bias"):
            evaluate(open_dataset(study), source, centre_bias=0)
    with pytest.raises(TypeError, match="sigmma"):
        open_dataset(study, sigmma=3)
    (study / "dataset.json").write_text('{"sigma": 4, "x_colum": "X"}')
    with pytest.raises(SaliencyError, match=r"dataset\.json: x_colum: unknown key"):
        open_dataset(study)


def test_public_dataset_accepts_sigma(tmp_path):
    save_disc(tmp_path / "ALLSTIMULI/a.jpeg")
    fixation_map = np.zeros((240, 320), np.uint8)
    fixation_map[100, 100] = 255
    (tmp_path / "ALLFIXATIONMAPS").mkdir()
    for part in ("fixPts", "fixMap"):
        Image.fromarray(fixation_map).save(tmp_path / f"ALLFIXATIONMAPS/a_{part}.jpg")
    density = open_dataset(tmp_path, sigma=35)[0].density()
    assert density[100, 135] / density[100, 100] == pytest.approx(np.exp(-0.5))

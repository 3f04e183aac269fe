import numpy as np

from saliency_core.data import open_dataset
from saliency_core.training.data.cache import ArrayCache
from saliency_core.training.data.inputs import InputCache, split_into_tiles
from tests.support.media import make_disc_image
from tests.support.training import CPU


def test_changed_image_or_config_misses_cache(study, recipe, tmp_path):
    def store_input(model=recipe.model):
        (tile,) = split_into_tiles(open_dataset(study)[0])
        return InputCache(model, ArrayCache(tmp_path / "cache"), CPU).store(tile)

    first = store_input()
    assert store_input() == first
    larger = recipe.model.replaced(preprocessing=recipe.model.preprocessing.replaced(width=64))
    assert np.load(store_input(larger)).shape == (32, 64, 3)
    make_disc_image((9, 9), (96, 64)).save(study / "images/000.png")
    assert not np.array_equal(np.load(store_input()), np.load(first))

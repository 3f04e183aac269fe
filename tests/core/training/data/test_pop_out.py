import numpy as np
import pytest

from saliency_core.base.images import get_size, resize_array
from saliency_core.training.data.pop_out import compute_ground_truth_map, generate_search_array


@pytest.mark.parametrize("seed", range(6))
def test_ground_truth_map_peaks_on_colour_target(seed):
    array = generate_search_array(np.random.default_rng(seed), "colour", 30)
    colours = [tuple(array.pixels[int(y), int(x)]) for x, y, _ in array.items]
    (target,) = (
        item
        for item, colour in zip(array.items, colours, strict=True)
        if colours.count(colour) == 1
    )
    attention = resize_array(compute_ground_truth_map(array), get_size(array.pixels))
    peak = np.unravel_index(attention.argmax(), attention.shape)
    assert peak == pytest.approx((target.y, target.x), abs=12)

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from saliency_core.models.viewing import Viewing, priority_to_density
from tests.support.paths import EXAMPLES

PORTRAIT = EXAMPLES / "astronaut.jpg"


def test_zero_disables_centre_bias(fast):
    with_bias, without_bias = (fast.predict(PORTRAIT, centre_bias=bias).density for bias in (1, 0))
    ratio = with_bias / without_bias
    assert ratio[256, 256] > 1.5 * ratio[500, 10]


@given(st.lists(st.floats(-2, 1), min_size=6, max_size=6))
def test_viewing_is_the_same_in_numpy_and_torch(offsets):
    vector = Viewing().to_vector() + np.float32(offsets)
    priority = np.random.default_rng(0).normal(0, 3, (9, 12)).astype(np.float32)
    expected = priority_to_density(priority, vector, (20, 15))
    actual = priority_to_density(torch.tensor(priority), torch.tensor(vector), (20, 15), xp=torch)
    np.testing.assert_allclose(actual, expected, rtol=1e-3)
    assert expected.sum() == pytest.approx(1, abs=1e-5)

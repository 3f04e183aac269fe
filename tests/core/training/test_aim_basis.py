import numpy as np

from saliency_core.training.aim import fit_independent_components


def test_independent_components_invert_mixing_matrix():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(3, 8))
    filters = fit_independent_components(rng.laplace(size=(5000, 3)) @ mixing + 5, 3)
    recovered = abs(mixing @ filters)
    assert sorted(recovered.argmax(axis=0)) == [0, 1, 2]
    assert (recovered.max(axis=0) > 0.9 * recovered.sum(axis=0)).all()

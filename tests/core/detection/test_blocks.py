import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from saliency_core.detection.blocks import label_components


@pytest.mark.parametrize("edge_probability", [0, 0.01, 0.03, 0.5])
def test_component_labels_match_scipy(edge_probability):
    adjacency = np.random.default_rng(0).random((60, 60)) < edge_probability
    _, labels = np.unique(label_components(adjacency), return_inverse=True)
    np.testing.assert_array_equal(labels, connected_components(adjacency, directed=False)[1])

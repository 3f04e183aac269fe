"""A traced readout model, and a comparison of the two runtimes."""

import functools

import numpy as np
import pytest

import saliency_core
from saliency_core.base.images import read_image
from saliency_core.models.runtime import torch_runtime
from saliency_core.models.runtime.tracing import write_linked_graph
from tests.support.paths import EXAMPLES
from tests.support.tiny_models import READOUT, write_model

PHOTO = EXAMPLES / "coffee.jpg"


def assert_agrees_with_torch(directory, model, tolerance=1e-4):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch_runtime, "has_fast_bfloat16", lambda device: False)
        torch_model = saliency_core.load(directory, device="cpu")
    pixels = read_image(PHOTO)
    for crop in (pixels, pixels[:60], pixels[:, :20]):
        expected = torch_model.predict_raw(crop)
        np.testing.assert_allclose(
            model.predict_raw(crop), expected, atol=tolerance * np.ptp(expected)
        )


@functools.cache
def get_traced_readout(base_directory):
    """Return the directory of a tiny readout, traced once per session. Needs use_tiny_backbone."""
    return write_linked_graph(write_model(base_directory / "traced-readout", READOUT)).parent

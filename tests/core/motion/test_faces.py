import numpy as np
import pytest

from saliency_core.motion.faces import MOVEMENT, OUTLINE, FrameFaces
from tests.support.clips import (
    load_photo,
)


def test_mouth_movement_is_assigned_to_speaking_face():
    face = load_photo("astronaut", (512, 512))[20:240, 130:326]
    before = np.hstack([face, face])
    speaking = before.copy()
    speaking[128:150, 75:115] = before[124:146, 75:115]
    maps = FrameFaces(speaking, (64, 36)).compute_maps(FrameFaces(before, (64, 36)))
    assert [maps[:, half, OUTLINE].max() for half in np.s_[:32, 32:]] == pytest.approx([1, 1], 0.1)
    mouths = maps[..., MOVEMENT][..., 0]
    assert mouths[:, :32].max() > 5 * mouths[:, 32:].max()

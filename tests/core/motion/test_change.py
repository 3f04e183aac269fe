import numpy as np
import pytest

from saliency_core.motion.change import FrameChange, downsample_frame
from tests.support.clips import (
    HEIGHT,
    WIDTH,
    draw_scene,
)


def test_pan_is_attributed_to_camera_motion():
    change = FrameChange.from_frames(
        downsample_frame(draw_scene(pan=6)), downsample_frame(draw_scene())
    )
    assert change.camera_motion == pytest.approx(6 / (WIDTH * HEIGHT) ** 0.5, rel=0.05)
    assert np.percentile(change.object_motion, 90) < change.camera_motion / 10


def test_warp_grid_moves_a_finer_map_with_the_pan():
    before, after = draw_scene(), draw_scene(pan=6)
    change = FrameChange.from_frames(downsample_frame(after), downsample_frame(before))
    previous, expected = (image.mean(axis=2, dtype=np.float32) for image in (before, after))
    error = np.abs(change.warp_grid(previous) - expected)[:, 10:-10].mean()
    assert error < np.abs(previous - expected).mean() / 4

"""`VideoSource.frame_at`."""

import pytest
from PIL import Image

from saliency_core.base.video import VideoSource


def test_frame_at_returns_frame_displayed_at_that_time(tmp_path):
    images = [Image.new("RGB", (8, 8), (level,) * 3) for level in (0, 100, 200)]
    images[0].save(tmp_path / "a.gif", append_images=images[1:], duration=[50, 300, 900])
    video = VideoSource(tmp_path / "a.gif")
    assert video.duration == pytest.approx(1.25)
    levels = [video.frame_at(seconds)[0, 0, 0] for seconds in (0, 0.05, 0.34, 0.36, 99)]
    assert levels == [0, 100, 100, 200, 200]

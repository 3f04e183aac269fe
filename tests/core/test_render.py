import numpy as np
import pytest

from saliency_core import render
from tests.support.gaussian_predictions import ONE_PEAK, SIGMA


def test_contours_enclose_their_shares():
    image = render.draw_contours(ONE_PEAK).astype(int)
    for share, colour in zip(render.CONTOUR_SHARES, render.CONTOUR_COLOURS, strict=True):
        rows, columns = np.nonzero(np.abs(image - colour).max(axis=2) < 30)
        radius = np.hypot(rows - 149.5, columns - 199.5).mean()
        assert radius == pytest.approx(SIGMA * np.sqrt(-2 * np.log(1 - share)), abs=1)


def test_heatmap_and_spotlight_opacity_follows_density():
    heatmap, spotlight = (
        render.heatmap(ONE_PEAK, render.Style(opacity=1)),
        render.draw_spotlight(ONE_PEAK, render.Style(opacity=1)),
    )
    assert heatmap[0, 0].tolist() == spotlight[150, 200].tolist() == [128] * 3
    assert heatmap[150, 200] == pytest.approx(render.get_palette("turbo")[-1].astype(int), abs=6)
    assert not spotlight[0, 0].any()
    assert (render.heatmap(ONE_PEAK, render.Style(opacity=0)) == ONE_PEAK.image).all()

"""`Model.predict(steady_rows=...)`."""

import numpy as np
import pytest

from saliency_core import Model, Region, region_shares


def test_only_first_tile_and_tiles_with_regions_are_shifted():
    run_counts = []

    def predict_raw(pixels):
        run_counts[-1] += 1
        return pixels[::4, ::4, 0] / np.float32(255)

    page = np.full((1000, 160, 3), 40, np.uint8)
    page[30::100, 40:90] = page[710:740, 40:90] = 255
    region, shares = Region("a", 30, 705, 70, 40), []
    for rows in (None, [region.row_span]):
        run_counts.append(0)
        model = Model("red", predict_raw)
        prediction = model.predict(page, screen_height=100, steady=not rows, steady_rows=rows)
        shares.append(region_shares(prediction, [region])[0].attention)
    assert run_counts == [19 * 7, 3 * 7 + 16]
    assert shares[1] == pytest.approx(shares[0], rel=0.02)

"""The characteristic behaviour of each baseline. test_models.py has the shared contract."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import saliency_core
from saliency_core import metrics
from saliency_core.data import open_dataset


def sum_window(density, x, y):
    return density[y - 25 : y + 25, x - 25 : x + 25].sum()


@pytest.mark.parametrize("name", ["aim", "bms", "cas"])
def test_rare_colour_is_most_salient_and_blank_image_is_uniform(name):
    model, image = saliency_core.load(name), Image.new("RGB", (320, 240), "grey")
    assert np.ptp(model.predict(image).density) < 1e-9
    centres = [(x, y) for x in range(40, 320, 60) for y in range(30, 240, 60)]
    for centre in centres:
        ImageDraw.Draw(image).circle(centre, 12, "red" if centre == (220, 150) else "green")
    density = model.predict(image).density
    assert max(centres, key=lambda centre: sum_window(density, *centre)) == (220, 150)


def test_bms_ignores_shape_touching_border():
    pixels = np.zeros((240, 320, 3), np.uint8)
    pixels[100:140, :40] = pixels[100:140, 200:240] = 255
    density = saliency_core.load("bms").predict(pixels).density
    assert density[:, 160:].sum() > 0.99


@pytest.mark.parametrize("name", ["aim", "bms", "cas"])
def test_baseline_nss_on_osie_exceeds_threshold(real_data, name):
    model, scores = saliency_core.load(name), []
    for sample in list(open_dataset(real_data / "osie").subset("val"))[:4]:
        density = model.predict(sample.image_path).compute_density(sample.frame)
        scores.append(metrics.nss(density, sample.fixations.xy))
    assert np.mean(scores) > 0.7

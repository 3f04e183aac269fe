"""The colours and font of a line of text."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image

from devtools.text_images import compress_image, draw_line
from saliency_core.base.colours import compute_contrast_ratio
from saliency_core.detection.blocks import tighten_line
from saliency_core.detection.text_style import measure_text_style

BLACK, WHITE = (0, 0, 0), (255, 255, 255)


def measure_ratio(image, box, file_format="PNG"):
    style = measure_text_style(compress_image(image, file_format), box)
    return compute_contrast_ratio(style.colour, style.background)


@pytest.mark.parametrize(
    ("file_format", "tolerance"), [("PNG", 0.003), ("WEBP", 0.15), ("JPEG", 0.15)]
)
@pytest.mark.parametrize("size", [16, 48])
@pytest.mark.parametrize(
    ("colour", "background", "expected"),
    [((118, 118, 118), WHITE, 4.54), (WHITE, (0, 0, 255), 8.59), ((255, 0, 0), WHITE, 4)],
)
def test_flat_colours_match_reference(colour, background, expected, size, file_format, tolerance):
    ratio = measure_ratio(*draw_line(colour, background, size), file_format)
    assert ratio == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("noise", [0, 12])
def test_lightest_part_of_gradient_sets_contrast_of_white_text(noise):
    levels = np.linspace(0, 240, 480) + np.random.default_rng(0).normal(0, noise, (96, 480))
    background = Image.fromarray(levels.clip(0, 255).astype(np.uint8)).convert("RGB")
    image, box = draw_line(WHITE, background, 48)
    expected = compute_contrast_ratio(WHITE, [box[2] / 2] * 3)
    assert measure_ratio(image, box) == pytest.approx(expected, rel=0.25)


@pytest.mark.parametrize("is_bold", [False, True])
@pytest.mark.parametrize("size", [19, 24, 48])
def test_font_size_and_weight_are_recovered(size, is_bold):
    image, box = draw_line(BLACK, WHITE, size, is_bold)
    style = measure_text_style(np.asarray(image), box)
    assert (style.font_size, style.is_bold) == (pytest.approx(size, rel=0.05), is_bold)


def test_blank_box_has_no_style():
    assert measure_text_style(np.zeros((20, 50, 3), np.uint8), np.array([0, 0, 50, 20])) is None


def test_very_tall_line_is_measured_in_bounded_memory():
    image, box = draw_line((118, 118, 118), WHITE, 48)
    pixels, scale = np.asarray(image), 32
    expected = measure_text_style(pixels, box)
    large = pixels.repeat(scale, axis=0).repeat(scale, axis=1)
    tracemalloc.start()
    glyph_box = tighten_line(large, np.array([0, 0, large.shape[1], len(large)]))
    style = measure_text_style(large, glyph_box)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert glyph_box == pytest.approx(scale * np.asarray(box), abs=4 * scale)
    assert style.colour == expected.colour
    assert style.font_size == pytest.approx(scale * expected.font_size, rel=0.05)
    assert peak_bytes < 2 * large.nbytes

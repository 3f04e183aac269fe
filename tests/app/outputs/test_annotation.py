from dataclasses import replace

import numpy as np
import pytest

from saliency_app.outputs.annotation import annotate_image, annotate_shares
from saliency_app.outputs.label_text import rasterise_labels
from saliency_core import Prediction
from saliency_core.comparison import format_percent
from saliency_core.postprocessing.geometry import Region

GREY = np.full((600, 800, 3), 128, np.uint8)
UNIFORM = Prediction(GREY, np.ones((3, 4)))


@pytest.mark.parametrize("x", [40, 600])
def test_labels_overlap_neither_image_nor_other_labels(x):
    """The image area does not depend on the names, and no two labels overlap."""
    boxes = [Region("", x + 9 * n, 200, 90, 30) for n in range(6)]
    annotated = [
        annotate_image(GREY, UNIFORM, [replace(box, name=name) for box in boxes])
        for name in ("Buy", "A far longer name, at that")
    ]
    short, long = (image[:, -800:] if x < 400 else image[:, :800] for image in annotated)
    assert (short == long).all()
    assert 0 < (short != GREY).any(axis=2).mean() < 0.02
    assert (short[230, x + 5 : x + 85] != 128).all()
    text = annotated[1][:, :180] if x < 400 else annotated[1][:, -180:]
    assert np.count_nonzero(np.diff((text < 255).any(axis=(1, 2)))) == 2 * len(boxes)


def test_leader_lines_of_boxes_in_one_row_are_separate():
    boxes = [Region("", 380 + 60 * index, 200, 50, 30) for index in range(4)]
    annotated = annotate_image(GREY, UNIFORM, boxes)
    for x in (700, 790):
        assert np.count_nonzero(np.diff(annotated[:, x, 0] < 100)) == 2 * len(boxes)


def test_label_shows_share_of_attention():
    quarter = [Region("Buy", 0, 0, 400, 300)]
    expected = annotate_image(GREY, UNIFORM, quarter, [f"({format_percent(0.25)})"])
    np.testing.assert_array_equal(annotate_shares(GREY, UNIFORM, quarter), expected)
    assert expected.shape[1] > annotate_image(GREY, UNIFORM, quarter).shape[1]


@pytest.mark.parametrize("names", [("Αγορά", "Τίτλο"), ("Купить", "Логоти"), ("<b>&", "</b>")])
def test_names_of_equal_length_have_distinct_glyphs(names):
    first, second = rasterise_labels([[name] for name in names], 30)
    assert first.min() < 50 and first.tobytes() != second.tobytes()


@pytest.mark.parametrize("height", [18, 200])
def test_characters_invalid_in_xml_are_omitted(height):
    first, second = rasterise_labels([["a\0\ud800\uffff", ""], ["a", " "]], height)
    np.testing.assert_array_equal(first, second)
    assert len(first) == height

import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from saliency_core import Region
from saliency_core.base.colours import compute_contrast_ratio
from saliency_core.base.images import read_image
from saliency_core.detection.boxes import compute_areas
from saliency_core.editing.cutouts import apply_patches
from saliency_core.editing.edits import Editor
from tests.support.paths import EXAMPLES

PALE_GREEN, BLUE, RED = (200, 235, 205), (20, 60, 200), (220, 30, 30)
BUTTON = Region("button", 92, 292, 176, 66)


def draw_design(background="white", button_left=100, has_badge=True):
    image = Image.new("RGB", (800, 500), background) if isinstance(background, str) else background
    canvas = ImageDraw.Draw(image)
    canvas.rectangle((100, 150, 420, 250), BLUE)
    canvas.rounded_rectangle((button_left, 300, button_left + 159, 349), 8, PALE_GREEN)
    canvas.text((button_left + 80, 325), "Buy now", "grey", ImageFont.load_default(22), "mm")
    if has_badge:
        canvas.circle((290, 325), 12, RED)
    return np.array(image)


def propose_edits(pixels, region=BUTTON, others=()):
    editor = Editor(pixels, region, others, 800, compute_areas)
    return [(edit, apply_patches(pixels, edit.patches)) for edit in editor.propose_edits()]


def select_edits(kind, *arguments, **options):
    return [pair for pair in propose_edits(*arguments, **options) if pair[0].kind == kind]


def find_colour(pixels, colour, tolerance=12):
    return abs(pixels.astype(int) - colour).max(axis=2) <= tolerance


def test_every_kind_is_proposed_for_a_plain_design():
    kinds = {edit.kind for edit, _ in propose_edits(draw_design())}
    assert kinds == {"contrast", "move", "clear", "tone-down"}  # The badge blocks an enlargement.
    assert select_edits("enlarge", draw_design(has_badge=False))


@pytest.mark.parametrize("kind", ["move", "enlarge"])
def test_element_stays_whole_and_covers_nothing(kind):
    pixels = draw_design(has_badge=kind == "move")
    edits = select_edits(kind, pixels)
    assert edits
    for edit, edited in edits:
        for colour in (BLUE, RED):
            assert (find_colour(edited, colour) == find_colour(pixels, colour)).all()
        box = cv2.boundingRect(find_colour(edited, PALE_GREEN, 6).view(np.uint8))
        # The region keeps its margin of 8 pixels.
        assert np.add(box, (-8, -8, 16, 16)) == pytest.approx([*edit.region.box.values()], abs=4)
        assert box[2] == pytest.approx(160 * (1.5 if kind == "enlarge" else 1), abs=3)
    assert box[0] == pytest.approx(100, abs=2) or kind == "move"  # It stays left-aligned.


def test_move_restores_a_compressed_gradient():
    gradient = np.linspace(250, 225, 500)[:, None, None] + np.zeros((800, 3))
    file = io.BytesIO()
    design = draw_design(Image.fromarray(gradient.astype(np.uint8)), has_badge=False)
    Image.fromarray(design).save(file, "JPEG", quality=85)
    _, edited = select_edits("move", read_image(file.getvalue()))[0]
    assert abs(edited - gradient)[290:360, 90:270].max() <= 5


def test_recoloured_button_meets_wcag_and_keeps_its_shape():
    pixels = draw_design()
    edits = select_edits("contrast", pixels)
    assert edits
    for _, edited in edits:
        fill = edited[308, 120]
        assert compute_contrast_ratio(fill, (255, 255, 255)) >= 4.5
        assert edited[315:335, 130:230].min(axis=2).max() > 240  # The label is white.
        assert cv2.boundingRect(find_colour(edited, fill, 2).view(np.uint8)) == (100, 300, 160, 50)


def test_marked_region_is_never_removed():
    (_, edited), *_ = select_edits("clear", draw_design())
    assert not find_colour(edited, RED).any()
    assert not select_edits("clear", draw_design(), others=[Region("badge", 274, 309, 32, 32)])


def test_toned_down_text_stays_legible():
    image = Image.fromarray(draw_design())
    ImageDraw.Draw(image).text((100, 20), "Summer sale today", "black", ImageFont.load_default(70))
    edits = select_edits("tone-down", np.array(image), others=[Region("title", 80, 15, 660, 100)])
    (edited,) = [edited for edit, edited in edits if "“title”" in edit.description]
    darkest = edited[:120].min(axis=(0, 1))
    assert 4.5 <= compute_contrast_ratio(darkest, (255, 255, 255)) < 10


def test_element_that_the_edge_cuts_is_not_moved():
    pixels, region = draw_design(button_left=660, has_badge=False), Region("b", 652, 292, 148, 66)
    assert not {"move", "enlarge"} & {edit.kind for edit, _ in propose_edits(pixels, region)}


@pytest.mark.parametrize("name", ["coffee.jpg", "astronaut.jpg"])
def test_element_on_a_photograph_has_no_edit(name):
    photograph = Image.open(EXAMPLES / name).resize((800, 500))
    assert not propose_edits(draw_design(photograph))


def test_box_that_cuts_an_element_has_no_edit():
    assert not propose_edits(draw_design(), Region("half", 92, 292, 70, 66))


def test_any_box_is_handled():
    rng, pixels = np.random.default_rng(0), draw_design()
    boxes = [(0, 0, 800, 500), (799, 499, 1, 1), (-50, -50, 900, 600), (0, 0, 0.2, 0.2)]
    boxes += [(*rng.uniform(-5, 490, 2), *rng.uniform(6, 500, 2)) for _ in range(25)]
    for box in boxes:
        for edit, edited in propose_edits(pixels, Region("box", *box)):
            assert edited.shape == pixels.shape and edit.region.overlaps_image((800, 500))

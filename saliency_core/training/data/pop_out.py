"""Synthetic visual search arrays, in which one target differs from identical distractors.

The ground truth is rule-based, not recorded: every item has a weight, and the target a large one.
"""

import colorsys
import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from saliency_core.base.files import write_file
from saliency_core.base.images import encode_image, resize_array
from saliency_core.base.parallel import parallel_map
from saliency_core.models.viewing import Viewing
from saliency_core.types import Array, Size

Colour = tuple[int, ...]
TargetFeature = Literal["colour", "tilt", "size"]
TARGET_FEATURES: tuple[TargetFeature, ...] = ("colour", "tilt", "size")

# Part of the cache directory's name. Increment it when the generated images change.
GENERATOR_VERSION = 2

_SIZES = ((640, 480), (640, 480), (704, 400), (544, 544), (432, 640))
_TARGET_SHARE = 0.4
_VALIDATION_INTERVAL = 10


def _make_polygon(vertex_count: int, inner_radius: float = 1.0) -> Array:
    angles = np.arange(vertex_count) * 2 * math.pi / vertex_count
    radii = np.where(np.arange(vertex_count) % 2, inner_radius, 1.0)
    return np.asarray(np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None])


_BAR = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], float)
_DISC = _make_polygon(32)
_OUTLINES = (_BAR, _BAR, _DISC, _DISC, _make_polygon(3), _make_polygon(4), _make_polygon(10, 0.5))


class SearchItem(NamedTuple):
    x: float
    y: float
    weight: float


class SearchArray(NamedTuple):
    pixels: Array
    items: list[SearchItem]  # The target, if there is one, has the highest weight.


@dataclass(frozen=True)
class _ItemStyle:
    colour: Colour
    degrees: float
    radius: float


def write_pop_out_dataset(directory: Path, count: int) -> Path:
    """Write the missing images of a data set of `count`. Each is determined by its index."""
    list(parallel_map(partial(_write_example, directory), range(count)))
    rows = (
        f"{index:05},{'train' if index % _VALIDATION_INTERVAL else 'val'}\n"
        for index in range(count)
    )
    write_file(directory / "images.csv", "image,split\n" + "".join(rows))
    return directory


def _write_example(directory: Path, index: int) -> None:
    if not (path := directory / f"images/{index:05}.png").exists():
        array = _sample_array(np.random.default_rng([0, index]))
        write_file(
            directory / "maps" / path.name, encode_image(compute_ground_truth_map(array), ".png")
        )
        write_file(path, encode_image(array.pixels, ".png"))


def generate_search_array(rng: Generator, feature: TargetFeature | None, count: int) -> SearchArray:
    """Draw about `count` items on a jittered grid, with a target that differs in `feature`."""
    width, height = size = _SIZES[rng.integers(len(_SIZES))]
    columns = max(2, round(math.sqrt(count * width / height)))
    rows = max(2, round(count / columns))
    margin = rng.uniform(0, 0.08) * np.array(size)
    cell = (size - 2 * margin) / (columns, rows)
    centres = (np.argwhere(np.ones((columns, rows))) + 0.5) * cell + margin
    centres += rng.uniform(-1, 1, centres.shape) * cell * rng.choice([0, 0.08, 0.16])

    background = _sample_background(rng)
    degrees = rng.choice([0, 90, rng.uniform(0, 180)])
    distractor = _ItemStyle(
        _sample_distinct_colour(rng, background), degrees, min(cell) * rng.uniform(0.14, 0.36)
    )
    is_elongated = feature == "tilt" or rng.random() < 0.5
    outline = _OUTLINES[rng.integers(3 if is_elongated else len(_OUTLINES))]
    outline = outline * (1, rng.uniform(0.1, 0.4)) if is_elongated else outline * 0.85
    target = distractor
    if feature == "colour":
        target = replace(
            distractor, colour=_sample_distinct_colour(rng, background, distractor.colour)
        )
    elif feature == "tilt":
        tilt = rng.choice([45, 90, rng.uniform(25, 90)]) * rng.choice([-1, 1])
        target = replace(distractor, degrees=degrees + tilt)
    elif feature == "size":
        large = replace(distractor, radius=min(cell) * rng.uniform(0.28, 0.55))
        small = replace(distractor, radius=large.radius / rng.uniform(1.45, 2.4))
        distractor, target = (small, large) if rng.random() < 0.8 else (large, small)

    pixels = np.full((height, width, 3), background, np.uint8)
    target_index, jitter = int(rng.integers(len(centres))), rng.choice([0, 0, 1])
    line_type = cv2.LINE_AA if rng.random() < 0.6 else cv2.LINE_8
    for index, centre in enumerate(centres):
        style = target if index == target_index else distractor
        angle = math.radians(style.degrees + jitter * rng.normal(0, 3))
        rotated = outline @ [
            [math.cos(angle), math.sin(angle)],
            [-math.sin(angle), math.cos(angle)],
        ]
        corners = centre + rotated * style.radius * (1 + jitter * rng.normal(0, 0.04))
        cv2.fillPoly(pixels, [np.rint(16 * corners).astype(np.int32)], style.colour, line_type, 4)
    items = [SearchItem(x, y, 1) for x, y in centres]
    return SearchArray(pixels, _weight_target(items, target_index) if feature else items)


def generate_blank_array(rng: Generator) -> SearchArray:
    """Draw a uniform colour or a faint gradient, without items."""
    corners = np.add(_sample_background(rng), rng.normal(0, rng.choice([0, 0, 8]), (2, 2, 1)))
    pixels = resize_array(corners, _SIZES[rng.integers(len(_SIZES))])
    return SearchArray(pixels.clip(0, 255).round().astype(np.uint8), [])


def _sample_array(rng: Generator) -> SearchArray:
    if rng.random() < 0.05:
        return generate_blank_array(rng)
    # Include target-absent arrays, or a model would learn to always pick an item.
    has_target = rng.random() < 0.92
    feature = TARGET_FEATURES[rng.integers(len(TARGET_FEATURES))]
    return generate_search_array(rng, feature if has_target else None, int(rng.integers(12, 64)))


def _weight_target(items: list[SearchItem], target_index: int) -> list[SearchItem]:
    weight = sum(item.weight for item in items) * _TARGET_SHARE / (1 - _TARGET_SHARE)
    return [
        item._replace(weight=weight) if i == target_index else item for i, item in enumerate(items)
    ]


def _sample_background(rng: Generator) -> Colour:
    greys = [(level,) * 3 for level in (0, 128, 255, 255, int(rng.integers(256)))]
    return greys[rng.integers(len(greys))] if rng.random() < 0.8 else _sample_colour(rng)


def _sample_colour(rng: Generator) -> Colour:
    if rng.random() < 0.3:
        return (int(rng.choice([0, 255, int(rng.integers(256))])),) * 3
    hue, saturation, value = rng.uniform((0, 0.55, 0.5), (1, 1.1, 1.1)).clip(max=1)
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, saturation, value))


def _sample_distinct_colour(rng: Generator, *others: Colour) -> Colour:
    """Sample a colour that is far in RGB from each of `others`."""
    while True:
        colour = _sample_colour(rng)
        if all(math.dist(colour, other) > 110 for other in others):
            return colour


def compute_ground_truth_map(array: SearchArray) -> Array:
    """Return the uint16 ground truth map, including the default centre bias."""
    height, width = array.pixels.shape[:2]
    grid_size: Size = width // 8, height // 8
    attention = np.full(grid_size[::-1], (0.1 * sum(item.weight for item in array.items) or 1.0))
    attention /= attention.size
    for x, y, weight in array.items:
        attention[min(int(y / 8), grid_size[1] - 1), min(int(x / 8), grid_size[0] - 1)] += weight
    density = Viewing(blur=0.03).compute_grid(np.log(attention), (width, height))
    return np.asarray(np.rint(density * 65535 / density.max()), np.uint16)

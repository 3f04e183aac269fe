"""Template matching on edge orientations, which do not depend on colour or contrast.

A box is an array of (left, top, right, bottom) in pixels.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array
from saliency_core.detection.boxes import compute_iou, expand_box, get_box_size
from saliency_core.types import Array, Size

_COARSE_AREA, _FINE_AREA = 1200, 6000  # Of the template, in pixels.
_MIN_TEMPLATE_SIDE = 12
_MAX_SEARCH_AREA = 4_000_000  # A scale that needs a larger feature map is skipped.
_SCALE_STEP = 1.1
_PEAKS_PER_SCALE, _MAX_MATCH_COUNT = 3, 4
_DISTANCE_PENALTY = 0.03  # Of identical elements, the nearest ranks first.
_NOISE_GRADIENT = 6  # Compression artefacts have a lower Sobel response.
_EDGE_CONTRAST = 10  # The minimum difference between adjacent pixels, out of 255.
_MIN_EDGE_PIXELS = 8


class Match(NamedTuple):
    similarity: float  # From -1 to 1.
    box: Array


def crop_box(pixels: Array, box: Array) -> Array:
    """Return at least one pixel. The image's border is replicated where `box` exceeds it."""
    left, top, right, bottom = box.round().astype(int)
    rows, columns = np.arange(top, max(bottom, top + 1)), np.arange(left, max(right, left + 1))
    return pixels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


def find_content(pixels: Array, box: Array) -> Array | None:
    """Return the bounding box of the edges in `box`, or None if it is blank."""
    box = box.clip(0, get_size(pixels) * 2).round()
    gradient = cv2.morphologyEx(crop_box(pixels, box), cv2.MORPH_GRADIENT, np.ones((2, 2)))
    edges = cv2.bitwise_not(cv2.inRange(gradient, np.zeros(3), np.full(3, _EDGE_CONTRAST - 1.0)))
    if cv2.countNonZero(edges) < _MIN_EDGE_PIXELS:
        return None
    x, y, width, height = cv2.boundingRect(edges)
    return np.array([x, y, x + width, y + height]) + np.tile(box[:2], 2)


def compute_similarity(template: Array, other: Array) -> float:
    """Return the similarity of two RGB patches, from -1 to 1, after resizing them to one size."""
    size = _get_template_size(template, _FINE_AREA)
    features = _compute_features(other, size)
    return float(_correlate(features, _compute_features(template, size))[0, 0])


def find_matches(
    template: Array, pixels: Array, expected: Array, min_scale: float, max_scale: float
) -> list[Match]:
    """Return the best few matches of `template` in `pixels`, best first and without duplicates.

    Of equally good matches, the one nearest to the box `expected` comes first.
    """
    step_count = math.ceil(math.log(max_scale / min_scale, _SCALE_STEP))
    scales = np.geomspace(min_scale, max_scale, step_count + 1)
    window = expand_box(np.array([0, 0, *get_size(pixels)]), 8)
    candidates: list[Match] = []
    for match in sorted(
        _search_window(template, pixels, window, scales, _COARSE_AREA, expected),
        key=lambda match: -match.similarity,
    ):
        if all(compute_iou(match.box, other.box) < 0.5 for other in candidates):
            candidates.append(match)
        if len(candidates) == _MAX_MATCH_COUNT:
            break
    matches = [_refine_match(template, pixels, match, expected) for match in candidates]
    return sorted(matches, key=lambda match: -match.similarity)


def _refine_match(template: Array, pixels: Array, match: Match, expected: Array) -> Match:
    """Repeat the search around `match`, with a higher resolution and finer scales."""
    size = get_box_size(match.box)
    scales = size.max() / max(get_size(template)) * _SCALE_STEP ** np.linspace(-0.6, 0.6, 7)
    window = match.box + np.concatenate([-size, size]) * 0.1
    matches = _search_window(template, pixels, expand_box(window, 4), scales, _FINE_AREA, expected)
    return max(matches, key=lambda refined: refined.similarity, default=match)


def _search_window(
    template: Array,
    pixels: Array,
    window: Array,
    scales: Iterable[float],
    template_area: int,
    expected: Array,
) -> Iterator[Match]:
    """Yield the peaks of the similarity within the box `window`, at each of `scales`."""
    size, window = _get_template_size(template, template_area), window.round()
    features, patch = _compute_features(template, size), crop_box(pixels, window)
    for scale in scales:
        match_size = scale * np.array(get_size(template))
        width, height = np.rint(get_size(patch) / match_size * size).astype(int).tolist()
        is_searchable = width >= size[0] and height >= size[1] and min(match_size) >= 6
        if not is_searchable or width * height > _MAX_SEARCH_AREA:
            continue
        scores = _correlate(_compute_features(patch, (width, height)), features)
        step = np.divide(get_size(patch), (width, height))
        lefts, tops = (
            window[axis] + step[axis] * np.arange(count)
            for axis, count in enumerate(get_size(scores))
        )
        penalty = _DISTANCE_PENALTY / max(pixels.shape)
        scores -= penalty * np.abs(lefts - expected[0])
        scores -= penalty * np.abs(tops - expected[1])[:, None]
        for _ in range(_PEAKS_PER_SCALE):
            _, score, _, (x, y) = cv2.minMaxLoc(scores)
            corner = np.array([lefts[x], tops[y]])
            yield Match(score, np.concatenate([corner, corner + step * size]))
            reach_x, reach_y = size[0] // 2, size[1] // 2
            scores[
                max(0, y - reach_y) : y + reach_y + 1, max(0, x - reach_x) : x + reach_x + 1
            ] = -1


def _get_template_size(template: Array, area: int) -> Size:
    width, height = get_size(template)
    scale = min(1, max(math.sqrt(area / (width * height)), _MIN_TEMPLATE_SIDE / min(width, height)))
    return round(width * scale), round(height * scale)


def _compute_features(pixels: Array, size: Size) -> Array:
    """Return each edge's doubled angle as a vector, so that its polarity does not matter."""
    resized = resize_array(pixels, size)
    dx, dy = (cv2.Sobel(resized, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (
        cv2.transform(product, np.full((1, 3), 1 / 3)) for product in (dx * dx, dy * dy, dx * dy)
    )
    energy = xx + yy
    # The square root keeps a pale element's edges from vanishing beside strong ones.
    weights = np.sqrt(np.maximum(np.sqrt(energy) - _NOISE_GRADIENT, 0)) / (energy + 1)
    return cv2.GaussianBlur(cv2.merge([(xx - yy) * weights, 2 * xy * weights]), (0, 0), 1)


def _correlate(features: Array, template: Array) -> Array:
    """Return the cosine similarity at each position. OpenCV's own is unstable in blank areas."""
    products = cv2.matchTemplate(features, template, cv2.TM_CCORR)
    energies = cv2.boxFilter(
        cv2.transform(features * features, np.ones((1, 2))),
        -1,
        get_size(template),
        anchor=(0, 0),
        normalize=False,
    )[: products.shape[0], : products.shape[1]]
    template_energy = float(np.square(template).sum())
    return products / np.sqrt((energies + 10) * (template_energy + 10))

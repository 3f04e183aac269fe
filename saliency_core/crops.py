"""Crops that keep the main subject and avoid cutting through heads and text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saliency_core.base.images import get_size
from saliency_core.base.parallel import parallel_map
from saliency_core.detection.boxes import compute_areas
from saliency_core.detection.faces import CONFIDENT_FACE_SCORE, detect_faces_with_scores
from saliency_core.detection.text import detect_text_lines, read_line
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.density import compute_coverage, get_working_density
from saliency_core.postprocessing.geometry import Region
from saliency_core.types import Array, Size

_OFFSET_COUNT = 400  # Candidates per axis.
_PEAK_AREA, _PEAK_CELL_COUNT = 96 * 72, 1000
_TEXT_INPUT_WIDTH, _MIN_FACE_SCORE = 640, 0.3
# These were chosen on the training split of `crowd`; see benchmarks/crops.py.
_SHARPENING_EXPONENT = 3
_MAX_SMALL_FACE_AREA = 0.05  # In screen areas.
# The attention share at which a single face gets half of the maximum reward.
_HALF_REWARD_SHARE = 0.02
_BASE_PEAK_REWARD = 0.3
# Penalties for cutting through a target, in multiples of its reward.
_HEAD_PENALTY, _TEXT_PENALTY = 0.5, 4
_BASE_PENALTY = 0.002  # Applies even to a head or text line that gets no attention.
# A head with its margin at several scales, relative to the face's centre, in face sizes.
_HEAD_BOXES = np.array([-1.05, -1.85, 1.05, 0.72]) * np.c_[[0.8, 0.9, 1, 1.1, 1.25, 1.5]]
# The same around a peak, which may be a head seen from behind, in units of sqrt(screen area).
_PEAK_BOXES = np.array([-0.08, -0.124, 0.08, 0.062]) * np.c_[np.geomspace(0.5, 2, 7)]
_MAX_CROP_FRACTION = 0.8
# A text line with less attention hardly moves a crop, so it is not verified by recognition.
_MIN_VERIFIED_SHARE = 0.02
# A crop holds most of the attention, or else this fraction of the largest share of any candidate.
_MAJORITY_SHARE, _MIN_RELATIVE_SHARE = 0.5, 0.75
_DECIMAL_COMMA_RATIO = r"\d+,\d+(?:[:x×/]1)?(?![^\s;,])"
# The candidate with the most attention may cut a head, so one that holds it whole needs less.
_MIN_HEAD_RELATIVE_SHARE = 0.6


@dataclass(frozen=True)
class Crop:
    """A rectangle in image pixels, and the `share` of the attention (0 to 1) that it holds."""

    x: int
    y: int
    width: int
    height: int
    share: float

    def apply(self, pixels: Array) -> Array:
        """Return the view of `pixels`, an array of the image's size, that lies inside the crop."""
        return pixels[self.y : self.y + self.height, self.x : self.x + self.width]


class _CropTargets(NamedTuple):
    """Boxes that a crop should contain entirely or not at all."""

    boxes: Array  # Rows of left, top, right and bottom.
    rewards: Array  # For containing each box.
    penalties: Array  # For cutting through each box.


def smart_crop(
    prediction: Prediction, aspect: float | str, zoom: float = 1.0, keep: Sequence[Region] = ()
) -> Crop:
    """Find the best crop of one aspect ratio.

    Args:
        prediction: The image and its saliency map.
        aspect: A ratio such as "16:9", or width / height, from 0.01 to 100.
        zoom: The crop is the largest that fits, divided by this factor, from 1 to 100.
        keep: Regions that the crop must contain entirely.

    Returns:
        The crop, in image pixels.

    Raises:
        SaliencyError: If `aspect` or `zoom` is invalid, or the regions in `keep` do not fit.
    """
    return smart_crops(prediction, [aspect], zoom, keep)[0]


def smart_crops(
    prediction: Prediction,
    aspects: Iterable[float | str],
    zoom: float = 1.0,
    keep: Sequence[Region] = (),
) -> list[Crop]:
    """Find the best crop for each aspect ratio, detecting faces and text only once.

    Args:
        prediction: The image and its saliency map.
        aspects: Ratios such as "16:9", or width / height, from 0.01 to 100.
        zoom: Each crop is the largest that fits, divided by this factor, from 1 to 100.
        keep: Regions that each crop must contain entirely.

    Returns:
        One crop per aspect ratio, in image pixels.

    Raises:
        SaliencyError: If a ratio or `zoom` is invalid, or the regions in `keep` do not fit.
    """
    if not 1 <= zoom <= 100:
        raise SaliencyError(f"`zoom` must be from 1 to 100, not {zoom}.")
    candidates = [_list_candidates(prediction.size, aspect, zoom, keep) for aspect in aspects]
    heads, text = parallel_map(lambda detect: detect(prediction), (_detect_heads, _detect_text))
    crops = []
    clipped_heads = heads._replace(boxes=heads.boxes.clip(0, prediction.size * 2))
    for size, offsets in candidates:
        peaks = _find_peaks(prediction, 1 - heads.rewards.sum() + _BASE_PEAK_REWARD, size)
        boxes, rewards, penalties = map(np.concatenate, zip(heads, peaks, text, strict=True))
        targets = _CropTargets(boxes.clip(0, prediction.size * 2), rewards, penalties)
        shares = _compute_candidate_shares(prediction, size, offsets)
        scores = _score_candidates(targets, size, offsets)
        holds_main_head = _score_candidates(clipped_heads, size, offsets) > 0.5
        relative_shares = np.where(holds_main_head, _MIN_HEAD_RELATIVE_SHARE, _MIN_RELATIVE_SHARE)
        scores[shares < np.minimum(_MAJORITY_SHARE, relative_shares * shares.max())] = -np.inf
        crops.append(make_crop(prediction, *_find_best_offset(scores, offsets), *size))
    return crops


def make_crop(prediction: Prediction, x: float, y: float, width: float, height: float) -> Crop:
    """Clamp a manually positioned rectangle to the image, and compute its attention share."""
    if not math.isfinite(x + y + width + height) or min(width, height) <= 0:
        raise SaliencyError("A crop needs a finite x and y, and a width and height above 0.")
    image_size = prediction.size
    width, height = np.clip([width, height], 1, image_size).round().astype(int).tolist()
    x, y = (
        np.clip([x, y], 0, (image_size[0] - width, image_size[1] - height))
        .round()
        .astype(int)
        .tolist()
    )
    (share,) = _sum_attention(prediction, np.array([[x, y, x + width, y + height]]))
    return Crop(x, y, width, height, float(share))


def parse_aspect(aspect: float | str) -> float:
    """Return width / height for a ratio such as "16:9", "16x9" or 1.5."""
    text = str(aspect).lower().translate(str.maketrans("x×/,", ":::."))
    try:
        width, height = text.split(":") if ":" in text else (text, "1")
        ratio = float(width) / float(height)
    except ValueError, ZeroDivisionError:
        ratio = math.nan
    if not 0.01 <= ratio <= 100:
        raise SaliencyError(f"'{aspect}' is not an aspect ratio such as 16:9 or 1.5.")
    return ratio


def parse_aspects(text: str) -> list[str]:
    """Split a list such as "1:1,16:9 1.5" into its distinct aspect ratios.

    A comma separates ratios, except in the conventional form "1,91:1". A list that is as likely to
    be one decimal number, such as "1,5" or "1,3:1", is refused.
    """
    text = re.sub(r"\s*([:x×/])\s*", r"\1", text.lower())
    unique: dict[float, str] = {}
    for aspect in re.findall(rf"{_DECIMAL_COMMA_RATIO}|[^\s;,]+", text) or [text]:
        if "," in aspect and re.fullmatch(r"\d+,(\d+|\d[:x×/]1)", aspect):
            raise SaliencyError(
                f"Ambiguous aspect ratio '{aspect}'. Write '{aspect.replace(',', '.')}' for one "
                f"ratio, or '{aspect.replace(',', ', ')}' for two."
            )
        unique.setdefault(parse_aspect(aspect), aspect)
    return list(unique.values())


def _list_candidates(
    image_size: Size, aspect: float | str, zoom: float, keep: Sequence[Region]
) -> tuple[Size, list[Array]]:
    """Return the crop's size and, for each axis, the offsets at which it contains `keep`."""
    ratio = parse_aspect(aspect)
    max_width = min(image_size[0], image_size[1] * ratio) / zoom
    size = max(1, round(max_width)), max(1, round(max_width / ratio))
    min_offset, max_offset = np.zeros(2), np.subtract(image_size, size)
    if keep:
        if outside := [
            f"'{region.name}'" for region in keep if not region.overlaps_image(image_size)
        ]:
            raise SaliencyError(f"{format_names(outside)} cannot be kept: outside the image.")
        start = np.floor(np.min([(region.x, region.y) for region in keep], axis=0)).clip(0)
        ends = [region.corners[2:] for region in keep]
        end = np.ceil(np.max(ends, axis=0)).clip(max=image_size)
        if (end - start > size).any():
            names, required_size = format_names(f"'{region.name}'" for region in keep), end - start
            raise SaliencyError(
                f"A {aspect} crop is {size[0]} x {size[1]} pixels, "
                f"but keeping {names} takes {required_size[0]:.0f} x {required_size[1]:.0f}."
            )
        min_offset, max_offset = np.maximum(min_offset, end - size), np.minimum(max_offset, start)
    return size, [
        np.unique(row.round()) for row in np.linspace(min_offset, max_offset, _OFFSET_COUNT).T
    ]


def _detect_heads(prediction: Prediction) -> _CropTargets:
    """Detect heads. A reward approximates the probability that the head is fixated most."""
    detections = detect_faces_with_scores(prediction.image, _MIN_FACE_SCORE)
    # Only a small face is hard to detect. A large one with a low score is an object, such as a cup.
    is_small = compute_areas(detections[:, :4]) < _MAX_SMALL_FACE_AREA * _get_screen_area(
        prediction
    )
    detections = detections[is_small | (detections[:, 4] >= CONFIDENT_FACE_SCORE)]
    faces, scores = detections[:, :4], detections[:, 4]
    centres = np.tile((faces[:, :2] + faces[:, 2:]) / 2, 2)
    sizes = np.sqrt(compute_areas(faces))[:, None]
    attention = _sum_attention(prediction, centres + sizes * [-0.8, -0.8, 0.8, 0.8])
    # Viewers also prefer the clearest faces, hence the detection score.
    weights = (scores * attention) ** _SHARPENING_EXPONENT
    rewards = weights / (weights.sum() + _HALF_REWARD_SHARE**_SHARPENING_EXPONENT)
    return _flatten_scales(
        centres + sizes * _HEAD_BOXES[:, None], rewards, _HEAD_PENALTY * rewards + _BASE_PENALTY
    )


def _find_peaks(prediction: Prediction, total_reward: float, crop_size: Size) -> _CropTargets:
    """Return boxes around the densest cells, which share at most `total_reward`."""
    sharpened = get_working_density(prediction, _PEAK_AREA).astype(float) ** _SHARPENING_EXPONENT
    cells = np.flatnonzero(sharpened >= np.sort(sharpened, axis=None)[-_PEAK_CELL_COUNT:][0])
    rows, columns = np.unravel_index(cells, sharpened.shape)
    points = (np.c_[columns, rows] + 0.5) / get_size(sharpened) * prediction.size
    rewards = total_reward * sharpened[rows, columns] / sharpened.sum()
    screen_side = math.sqrt(_get_screen_area(prediction))
    # A box larger than the crop would only be penalised, and would repel the crop from its peak.
    scales = np.minimum(
        screen_side,
        _MAX_CROP_FRACTION * np.divide(crop_size, _PEAK_BOXES[:, 2:] - _PEAK_BOXES[:, :2]),
    )
    boxes = np.tile(points, 2) + (np.tile(scales, 2) * _PEAK_BOXES)[:, None]
    return _flatten_scales(boxes, rewards, _HEAD_PENALTY * rewards)


def _detect_text(prediction: Prediction) -> _CropTargets:
    lines = detect_text_lines(prediction.image, _TEXT_INPUT_WIDTH)
    rewards = _sum_attention(prediction, lines)
    is_text = [
        reward < _MIN_VERIFIED_SHARE or bool(read_line(prediction.image, line))
        for line, reward in zip(lines, rewards, strict=True)
    ]
    lines, rewards = lines[is_text], rewards[is_text]
    return _CropTargets(lines, rewards, _TEXT_PENALTY * rewards + _BASE_PENALTY)


def _get_screen_area(prediction: Prediction) -> float:
    return math.prod(prediction.size) * (prediction.fold or 1)


def _flatten_scales(boxes: Array, rewards: Array, penalties: Array) -> _CropTargets:
    """Flatten `boxes` of shape (scales, targets, 4), dividing rewards and penalties by scales."""
    scale_count = len(boxes)
    return _CropTargets(
        boxes.reshape(-1, 4),
        np.tile(rewards / scale_count, scale_count),
        np.tile(penalties / scale_count, scale_count),
    )


def _sum_attention(prediction: Prediction, boxes: Array) -> Array:
    density = get_working_density(prediction)
    column_weights, row_weights = (
        compute_coverage(
            boxes[:, axis], (boxes[:, axis + 2] - boxes[:, axis])[:, None], side, cell_count
        )
        for axis, (side, cell_count) in enumerate(
            zip(prediction.size, get_size(density), strict=True)
        )
    )
    return (row_weights @ density * column_weights).sum(axis=1)


def _compute_candidate_shares(prediction: Prediction, size: Size, offsets: list[Array]) -> Array:
    """Return the attention inside each candidate, of shape (x offsets, y offsets)."""
    shares = get_working_density(prediction)
    # Running sums along y and then x. A weight matrix would be too large for a very thin image.
    for axis in (1, 0):
        edges = np.add.outer([0, size[axis]], offsets[axis]) * len(shares) / prediction.size[axis]
        cells = edges.astype(int).clip(max=len(shares) - 1)
        remainders = (cells + 1 - edges)[..., None] * shares[cells]
        starts, ends = shares.cumsum(axis=0, dtype=float)[cells] - remainders
        shares = (ends - starts).T
    return shares.T


def _score_candidates(targets: _CropTargets, size: Size, offsets: list[Array]) -> Array:
    """Return each candidate's rewards minus its penalties, of shape (x offsets, y offsets)."""
    inside, overlapping = [], []
    for axis in (0, 1):
        low, high = targets.boxes[:, axis], targets.boxes[:, axis + 2]
        start, end = offsets[axis][:, None], offsets[axis][:, None] + size[axis]
        inside.append((start <= low) & (high <= end))
        overlapping.append((start < high) & (low < end))
    rewards, penalties = targets.rewards.astype(np.float32), targets.penalties.astype(np.float32)
    inside_scores = (inside[0] * (rewards + penalties)) @ inside[1].T
    return np.asarray(inside_scores - (overlapping[0] * penalties) @ overlapping[1].T)


def _find_best_offset(scores: Array, offsets: list[Array]) -> tuple[int, int]:
    # Among tied crops, the most central one leaves an even margin.
    best = np.argwhere(scores >= scores.max() - 1e-4)
    column, row = best[np.abs(best - best.mean(axis=0)).sum(axis=1).argmin()]
    return int(offsets[0][column]), int(offsets[1][row])

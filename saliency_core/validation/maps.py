"""Detecting saliency maps that were saved rotated, padded or misnamed. Nothing is corrected.

Each `_detect_*` function yields (the gain in correlation from undoing a problem, its description).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from saliency_core.base.images import get_size, limit_size, read_image, resize_array
from saliency_core.data import Sample
from saliency_core.data.coordinates import has_same_aspect
from saliency_core.data.sample import blur_fixations
from saliency_core.errors import SaliencyError
from saliency_core.metrics.inputs import ValidatedMap
from saliency_core.models.loading import load
from saliency_core.types import Array, Size
from saliency_core.validation.shapes import subsample_evenly

MAPS_AS_GIVEN_HINT = "If the maps are correct, pass `as_given=True`."
RINGING_TOLERANCE = 0.1  # The undershoot of a cubic resize, as a fraction of the peak.
_MAX_MAP_COUNT = 32
_GRID = 48, 48
_MAX_SIDE = 640
_FLAT_TOLERANCE = 0.01  # Compression noise in a constant margin, as a fraction of the range.
_TYPICAL_LOG_SPAN, _LOG_SPAN_LIMITS = 9, (3, 60)  # A log density's maximum minus its minimum.
# Description: the inverse transform. The first three swap the width and height.
_INVERSE_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "transposed (rows and columns swapped)": np.transpose,
    "rotated 90 degrees clockwise": np.rot90,
    "rotated 90 degrees anticlockwise": lambda values: np.rot90(values, -1),
    "upside down": np.flipud,
    "mirrored": np.fliplr,
    "rotated 180 degrees": np.flip,
    "inverted (dark where people look)": np.negative,
}


@dataclass(frozen=True, eq=False)
class _MapCase:
    sample: Sample
    size: Size  # As stored.
    values: Array  # Scaled to [0, 1].
    span: float  # The stored maximum minus the minimum.
    may_be_log: bool
    is_integer: bool
    target: Array  # The standardised ground truth.

    def compute_correlation(self, values: Array) -> float:
        return float(_standardise_map(values) @ self.target)

    def compute_gain(self, values: Array) -> float:
        return self.compute_correlation(values) - self.compute_correlation(self.values)

    @property
    def is_stretched(self) -> bool:
        return not has_same_aspect(self.size, self.sample.frame)

    @property
    def has_swapped_sides(self) -> bool:
        return self.is_stretched and has_same_aspect(self.size[::-1], self.sample.frame)


def check_maps(
    directory: str, samples: Sequence[Sample], read_map: Callable[[Sample], Array]
) -> list[str]:
    """Return warnings, or raise if a transform makes the maps fit the gaze far better."""
    cases = list(_iter_map_cases(subsample_evenly(samples, _MAX_MAP_COUNT), read_map))
    if not cases:
        return []
    margins = list(_detect_padding(cases)) or list(_detect_margins(cases))
    if problems := [
        *_detect_transforms(cases),
        *margins,
        *_detect_log_densities(cases),
        *_detect_mismatched_names(cases),
    ]:
        best_gain, problem = max(problems)
        raise SaliencyError(
            f"{directory}: The maps seem to be {problem}. Undoing that changes their "
            f"correlation with the gaze by {best_gain:+.2f}. {MAPS_AS_GIVEN_HINT}"
        )
    notes = []
    if stretched := next((case for case in cases if case.is_stretched), None):
        notes.append(
            "maps with another aspect ratio were stretched over their image, as {} x {} over "
            "{} x {} for {}".format(*stretched.size, *stretched.sample.frame, stretched.sample.name)
        )
    # Only a warning: a quantised log density is indistinguishable from a diffuse map.
    spans = [_TYPICAL_LOG_SPAN] * len(cases)
    if cases[0].is_integer and _compute_exponentiation_gain(cases, spans):
        notes.append(
            "the maps are far flatter than the gaze. If they are log densities that were scaled "
            "to grey levels, save the unscaled values as .npy and pass `log=True`"
        )
    return notes


def _iter_map_cases(
    samples: Sequence[Sample], read_map: Callable[[Sample], Array]
) -> Iterator[_MapCase]:
    model = None if any(sample.has_ground_truth for sample in samples) else load(threads=1)
    for sample in samples:
        stored = read_map(sample)
        values = stored.astype(float)
        target: Array | None
        if model:  # The benchmark withholds the gaze, so use a prediction instead.
            target = model.predict(read_image(sample.image_path)).grid
        elif sample.fixations:
            target = blur_fixations(sample.relative_fixations() * _GRID, 1.5, _GRID, _GRID)
        else:
            target = sample.density(_GRID)
        if target is not None and 0 < np.ptp(values) < np.inf:
            scaled = ((values - values.min()) / np.ptp(values)).astype(np.float32)
            resized = resize_array(scaled, limit_size(get_size(values), _MAX_SIDE))
            flags = is_possible_log_density(stored), stored.dtype.kind != "f"
            yield _MapCase(
                sample, get_size(values), resized, np.ptp(values), *flags, _standardise_map(target)
            )


def _detect_transforms(cases: list[_MapCase]) -> Iterator[tuple[float, str]]:
    swapped_cases = [case for case in cases if case.has_swapped_sides]
    if len(swapped_cases) < len(cases) and len({case.size for case in cases}) == 1:
        swapped_cases = []  # The model has a fixed output size.
    for index, (problem, inverse) in enumerate(_INVERSE_TRANSFORMS.items()):
        gains = [case.compute_gain(inverse(case.values)) for case in cases]
        correlation = np.mean([case.compute_correlation(inverse(case.values)) for case in cases])
        if _compute_lower_bound(gains, 0.15) > 0.1 and correlation > 0.3:
            yield float(np.mean(gains)), problem
        # Swapped dimensions are evidence already, so only a clearly worse fit refutes them.
        if index < 3 and swapped_cases:
            gains = [case.compute_gain(inverse(case.values)) for case in swapped_cases]
            if np.mean(gains) > -0.01:
                example = "as {} x {} for an image of {} x {}"
                sizes = *swapped_cases[0].size, *swapped_cases[0].sample.frame
                yield float(np.mean(gains)), f"{problem}, {example.format(*sizes)}"


def _detect_padding(cases: list[_MapCase]) -> Iterator[tuple[float, str]]:
    stretched = [case for case in cases if case.is_stretched]
    hypotheses = {
        f"padded {position} to another aspect ratio than their image's": [
            (case, _compute_letterbox_margins(case, anchor)) for case in stretched
        ]
        for position, anchor in (("on both sides", 0.5), ("at the bottom or right", 0))
    }
    for problem, boxes in hypotheses.items() if stretched else ():
        gains = [case.compute_gain(_crop_margins(case.values, box)) for case, box in boxes]
        # Constant margins that end exactly at each image's box are conclusive.
        gaps = np.array(
            [(_measure_constant_margins(case.values, 0) - box)[box > 0] for case, box in boxes]
        )
        has_sharp_edge = gaps.min() > -0.01 and (gaps < 0.01).mean() >= 0.5
        if has_sharp_edge or _compute_lower_bound(gains, 0.04) > 0.015:
            yield float(np.mean(gains)), problem


def _detect_margins(cases: list[_MapCase]) -> Iterator[tuple[float, str]]:
    """Detect constant margins at any aspect ratio, as from a figure or from resized padding."""
    for tolerance in (0, _FLAT_TOLERANCE):
        margins = np.min(
            [_measure_constant_margins(case.values, tolerance) for case in cases], axis=0
        )
        sides = margins >= 0.01
        crops = [(case, _crop_margins(case.values, (margins + 0.005) * sides)) for case in cases]
        if not sides.any() or not all(crop.size for _, crop in crops):
            continue
        # A map that only fades out has neither a sharp edge nor asymmetric margins.
        edge_differences = [
            abs(edge - case.values.flat[-(side > 1)]) > tolerance
            for case, crop in crops
            for side, edge in enumerate((crop[:, 0], crop[0], crop[:, -1], crop[-1]))
            if sides[side]
        ]
        has_sharp_edge = np.concatenate(edge_differences).mean() > 0.9
        is_asymmetric = abs(margins[:2] - margins[2:]).max() > 0.1
        gains = [case.compute_gain(crop) for case, crop in crops]
        if (has_sharp_edge and _compute_lower_bound(gains, 0) > 0.02) or (
            is_asymmetric and _compute_lower_bound(gains, 0.1) > 0.15
        ):
            yield float(np.mean(gains)), "padded, or framed by a margin"


def _detect_log_densities(cases: list[_MapCase]) -> Iterator[tuple[float, str]]:
    """Detect log densities by fit, not by their sum: a network's logits are unnormalised."""
    spans = [case.span for case in cases]
    may_be_log = all(case.may_be_log for case in cases)
    if may_be_log and (gain := _compute_exponentiation_gain(cases, spans)):
        yield gain, "log densities, which need `log=True`"


def _compute_exponentiation_gain(cases: list[_MapCase], spans: Sequence[float]) -> float:
    """Return the gain from exponentiating, or 0 unless the fit is good and clearly better."""
    linear_maps = [
        np.exp(span * (case.values - 1)) for case, span in zip(cases, spans, strict=True)
    ]
    correlations = np.array(
        [case.compute_correlation(values) for case, values in zip(cases, linear_maps, strict=True)]
    )
    gains = correlations - [case.compute_correlation(case.values) for case in cases]
    is_significant = correlations.mean() > 0.5 and _compute_lower_bound(gains, 0.05) > 0.08
    return float(gains.mean()) if is_significant else 0.0


def _detect_mismatched_names(cases: list[_MapCase]) -> Iterator[tuple[float, str]]:
    maps = np.array([_standardise_map(case.values) for case in cases])
    correlations = maps @ np.transpose([case.target for case in cases])
    map_indices, image_indices = linear_sum_assignment(correlations, maximize=True)
    best_correlations = correlations[map_indices, image_indices]
    gains = best_correlations - correlations.diagonal()
    # Among many images, some fit any map by chance.
    if _compute_lower_bound(gains, 0.15) > 0.2 and best_correlations.mean() > 0.6:
        index = gains.argmax()
        name, best_name = cases[index].sample.name, cases[image_indices[index]].sample.name
        yield float(gains.mean()), f"named after the wrong images: that of {name} fits {best_name}"


def _compute_lower_bound(gains: Sequence[float] | Array, min_std: float) -> float:
    """Return the mean minus two standard errors. `min_std` guards against chance agreement."""
    return float(np.mean(gains) - 2 * max(np.std(gains), min_std) / math.sqrt(len(gains)))


def _compute_letterbox_margins(case: _MapCase, anchor: float) -> Array:
    """Return the margins (left, top, right, bottom) of the image if letterboxed into the map."""
    scales = np.divide(case.sample.frame, case.size)
    padding = 1 - scales / scales.max()
    return np.concatenate([padding * anchor, padding * (1 - anchor)])


def _measure_constant_margins(values: Array, tolerance: float) -> Array:
    """Return the fractions at the left, top, right and bottom that equal their corner's value."""
    shares = []
    for corner in (values, np.flip(values)):
        differs = abs(corner - corner[0, 0]) > tolerance
        shares += [differs.any(axis=axis).argmax() / differs.shape[1 - axis] for axis in (0, 1)]
    return np.array(shares)


def _crop_margins(values: Array, margins: Array) -> Array:
    left, top, right, bottom = np.rint(margins * (get_size(values) * 2)).astype(int)
    return values[top : len(values) - bottom, left : values.shape[1] - right]


def _standardise_map(values: Array) -> Array:
    values = np.ascontiguousarray(values, np.float32)
    vector = ValidatedMap.from_array(values, size=_GRID).flat.astype(float)
    vector -= vector.mean()
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


def is_possible_log_density(values: Array) -> bool:
    """Test for an unnormalised log density. A linear map starts near 0 or is standardised."""
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind != "f" or not _LOG_SPAN_LIMITS[0] < high - low < _LOG_SPAN_LIMITS[1]:
        return False
    is_standardised = abs(values.mean()) < 0.01 and abs(values.std() - 1) < 0.01
    return abs(low) > RINGING_TOLERANCE * high and not is_standardised

"""Searching for a coordinate system under which a study's fixations are more likely."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, product
from typing import get_args

import numpy as np

from saliency_core.data import Dataset
from saliency_core.data.coordinates import (
    PLACEMENTS,
    CoordinateSystem,
    Origin,
    Units,
    is_fractional,
)
from saliency_core.types import Array
from saliency_core.validation.likelihood import (
    GazeLikelihood,
    LikelihoodCase,
    LikelihoodScore,
    Threshold,
    iter_likelihood_cases,
)

# The required gains in `log_likelihood` and `content_gain`. benchmarks/study_check.py measures the
# resulting error rates.
type Thresholds = tuple[Threshold, Threshold]
STRONG_THRESHOLDS: Thresholds = (0.25, 0.6), (0.15, 0.45)
WEAK_THRESHOLDS: Thresholds = (0.05, 0.65), (0.05, 0.35)

_PERCENT_SCREEN, _SIGNED_UNIT_SCREEN = (100, 100), (2, 2)
_COMMON_SCREENS = [
    *[(640, 480), (800, 600), (1024, 768), (1280, 720), (1280, 800), (1280, 960), (1280, 1024)],
    *[(1366, 768), (1440, 900), (1536, 864), (1600, 900), (1600, 1200), (1680, 1050)],
    *[(1920, 1080), (1920, 1200), (2560, 1440), (2560, 1600), (3840, 2160), _PERCENT_SCREEN],
]
_WIDTH, _HEIGHT, _ZOOM = range(3)  # The parameters that the search can refine.
_STEP_SIZES = (0.25, 0.12, 0.06, 0.03, 0.015, 0.007)
_MIN_INSIDE_SHARE = 0.75
_TYPICAL_EXTENT = 0.55  # The 10th to 90th percentile range of gaze, as a fraction of the image.
_INITIAL_CASE_COUNT, _EARLY_EXIT_THRESHOLD = 4, (0.1, 0.5)
_ORIGIN_DESCRIPTIONS = {
    "top-left": "measured from the top",
    "bottom-left": "measured from the bottom",
    "centre": "measured from the centre, upwards",
    "centre-y-down": "measured from the centre, downwards",
}
GEOMETRY_HINT = (
    "the true `screen` and `placement`, from the experiment's script or the tracker's recording "
    "settings. Do not choose them by a model's score"
)


@dataclass(frozen=True)
class CoordinateHypothesis:
    system: CoordinateSystem
    swap_axes: bool = False
    zoom: float = 1  # The displayed size divided by the frame size.

    @property
    def complexity_penalty(self) -> float:
        """The gain, in bits per fixation, that it needs over the simplest hypothesis."""
        screen = self.system.screen
        flip_count = self.swap_axes + (self.system.origin != "top-left")
        parameter_count = (screen is not None) + (screen not in (None, *_COMMON_SCREENS))
        return 0.03 * flip_count + 0.08 * (parameter_count + (self.zoom != 1))

    def format_hint(self, current: CoordinateSystem) -> str:
        """Describe the hypothesis without its sizes: fitted to a model, they inflate its scores."""
        descriptions, options = zip(*self._iter_differences(current), strict=True)
        return (
            f"the gaze fits the images better if x and y are {' and '.join(descriptions)}. "
            f"If they are, pass {' '.join(options)}"
        )

    def _iter_differences(self, current: CoordinateSystem) -> Iterator[tuple[str, str]]:
        """Yield each difference from `current` as a description and the options that declare it."""
        system = self.system
        if system.units != current.units:
            yield f"in {system.units}", f'`units="{system.units}"`'
        if system.origin != current.origin:
            yield _ORIGIN_DESCRIPTIONS[system.origin], f'`origin="{system.origin}"`'
        if self.swap_axes:
            yield "swapped", '`x_column="y"` `y_column="x"`'
        if (system.screen, system.placement, self.zoom) == (current.screen, current.placement, 1):
            return
        if system.screen is None and self.zoom == 1:
            yield "relative to the image", "no `screen` or `placement`"
        elif (system.screen, system.placement) == (_PERCENT_SCREEN, "stretch"):
            yield "percentages", '`screen="100x100"` `placement="stretch"`'
        elif system.screen == _SIGNED_UNIT_SCREEN:
            yield "in the range -1 to 1", '`screen="2x2"` `placement="stretch"`'
        elif system.screen is None:
            yield "at another scale", f"each displayed size in images.csv, or {GEOMETRY_HINT}"
        else:
            yield "on a screen that the images do not fill as assumed", GEOMETRY_HINT


@dataclass(frozen=True)
class HypothesisSearchResult:
    hypothesis: CoordinateHypothesis  # The best one, which may be the current coordinate system.
    best_score: LikelihoodScore
    current_score: LikelihoodScore
    likelihood: GazeLikelihood

    def exceeds_thresholds(self, thresholds: Thresholds) -> bool:
        best, current = self.best_score, self.current_score
        gains = (
            best.log_likelihood - current.log_likelihood,
            best.content_gain - current.content_gain,
        )
        exceeded = map(self.likelihood.exceeds_threshold, gains, thresholds, strict=True)
        # If gaze avoids the content, any hypothesis that scatters it raises `content_gain`.
        return self.is_plausible and all(exceeded)

    @property
    def is_plausible(self) -> bool:
        """Whether to suggest the hypothesis when the current system is rejected regardless."""
        best = self.best_score
        return best.log_likelihood > self.current_score.log_likelihood and best.content_gain > 0


def search_hypotheses(dataset: Dataset) -> HypothesisSearchResult | None:
    """Find the best hypothesis, stopping early if the first images confirm the current system."""
    case_iterator = iter_likelihood_cases(dataset)
    if not (cases := list(islice(case_iterator, _INITIAL_CASE_COUNT))):
        return None
    result = _HypothesisSearch(cases, dataset.coordinate_system).find_best()
    is_confirmed = (
        result.best_score == result.current_score
        and result.likelihood.exceeds_threshold(
            result.best_score.content_gain, _EARLY_EXIT_THRESHOLD
        )
    )
    if not is_confirmed and (remaining := list(case_iterator)):
        return _HypothesisSearch(cases + remaining, dataset.coordinate_system).find_best()
    return result


class _HypothesisSearch:
    def __init__(self, cases: Sequence[LikelihoodCase], current: CoordinateSystem) -> None:
        self.likelihood = GazeLikelihood(cases, current)
        self.current = CoordinateHypothesis(current)
        self._get_score = cache(self._compute_score)

    def find_best(self) -> HypothesisSearchResult:
        # A small fitted zoom makes any cluster likelier, so it must also match the content.
        candidates = (
            hypothesis
            for hypothesis in self._iter_hypotheses()
            if hypothesis.zoom == 1 or self._get_score(hypothesis).content_gain > 0
        )
        best = max([self.current, *candidates], key=self._compute_objective)
        scores = self._get_score(best), self._get_score(self.current)
        return HypothesisSearchResult(best, *scores, self.likelihood)

    def _iter_hypotheses(self) -> Iterator[CoordinateHypothesis]:
        xy, current = self.likelihood.xy, self.current.system
        units: Units = "fractions" if is_fractional(xy) else "pixels"
        is_centred = (xy < 0).mean(axis=0).min() > 0.1 or (xy < 0).mean() > 0.3
        origins: tuple[Origin, ...] = get_args(Origin)[2:] if is_centred else get_args(Origin)[:2]
        for origin, swap_axes in product(origins, (False, True)):
            yield (base := CoordinateHypothesis(CoordinateSystem(units, origin), swap_axes))
            if current.screen and current.placement:
                yield replace(base, system=replace(current, origin=origin))
            for placement in PLACEMENTS:
                candidates = (
                    CoordinateHypothesis(
                        CoordinateSystem(units, origin, screen, placement), swap_axes
                    )
                    for screen in _COMMON_SCREENS
                )
                yield max(candidates, key=self._compute_objective)
            if units == "pixels":
                for estimate, free_parameters in self._iter_initial_estimates(base):
                    yield self._refine_estimate(estimate, free_parameters)
            elif is_centred:  # PsychoPy's "norm" units.
                system = CoordinateSystem("pixels", origin, _SIGNED_UNIT_SCREEN, "stretch")
                yield replace(base, system=system)

    def _iter_initial_estimates(
        self, base: CoordinateHypothesis
    ) -> Iterator[tuple[CoordinateHypothesis, list[int]]]:
        """Yield estimates of the screen size and zoom, each with its free parameters."""
        xy, frames = self.likelihood.xy[:, :: -1 if base.swap_axes else 1], self.likelihood.frames
        extent = np.ptp(np.percentile(xy, [10, 90], axis=0), axis=0)
        zoom = max(float(np.mean(extent / frames.mean(axis=0))) / _TYPICAL_EXTENT, 1e-3)
        if base.system.origin.startswith("centre"):
            yield replace(base, zoom=zoom), [_ZOOM]
            return
        screen = _round_screen_size(2 * np.median(xy, axis=0))  # Assumes a centre bias.
        yield replace(base, zoom=float(np.mean(screen / frames.mean(axis=0)))), [_ZOOM]
        for placement in PLACEMENTS:
            system = replace(base.system, screen=screen, placement=placement)
            yield replace(base, system=system), [_WIDTH, _HEIGHT]
            if placement == "centre" and not np.ptp(frames, axis=0).any():
                yield replace(base, system=system, zoom=zoom), [_WIDTH, _HEIGHT, _ZOOM]

    def _refine_estimate(
        self, hypothesis: CoordinateHypothesis, free_parameters: list[int]
    ) -> CoordinateHypothesis:
        """Maximise the objective by coordinate search with decreasing steps."""
        for step, parameter, _ in product(_STEP_SIZES, free_parameters, range(2)):
            factors = 1 + step, 1 / (1 + step)
            neighbours = [_scale_parameter(hypothesis, parameter, factor) for factor in factors]
            hypothesis = max(hypothesis, *neighbours, key=self._compute_objective)
        return hypothesis

    def _compute_objective(self, hypothesis: CoordinateHypothesis) -> float:
        score = self._get_score(hypothesis)
        outside_penalty = 100 * max(_MIN_INSIDE_SHARE - score.inside_share, 0)
        return score.log_likelihood - hypothesis.complexity_penalty - outside_penalty

    def _compute_score(self, hypothesis: CoordinateHypothesis) -> LikelihoodScore:
        return self.likelihood.compute_score(
            hypothesis.system, hypothesis.swap_axes, hypothesis.zoom
        )


def _scale_parameter(
    hypothesis: CoordinateHypothesis, parameter: int, factor: float
) -> CoordinateHypothesis:
    if parameter == _ZOOM:
        return replace(hypothesis, zoom=round(hypothesis.zoom * factor, 4))
    screen = np.array(hypothesis.system.screen, float)
    screen[parameter] *= factor
    return replace(hypothesis, system=replace(hypothesis.system, screen=_round_screen_size(screen)))


def _round_screen_size(screen: Array) -> tuple[float, ...]:
    return tuple(np.maximum(screen, 2).round().tolist())

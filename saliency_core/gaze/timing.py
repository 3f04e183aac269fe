"""The share of viewers who fixate a region, and their latency.

The first five seconds are divided into phases. Each has its own density, from which a viewer
draws a number of independent fixations. Viewers of designs make fewer than viewers of photographs,
so the counts are interpolated by the probability that the density is that of a design.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from saliency_core.base.images import get_size
from saliency_core.errors import SaliencyError
from saliency_core.gaze.screen import PageView, ScreenView, make_first_screen, softmax
from saliency_core.gaze.weights import GazeWeights, read_weights
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.density import compute_coverage
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.hotspots import Hotspot, hotspots
from saliency_core.types import Array

REPORTED_SECONDS = (1, 3, 5)
# The typical onset of the first fixation after the central one, and a saccade's duration.
FIRST_FIXATION_SECONDS, SACCADE_SECONDS = 0.3, 0.05
PHASE_ENDS = (0.65, 1, 2, 3, 5)
FIRST_GLANCE_INTERVAL, LONGER_LOOK_INTERVAL = (0, 1), (3, 5)

Box = tuple[float, float, float, float]  # x, y, width and height in image pixels.


@dataclass(frozen=True)
class GazeTiming:
    """How many viewers fixate a region, and how soon. Viewers do not scroll a long page.

    Attributes:
        seen: For 1, 3 and 5 seconds, the share of viewers who have fixated it by then.
        first_look: The median latency in seconds among viewers who fixate it; None below the fold.
    """

    seen: dict[int, float]
    first_look: float | None

    def as_row(self) -> dict[str, float | None]:
        shares = {f"seen_{seconds}s": share for seconds, share in self.seen.items()}
        return {**shares, "first_look_s": self.first_look}


@dataclass(frozen=True)
class OrderedHotspot(Hotspot):
    """A hotspot with its gaze timing."""

    sighting: GazeTiming

    def as_row(self) -> dict[str, float | None]:
        return {"x": self.x, "y": self.y, "share": self.share, **self.sighting.as_row()}


def sightings(
    prediction: Prediction, regions: Iterable[Region], weights: GazeWeights | None = None
) -> list[GazeTiming]:
    """Predict how many viewers fixate each region, and how soon.

    Args:
        prediction: The image and its saliency map.
        regions: Boxes in image pixels.
        weights: Gaze model weights to use instead of the bundled ones.

    Returns:
        One `GazeTiming` per region, in order.

    Raises:
        SaliencyError: If a region lies entirely outside the image.
    """
    boxes = []
    for region in regions:
        if not region.overlaps_image(prediction.size):
            width, height = prediction.size
            raise SaliencyError(
                f"Region '{region.name}' lies outside the {width} x {height} image."
            )
        boxes.append((region.x, region.y, region.width, region.height))
    return _compute_timings(make_first_screen(prediction), boxes, weights)


def order(
    prediction: Prediction, max_count: int = 5, weights: GazeWeights | None = None
) -> list[OrderedHotspot]:
    """Sort the hotspots by when they are typically first fixated.

    Args:
        prediction: The image and its saliency map.
        max_count: The maximum number of hotspots.
        weights: Gaze model weights to use instead of the bundled ones.

    Returns:
        The hotspots by increasing `first_look`. Those below a long page's fold come last, from top
        to bottom.
    """
    peaks = hotspots(prediction, max_count)
    timings = _compute_timings(make_first_screen(prediction), [peak.box for peak in peaks], weights)
    ordered = [
        OrderedHotspot(**vars(peak), sighting=timing)
        for peak, timing in zip(peaks, timings, strict=True)
    ]
    return sorted(ordered, key=lambda hotspot: _get_sort_key(hotspot.sighting, hotspot.y))


def order_regions(prediction: Prediction, regions: Sequence[Region]) -> list[Region]:
    """Sort regions by when they are typically first fixated.

    Args:
        prediction: The image and its saliency map.
        regions: Boxes in image pixels.

    Returns:
        The regions by increasing `first_look`. Those below a long page's fold come last, from top
        to bottom.

    Raises:
        SaliencyError: If a region lies entirely outside the image.
    """
    timings = dict(zip(regions, sightings(prediction, regions), strict=True))
    return sorted(regions, key=lambda region: _get_sort_key(timings[region], region.y))


def _get_sort_key(timing: GazeTiming, y: float) -> tuple[float, float]:
    return math.inf if timing.first_look is None else timing.first_look, y


def first_glance(prediction: Prediction, weights: GazeWeights | None = None) -> Prediction:
    """Predict the fixations of the first second.

    Args:
        prediction: The image and its saliency map.
        weights: Gaze model weights to use instead of the bundled ones.

    Returns:
        A prediction for the same image. Its density is 0 below a long page's fold.
    """
    return _predict_interval(prediction, *FIRST_GLANCE_INTERVAL, weights)


def longer_look(prediction: Prediction, weights: GazeWeights | None = None) -> Prediction:
    """Predict the fixations between 3 and 5 seconds.

    Args:
        prediction: The image and its saliency map.
        weights: Gaze model weights to use instead of the bundled ones.

    Returns:
        A prediction for the same image. Its density is 0 below a long page's fold.
    """
    return _predict_interval(prediction, *LONGER_LOOK_INTERVAL, weights)


def compute_design_features(screen: ScreenView) -> Array:
    """Return a constant, the density's centroid (x, y), and its KL divergence from a blurred copy.

    A design's density is smoother than a photograph's, and its centroid is nearer the top left.
    """
    density = screen.lift.ravel() / screen.lift.sum()
    centroid = density @ screen.cell_centres / screen.extent
    return np.array([1, *centroid, density @ (screen.log_lifts[0] - screen.log_lifts[1])])


def compute_class_probabilities(screen: ScreenView, weights: GazeWeights) -> Array:
    """Return the probabilities that `screen` shows a photograph and that it shows a design."""
    return softmax(np.array([0, weights["design_classifier"] @ compute_design_features(screen)]))


def compute_phase_features(screen: ScreenView) -> Array:
    """Return shape (features, cells). A phase's log density is a weighted sum of the features."""
    centroid = np.average(screen.cell_centres, axis=0, weights=screen.lift.ravel())
    distances = [np.hypot(*(screen.cell_centres - point).T) for point in (0, centroid)]
    return np.stack(
        [*screen.log_lifts[[0, -1]], *distances, *(screen.cell_centres / screen.extent).T]
    )


def compute_phase_densities(screen: ScreenView, weights: GazeWeights) -> Array:
    densities = softmax(weights["phases"] @ compute_phase_features(screen))
    return densities.reshape(-1, *screen.density.shape)


def compute_phase_shares(screen: ScreenView, densities: Array, box: Box) -> Array:
    """Return the share of each phase's attention that falls in `box`."""
    x, y, width, height = box
    columns, rows = get_size(screen.density)
    column_weights = compute_coverage(x, width, screen.size[0], columns)
    return compute_coverage(y, height, screen.size[1], rows) @ densities @ column_weights


def compute_fixation_counts(class_probabilities: Array, weights: GazeWeights) -> Array:
    """Return the number of independent fixations in each phase."""
    return np.exp(class_probabilities @ weights["log_fixation_counts"])


def compute_seen_shares(shares: Array, class_probabilities: Array, weights: GazeWeights) -> Array:
    """Return the share of viewers who have fixated a region by the end of each phase.

    An exponent below 1 compensates for the density's error, which makes extreme `shares` regress.
    """
    exponent = np.exp(class_probabilities @ weights["log_share_exponents"])
    miss_probabilities = 1 - shares.clip(0, 1) ** exponent
    fixation_counts = compute_fixation_counts(class_probabilities, weights)
    return 1 - np.cumprod(miss_probabilities**fixation_counts, axis=-1)


def _compute_timings(
    screen: ScreenView, boxes: Iterable[Box], weights: GazeWeights | None
) -> list[GazeTiming]:
    weights = weights or read_weights()
    densities = compute_phase_densities(screen, weights)
    class_probabilities = compute_class_probabilities(screen, weights)
    # The fastest viewers fixate before the typical onset.
    times = np.append(0.6 * FIRST_FIXATION_SECONDS, PHASE_ENDS)

    def compute_timing(box: Box) -> GazeTiming:
        shares = compute_phase_shares(screen, densities, box)
        seen = np.append(0, compute_seen_shares(shares, class_probabilities, weights))
        return GazeTiming(
            {seconds: float(np.interp(seconds, times, seen)) for seconds in REPORTED_SECONDS},
            float(np.interp(seen[-1] / 2, seen, times)) if seen[-1] else None,
        )

    return [compute_timing(box) for box in boxes]


def _predict_interval(
    prediction: Prediction, start: float, end: float, weights: GazeWeights | None
) -> Prediction:
    page, weights = PageView(prediction), weights or read_weights()
    class_probabilities = compute_class_probabilities(page.first_screen, weights)
    fixation_counts = compute_fixation_counts(class_probabilities, weights)
    fixation_counts *= [start < phase_end <= end for phase_end in PHASE_ENDS]
    density = np.average(
        compute_phase_densities(page.first_screen, weights), axis=0, weights=fixation_counts
    )
    grid = page.embed_density(page.first_screen, density)
    return Prediction(prediction.image, grid, prediction.screen_height, fold=prediction.fold)

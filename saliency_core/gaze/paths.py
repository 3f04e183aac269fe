"""Next-fixation densities, and scanpaths sampled one fixation at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike

from saliency_core.errors import SaliencyError
from saliency_core.gaze import network
from saliency_core.gaze.network import FixationHistories
from saliency_core.gaze.screen import PageView, ScreenView, make_first_screen, softmax
from saliency_core.gaze.timing import FIRST_FIXATION_SECONDS, SACCADE_SECONDS
from saliency_core.gaze.weights import GazeWeights, read_weights
from saliency_core.models.prediction import Prediction
from saliency_core.types import Array

MAX_VIEWERS, MAX_SECONDS = 1000, 30
_CENTRE_TOLERANCE = 0.005
# The share of fixations that are independent of the history, as after a blink or a scroll.
_INDEPENDENT_SHARE = 0.03
_CANDIDATE_COUNT = 256
_BATCH_SIZE = 16


@dataclass(frozen=True, eq=False)
class Scanpath:
    """One simulated viewer's fixations, in order.

    Attributes:
        xy: Positions in image pixels, of shape (n, 2).
        start_ms: Onsets in milliseconds, of shape (n,).
        duration_ms: Durations in milliseconds, of shape (n,).
    """

    xy: Array
    start_ms: Array
    duration_ms: Array


def next_fixation(prediction: Prediction, history: ArrayLike = ()) -> Array:
    """Predict where a viewer fixates next.

    Args:
        prediction: The image and its saliency map.
        history: The viewer's fixations so far, oldest first, as (x, y) in image pixels. An initial
            central fixation is assumed if it is omitted.

    Returns:
        A low-resolution density of shape (rows, columns) that covers the image and sums to 1.

    Raises:
        SaliencyError: If `history` is not a list of finite (x, y) pairs.
    """
    return next(predict_next_fixations(prediction, [history]))


def predict_next_fixations(
    prediction: Prediction, histories: Iterable[ArrayLike], weights: GazeWeights | None = None
) -> Iterator[Array]:
    """Yield `next_fixation` for each of `histories`, preparing the image only once."""
    page, weights = PageView(prediction), weights or read_weights()

    def locate_history(history: ArrayLike) -> tuple[ScreenView, Array]:
        pixels = _validate_history(history).clip(0, prediction.size)
        screen = page.get_screen_at(pixels[-1, 1] if len(pixels) else 0)
        path = screen.to_points(pixels)
        # On a long page, ignore fixations outside the current screen.
        path = path[abs(path[:, 1]) <= screen.extent[1] / 2 + 0.01]
        if not len(path) or abs(path[0]).max() > _CENTRE_TOLERANCE:
            path = np.concatenate([np.zeros((1, 2)), path])
        return screen, path

    for screen, located in groupby(map(locate_history, histories), itemgetter(0)):
        for paths in batched(map(itemgetter(1), located), _BATCH_SIZE, strict=False):
            logits = network.compute_grid_logits(
                weights, screen, FixationHistories.from_paths(paths)
            )
            for density in softmax(logits):
                conditional = page.embed_density(screen, density)
                yield (1 - _INDEPENDENT_SHARE) * conditional + _INDEPENDENT_SHARE * page.density


def scanpaths(
    prediction: Prediction,
    viewers: int = 20,
    seconds: float = 5,
    seed: int = 0,
    weights: GazeWeights | None = None,
) -> list[Scanpath]:
    """Simulate viewers' scanpaths. On a long page, they stay on the first screen.

    Args:
        prediction: The image and its saliency map.
        viewers: The number of scanpaths, from 1 to 1000.
        seconds: The viewing time, from 1 to 30.
        seed: The random seed, 0 or more.
        weights: Gaze model weights to use instead of the bundled ones.

    Returns:
        One scanpath per viewer, without the initial central fixation.

    Raises:
        SaliencyError: If `viewers`, `seconds` or `seed` is out of range.
    """
    if not 1 <= viewers <= MAX_VIEWERS:
        raise SaliencyError(f"`viewers` must be from 1 to {MAX_VIEWERS}, not {viewers}.")
    if not 1 <= seconds <= MAX_SECONDS:
        raise SaliencyError(f"`seconds` must be from 1 to {MAX_SECONDS}, not {seconds}.")
    if seed < 0:
        raise SaliencyError(f"`seed` must be 0 or more, not {seed}.")
    screen, weights = make_first_screen(prediction), weights or read_weights()
    rng = np.random.default_rng(seed)
    paths = np.zeros((viewers, 1, 2), np.float32)
    starts = [FIRST_FIXATION_SECONDS * rng.lognormal(0, weights["durations"][1] / 2, viewers)]
    while (active_viewers := np.flatnonzero(starts[-1] < seconds)).size:
        histories = FixationHistories.from_paths(list(paths[active_viewers]))
        points = network.sample_candidates(screen, histories, _CANDIDATE_COUNT, rng)
        logits = network.compute_point_logits(weights, screen, histories, points)
        logits += network.compute_log_importance_weights(screen, histories, points)
        chosen = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        paths = np.pad(paths, [(0, 0), (0, 1), (0, 0)])
        paths[active_viewers, -1] = points[np.arange(len(active_viewers)), chosen]
        mean, sigma = weights["durations"]
        starts.append(starts[-1] + rng.lognormal(mean, sigma, viewers) + SACCADE_SECONDS)

    def build_scanpath(path: Array, times: Array) -> Scanpath:
        has_started = times[:-1] < seconds
        start, end = np.rint(
            1000 * np.stack([times[:-1], (times[1:] - SACCADE_SECONDS).clip(max=seconds)])
        )
        xy = screen.to_pixels(path[1:]).clip(0, np.subtract(screen.size, 0.01))
        return Scanpath(xy[has_started], start[has_started], (end - start)[has_started].clip(min=1))

    return list(map(build_scanpath, paths, np.transpose(starts), strict=True))


def scanpath_rows(paths: Iterable[Scanpath], image: str) -> list[dict[str, object]]:
    """Convert scanpaths to the rows of a study's fixations.csv.

    Args:
        paths: One scanpath per subject. Subjects are numbered from 1.
        image: The value of the `image` column.

    Returns:
        One dict per fixation, with image, subject, x, y, start_ms and duration_ms.
    """
    return [
        {"image": image, "subject": subject, "x": int(x), "y": int(y)}
        | {"start_ms": int(start), "duration_ms": int(duration)}
        for subject, path in enumerate(paths, start=1)
        for (x, y), start, duration in zip(path.xy, path.start_ms, path.duration_ms, strict=True)
    ]


def _validate_history(history: ArrayLike) -> Array:
    invalid_history = SaliencyError(
        "`history` must be a list of fixations, each with a finite x and y."
    )
    try:
        pixels = np.asarray(history, float)
    except (TypeError, ValueError) as error:
        raise invalid_history from error
    if pixels.size and (pixels.shape[1:] != (2,) or not np.isfinite(pixels).all()):
        raise invalid_history
    return pixels.reshape(-1, 2)

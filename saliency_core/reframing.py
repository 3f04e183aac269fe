"""A crop window that follows attention through a video with smooth, infrequent pans."""

from array import array
from collections.abc import Iterator

import cv2
import numpy as np

from saliency_core.crops import parse_aspect
from saliency_core.motion import FramePrediction
from saliency_core.types import Array, Size

_OFFSET_COUNT, _CELL_COUNT = 49, 96  # Along the cropped axis.
# The cost of a pan across the whole frame, in seconds of total attention.
_PAN_COST = 1.2
# The weight of attention at the crop's edge relative to its centre. It centres the subject.
_EDGE_WEIGHT = 0.5
_SMOOTHING_SECONDS = 0.5
_SAMPLE_SECONDS = 0.02
_MAX_FRAME_SECONDS = 1.0  # Limits the weight of a frame with a long duration.


class Reframing:
    """Plans a crop window for each frame of a video.

    Call `add` for every frame in order, then `windows`. A shot's path is planned when it ends.

    Args:
        frame_size: The video's (width, height) in pixels.
        aspect: The crop's aspect ratio, such as "9:16", or width / height.

    Raises:
        SaliencyError: If `aspect` is invalid.
    """

    def __init__(self, frame_size: Size, aspect: float | str) -> None:
        ratio = parse_aspect(aspect)
        self._axis = int(ratio * frame_size[1] > frame_size[0])
        target_size = round(frame_size[1] * ratio), round(frame_size[0] / ratio)
        # H.264 needs even sides.
        width, height = (
            min(max(target - target % 2, 2), limit)
            for target, limit in zip(target_size, frame_size, strict=True)
        )
        self.size: Size = width, height
        side, length = frame_size[self._axis], self.size[self._axis]
        self._offsets = np.linspace(0, side - length, _OFFSET_COUNT)
        cells = (np.arange(_CELL_COUNT) + 0.5) * side / _CELL_COUNT
        off_centre = np.abs(2 * (cells - self._offsets[:, None]) - length) / max(
            length, side / _CELL_COUNT
        )
        self._cell_weights = (off_centre <= 1) * (1 - (1 - _EDGE_WEIGHT) * off_centre**2)
        self._pan_costs = _PAN_COST * np.abs(self._offsets[:, None] - self._offsets) / side
        self._planned_offsets = array("i")
        self._start_shot()

    def add(self, frame_prediction: FramePrediction) -> None:
        """Append the next frame's prediction."""
        if frame_prediction.is_cut:
            self._plan_shot()
        duration = (
            min(frame_prediction.seconds - self._previous_seconds, _MAX_FRAME_SECONDS)
            if self._frame_times
            else _SAMPLE_SECONDS
        )
        self._frame_times.append(duration + (self._frame_times[-1] if self._frame_times else 0))
        self._previous_seconds: float = frame_prediction.seconds
        profile = frame_prediction.prediction.compute_density((_CELL_COUNT, _CELL_COUNT)).sum(
            axis=self._axis
        )
        # Viterbi step: the best score of a path that ends at each offset.
        transition_scores = self._scores - self._pan_costs
        self._backpointers.frombytes(transition_scores.argmax(axis=1).astype(np.uint8).tobytes())
        self._scores: Array = transition_scores.max(axis=1) + duration * (
            self._cell_weights @ profile
        )

    def windows(self) -> Iterator[tuple[slice, slice]]:
        """Yield each frame's (rows, columns) slices, so that its crop is `pixels[window]`."""
        self._plan_shot()
        for start in self._planned_offsets:
            x, y = (0, start) if self._axis else (start, 0)
            yield slice(y, y + self.size[1]), slice(x, x + self.size[0])

    def _start_shot(self) -> None:
        self._frame_times, self._backpointers = array("d"), array("B")
        # Breaks ties towards the centre.
        self._scores = -1e-6 * np.abs(np.linspace(-1, 1, _OFFSET_COUNT))

    def _plan_shot(self) -> None:
        if not self._frame_times:
            return
        indices = [int(self._scores.argmax())]
        for frame in range(len(self._frame_times) - 1, 0, -1):
            indices.append(self._backpointers[frame * _OFFSET_COUNT + indices[-1]])
        sample_times = np.arange(
            self._frame_times[0], self._frame_times[-1] + _SAMPLE_SECONDS, _SAMPLE_SECONDS
        )
        path = np.interp(sample_times, self._frame_times, self._offsets[indices[::-1]])
        sigma = _SMOOTHING_SECONDS / _SAMPLE_SECONDS
        (smoothed,) = cv2.GaussianBlur(path[None], (0, 1), sigma, borderType=cv2.BORDER_REPLICATE)
        self._planned_offsets.extend(
            np.interp(self._frame_times, sample_times, smoothed).round().astype(int)
        )
        self._start_shot()

"""Frame-by-frame prediction for a video or a camera."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from saliency_core.base.images import ImageSource, get_size, read_image, resize_array
from saliency_core.base.parallel import limit_blas_threads, parallel_map
from saliency_core.errors import require_extra
from saliency_core.models.prediction import Model, Prediction
from saliency_core.motion.change import (
    CELL_SIZE,
    FrameChange,
    compute_similarity,
    downsample_frame,
)
from saliency_core.motion.faces import FrameFaces
from saliency_core.motion.network import predict_density
from saliency_core.motion.shot import DENSITY_FLOOR, ShotState
from saliency_core.types import Array

ImagePredictor = Callable[[Array], Prediction]

_MIN_INTERVAL = 0.06  # In seconds. An earlier frame reuses the previous map, unless it is a cut.
# In seconds. Until the image model runs again, its map is moved along the optical flow.
_MIN_MODEL_INTERVAL = 0.09
# Relative to the previous similarity, which is low throughout fast action.
_CUT_SIMILARITY_RATIO = 0.58
_MIN_SHOT_SECONDS = 0.25  # Merges the consecutive cuts that a whip pan produces.


@dataclass(frozen=True)
class FramePrediction:
    """One frame's `prediction`, with its timestamp in `seconds`."""

    prediction: Prediction
    seconds: float
    is_cut: bool  # Whether it is the first frame after a cut.


@dataclass(frozen=True)
class FrameUpdate:
    """What one frame adds to the state of its shot."""

    grid: Array  # The image model's output.
    density: Array  # `grid` at the resolution of the motion stage.
    faces: FrameFaces
    change: FrameChange | None  # None for the first frame of a shot.
    interval: float
    is_cut: bool


class ShotTracker:
    """Detects cuts and updates the state of the current shot.

    `analyse_frame` and `apply_update` share no state, so the first may run ahead in another thread.
    """

    shot: ShotState

    def __init__(self, min_model_interval: float = _MIN_MODEL_INTERVAL) -> None:
        self._min_model_interval = min_model_interval
        self._frame: Array = np.empty(0)
        self._grid: Array = np.empty(0)
        self._seconds = self._shot_start = self._model_seconds = 0.0
        self._similarity = 1.0

    def process_frame(self, predict: ImagePredictor, pixels: Array, seconds: float) -> bool:
        """Update the state, and return whether the frame was predicted rather than skipped."""
        if update := self.analyse_frame(predict, pixels, seconds):
            self.apply_update(update)
        return update is not None

    def analyse_frame(
        self, predict: ImagePredictor, pixels: Array, seconds: float
    ) -> FrameUpdate | None:
        """Return the update for the next frame, or None if the frame is skipped."""
        frame, interval, change = downsample_frame(pixels), seconds - self._seconds, None
        is_cut = False
        if frame.shape == self._frame.shape and interval >= 0:
            cut_similarity = _CUT_SIMILARITY_RATIO * self._similarity
            # Frames that are similar without alignment need no optical flow to rule out a cut.
            if (
                interval < _MIN_INTERVAL
                and compute_similarity(frame, self._frame) >= cut_similarity
            ):
                return None
            change = FrameChange.from_frames(frame, self._frame)
            if change.similarity < cut_similarity:
                change, is_cut = None, seconds - self._shot_start >= _MIN_SHOT_SECONDS
            elif interval < _MIN_INTERVAL:
                return None
        if change and seconds - self._model_seconds < self._min_model_interval:
            self._grid = change.warp_grid(self._grid)
        else:
            self._grid, self._model_seconds = predict(pixels).grid, seconds
        if not change:
            self._shot_start = seconds
        self._frame, self._seconds = frame, seconds
        self._similarity = change.similarity if change else 1
        grid_size = frame.shape[1] // CELL_SIZE, frame.shape[0] // CELL_SIZE
        density = Prediction(pixels, self._grid).compute_density(grid_size)
        faces = FrameFaces(pixels, grid_size)
        return FrameUpdate(self._grid, density, faces, change, interval, is_cut)

    def apply_update(self, update: FrameUpdate) -> None:
        if update.change:
            self.shot.add_frame(update.density, update.faces, update.change, update.interval)
        else:
            self.shot = ShotState(update.density, update.faces)


class StreamPredictor:
    """Predicts the frames of one video or camera causally, in constant memory.

    Args:
        adds_motion: Whether to apply the motion stage to the image model's maps.
        centre_bias: The factor on the motion stage's centre bias. Values above 1 count as 1.
        weights: Motion network weights to use instead of the bundled ones.
    """

    def __init__(
        self,
        *,
        adds_motion: bool = True,
        centre_bias: float = 1.0,
        weights: Mapping[str, Array] | None = None,
    ) -> None:
        self._adds_motion, self._centre_bias, self._weights = adds_motion, centre_bias, weights
        self._tracker = ShotTracker(_MIN_MODEL_INTERVAL if adds_motion else 0)

    @classmethod
    def from_model(cls, model: Model, *, centre_bias: float = 1.0) -> Self:
        """Create a stream for `model`. A baseline is a fixed formula, and gets no motion stage."""
        is_trained = model.config is not None
        return cls(adds_motion=is_trained, centre_bias=centre_bias)

    def predict(
        self, predict: ImagePredictor, frame: ImageSource, seconds: float
    ) -> FramePrediction:
        """Predict `frame` with the image model `predict`. `seconds` may have any origin."""
        pixels = read_image(frame)
        with limit_blas_threads():
            update = self._tracker.analyse_frame(predict, pixels, seconds)
            return self._finish_frame(pixels, seconds, update)

    def predict_frames(
        self, predict: ImagePredictor, frames: Iterable[tuple[float, Array]]
    ) -> Generator[FramePrediction]:
        """Predict each (seconds, pixels) of `frames`, running `predict` ahead in another thread."""

        def analyse_frame(frame: tuple[float, Array]) -> tuple[Array, float, FrameUpdate | None]:
            seconds, pixels = frame[0], read_image(frame[1])
            return pixels, seconds, self._tracker.analyse_frame(predict, pixels, seconds)

        with closing(parallel_map(analyse_frame, frames, worker_count=1)) as analysed_frames:
            yield from starmap(self._finish_frame, analysed_frames)

    def _finish_frame(
        self, pixels: Array, seconds: float, update: FrameUpdate | None
    ) -> FramePrediction:
        if update:
            self._grid = update.grid
            if self._adds_motion:
                self._tracker.apply_update(update)
                self._grid = self._apply_motion(update.grid, self._tracker.shot)
        is_cut = update is not None and update.is_cut
        return FramePrediction(Prediction(pixels, self._grid), seconds, is_cut)

    def _apply_motion(self, grid: Array, shot: ShotState) -> Array:
        learned = predict_density(
            shot.compute_features(self._centre_bias), shot.density, self._weights
        )
        density = shot.density + shot.activity * (learned - shot.density)
        # Apply the result as a factor, which preserves the detail of the image model's finer grid.
        size = max(get_size(grid), get_size(density))
        image_density = resize_array((grid / grid.mean()).astype(np.float32), size) + np.float32(
            DENSITY_FLOOR
        )
        log_factor = np.log(density / resize_array(image_density, get_size(density)))
        return image_density * np.exp(cv2.resize(log_factor, size, interpolation=cv2.INTER_CUBIC))


def frame_predictor(
    model: Model, centre_bias: float = 1.0, screen_height: int = 0
) -> Callable[[ImageSource, float], FramePrediction]:
    """Create a stateful predictor for one stream of frames.

    Args:
        model: The image model. A baseline gets no motion stage.
        centre_bias: The factor on the model's centre bias, from 0 to 10.
        screen_height: As for `Model.predict`; 0 disables tiling.

    Returns:
        A function from a frame and its timestamp in seconds to a `FramePrediction`.
    """
    stream, predict = _create_stream(model, centre_bias, screen_height)
    return partial(stream.predict, predict)


def predict_frames(
    model: Model,
    frames: Iterable[tuple[float, Array]],
    centre_bias: float = 1.0,
    screen_height: int = 0,
) -> Generator[FramePrediction]:
    """Yield the results of `frame_predictor` for each (seconds, pixels), using two threads."""
    stream, predict = _create_stream(model, centre_bias, screen_height)
    return stream.predict_frames(predict, frames)


def _create_stream(
    model: Model, centre_bias: float, screen_height: int
) -> tuple[StreamPredictor, ImagePredictor]:
    stream = StreamPredictor.from_model(model, centre_bias=centre_bias)
    return stream, partial(model.predict, centre_bias=centre_bias, screen_height=screen_height)


def predict_video(
    model: Model, path: str | Path, *, centre_bias: float = 1.0
) -> Iterator[FramePrediction]:
    """Predict every frame of a video file.

    Args:
        model: The image model. A baseline gets no motion stage.
        path: The video file.
        centre_bias: The factor on the model's centre bias, from 0 to 10.

    Yields:
        One `FramePrediction` per frame, in order.

    Raises:
        SaliencyError: If the `video` extra is not installed or the file cannot be decoded.
    """
    require_extra("video", "Video")
    from saliency_core.base.video import VideoSource

    yield from predict_frames(model, VideoSource(path).iter_frames(), centre_bias)

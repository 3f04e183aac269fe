"""The state of the current shot, and the motion network's input features."""

import math

import cv2
import numpy as np

from saliency_core.motion.change import FrameChange, make_coordinate_grid, warp_array
from saliency_core.motion.faces import CENTRE, HEIGHT, MOVEMENT, OUTLINE, SIZE, FrameFaces
from saliency_core.types import Array

# The time constants of the running means, in seconds.
_MEAN_TIME_CONSTANTS, _FIXED_TIME_CONSTANTS = np.array([0.15, 0.6, 2.5]), np.array([0.3, 1.5])
_SPEED_SCALE = 0.01  # In units of sqrt(frame area) per second. Speeds are logarithmic above it.
_TYPICAL_INTERVAL = 1 / 15
_HALF_ACTIVITY_SPEED = 0.15  # The log speed at which the network's output has a weight of 0.5.
DENSITY_FLOOR, _LOG_OFFSET = 1e-4, 0.01  # Relative to a density whose mean is 1.
_DENORMAL_GUARD = np.float32(1e-9)
_MAX_AGE_SECONDS = 5  # The age at which newly visible content stops being new.


class ShotState:
    """Running means of the density, speed, residual and face maps since the last cut.

    They are warped along the optical flow, except `_fixed_means`, which stay in frame coordinates.
    """

    def __init__(self, density: Array, faces: FrameFaces) -> None:
        self.seconds = 0.0
        self._latest_density, self._faces, self._camera_speed = density / density.mean(), faces, 0.0
        first = np.dstack([self._latest_density, *np.zeros((2, *density.shape), np.float32)])
        self._means = np.stack([first] * len(_MEAN_TIME_CONSTANTS))
        self._face_means = np.stack([faces.compute_maps()] * len(_MEAN_TIME_CONSTANTS))
        self._fixed_means = np.stack([first[..., :2]] * len(_FIXED_TIME_CONSTANTS))
        self._age = np.full(density.shape, _MAX_AGE_SECONDS, np.float32)

    def add_frame(
        self, density: Array, faces: FrameFaces, change: FrameChange, interval: float
    ) -> None:
        """Update the means with a frame that comes `interval` seconds after the previous one."""
        self.seconds += interval
        self._latest_density = density / density.mean()
        self._camera_speed = math.log1p(change.camera_motion / interval / _SPEED_SCALE)
        speed = np.log1p(change.object_motion / (interval * _SPEED_SCALE))
        # Intensity changes grow sublinearly with the interval, unlike distances.
        scale = math.sqrt(_TYPICAL_INTERVAL / interval)
        current = np.dstack([self._latest_density, speed, np.log1p(change.residual * scale)])
        face_maps, self._faces = faces.compute_maps(self._faces, scale), faces
        # Means that decay towards zero would become denormal floats, which are slow.
        current, face_maps = current + _DENORMAL_GUARD, face_maps + _DENORMAL_GUARD

        def compute_update_rates(time_constants: Array) -> Array:
            return np.maximum(-np.expm1(-interval / time_constants), interval / self.seconds)

        for means, newest in ((self._means, current), (self._face_means, face_maps)):
            for mean, rate in zip(
                means, compute_update_rates(_MEAN_TIME_CONSTANTS).tolist(), strict=True
            ):
                mean[:] = rate * newest + (1 - rate) * warp_array(mean, change.origins)
        self._fixed_means += compute_update_rates(_FIXED_TIME_CONSTANTS)[:, None, None, None] * (
            current[..., :2] - self._fixed_means
        )
        age = warp_array(self._age, change.origins, cv2.BORDER_CONSTANT)
        self._age = np.minimum(age + np.float32(interval), _MAX_AGE_SECONDS)

    @property
    def density(self) -> Array:
        """The image model's density, smoothed over time, with a mean of about 1."""
        return self._means[0, ..., 0] + np.float32(DENSITY_FLOOR)

    @property
    def activity(self) -> float:
        """The weight of the network's output: 0 if nothing has moved, rising towards 1."""
        max_speed = float(_apply_blur(self._means[-1, ..., 1], 1.5).max())
        return max_speed**2 / (max_speed**2 + _HALF_ACTIVITY_SPEED**2)

    def compute_features(self, centre_bias: float = 1.0) -> Array:
        """Return shape (rows, columns, features), of about unit scale and left-right symmetric."""
        groups = (
            self._compute_image_features(),
            self._compute_motion_features(),
            self._compute_face_features(),
        )
        others = (
            self._compute_position_features() * min(centre_bias, 1),
            self._compute_global_features(),
        )
        return np.dstack([*(feature for group in groups for feature in group), *others]).astype(
            np.float32
        )

    @property
    def _attention_weights(self) -> Array:
        """Weights that sum to 1 and emphasise the salient cells."""
        return self.density**2 / (self.density**2).sum()

    def _compute_image_features(self) -> list[Array]:
        density = self.density
        history = np.dstack([self._latest_density, *self._means[..., 0]])
        surroundings = np.dstack([_apply_blur(density, 2), _apply_blur(density, 8)])
        # Fixations on a moving face are lower and more concentrated than on a still one.
        log_density = np.log(_apply_blur(density, 1) + 0.3)
        gradient_y, gradient_x = np.gradient(log_density)
        past = _apply_blur(np.dstack(list(self._fixed_means[..., 0])), 1.5)
        return [
            np.log(history + _LOG_OFFSET) / 2,
            2 * history[..., ::2] / history[..., ::2].max(axis=(0, 1)),
            np.log((density[..., None] + _LOG_OFFSET) / (surroundings + _LOG_OFFSET)),
            np.log((past + 0.1) / (_apply_blur(density, 1.5)[..., None] + 0.1)),
            2 * density / cv2.dilate(density, np.ones((9, 9))) - 1,
            3 * gradient_y,
            8 * np.gradient(gradient_y, axis=0),
            8 * np.gradient(gradient_x, axis=1),
        ]

    def _compute_motion_features(self) -> list[Array]:
        motion = np.dstack(list(self._means[..., 1:]))
        local = _apply_blur(motion, 1.5)
        past = _apply_blur(np.dstack(list(self._fixed_means[..., 1])), 1.5)
        weighted_mean = (self._attention_weights[..., None] * local).sum(axis=(0, 1))
        return [
            local - 1,
            2 * (local - weighted_mean),
            2 * (_apply_blur(motion, 0.7) - local),
            past - past.mean(axis=(0, 1)),
            2 * np.exp(-_apply_blur(self._age, 1) / 1.5),
        ]

    def _compute_face_features(self) -> list[Array]:
        recent, longer, longest = self._face_means
        features = [
            recent[..., [OUTLINE, CENTRE, HEIGHT, SIZE]] * (1, 2, 3, 1),
            np.log(recent[..., CENTRE] + 0.02) / 2 + 1,
            longest[..., OUTLINE],
            np.full_like(self._age, longer[..., OUTLINE].max()),
        ]
        # Each face's movement, relative to the mean over all faces.
        for means in self._face_means:
            totals = self.density.ravel() @ means.reshape(self._age.size, -1)
            weighted_mean = totals[MOVEMENT] / (totals[OUTLINE] + 1e-3)
            features.append(2 * (means[..., MOVEMENT] - weighted_mean * means[..., OUTLINE, None]))
        return features

    def _compute_position_features(self) -> Array:
        position = (2 * make_coordinate_grid(self._age) + 1) / self._age.shape[::-1] - 1
        return np.dstack([2 * position**2, position[..., 1]])

    def _compute_global_features(self) -> Array:
        focus = math.log((self.density * self._attention_weights).sum()) - 2
        features = [
            focus,
            self._camera_speed / 2,
            math.exp(-self.seconds / 0.5),
            math.exp(-self.seconds / 3),
        ]
        return np.full((*self._latest_density.shape, len(features)), features, np.float32)


def _apply_blur(values: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(values, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)

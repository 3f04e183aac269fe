"""Face position and movement features. Viewers tend to fixate the person who is speaking."""

import cv2
import numpy as np

from saliency_core.base.images import resize_array
from saliency_core.detection.faces import detect_faces
from saliency_core.motion.change import CELL_SIZE, make_coordinate_grid, warp_array
from saliency_core.types import Array, Size

OUTLINE, CENTRE, HEIGHT, SIZE = range(4)  # Channel indices of the face maps.
MOVEMENT = slice(4, 8)

_FACE_CELL_SIZE = 9  # Pixels per cell. Mouth movement needs a higher resolution than `CELL_SIZE`.
_MIN_FACE_SCORE = 0.6
_MAX_FACE_COUNT = 8
_TYPICAL_FACE_HEIGHT = 7  # In cells.
_PATCH_SIZE, _PATCH_MARGIN = 32, 8  # The side of an extracted face and its margin, in pixels.
_EYES, _MOUTH, _FACE = np.s_[14:28, 14:34], np.s_[29:40, 16:32], np.s_[12:38, 12:36]
# Each movement feature is logarithmic above its scale.
_MOVEMENT_SCALES = np.array([0.03, 0.03, 0.05, 0.1])


class FrameFaces:
    """The faces detected in one frame."""

    def __init__(self, pixels: Array, grid_size: Size) -> None:
        self._grid_size = grid_size
        resized = resize_array(
            pixels, (_FACE_CELL_SIZE * grid_size[0], _FACE_CELL_SIZE * grid_size[1])
        )
        self._grey = cv2.cvtColor(resized, cv2.COLOR_RGB2GRAY)
        self._boxes = detect_faces(resized, _MIN_FACE_SCORE, (CELL_SIZE * grid_size[0],))[
            :_MAX_FACE_COUNT
        ]

    def compute_maps(self, previous: FrameFaces | None = None, scale: float = 1) -> Array:
        """Return shape (rows, columns, 8). `scale` normalises the movement since `previous`."""
        maps = np.zeros((*self._grid_size[::-1], MOVEMENT.stop), np.float32)
        cell_x, cell_y = (np.arange(count) + 0.5 for count in self._grid_size)

        def make_gaussian(x: float, y: float, sigmas: Array) -> Array:
            return np.outer(
                _evaluate_gaussian((cell_y - y) / sigmas[1]),
                _evaluate_gaussian((cell_x - x) / sigmas[0]),
            )

        for box in self._boxes:
            top_left, bottom_right = box.reshape(2, 2) / _FACE_CELL_SIZE
            (x, y), size = (top_left + bottom_right) / 2, bottom_right - top_left
            nose_y = y + 0.1 * size[1]
            outline = make_gaussian(x, nose_y, size / 2)
            maps[..., OUTLINE] += outline
            maps[..., CENTRE] += make_gaussian(x, nose_y + 0.5, np.hypot(1, 0.12 * size))
            maps[..., HEIGHT] += outline * (cell_y[:, None] - y) / size[1]
            maps[..., SIZE] += outline * np.log(size[1] / _TYPICAL_FACE_HEIGHT)
            if previous:
                movement = _measure_movement(self._extract_patch(box), previous._extract_patch(box))
                maps[..., MOVEMENT] += outline[..., None] * np.log1p(
                    scale * movement / _MOVEMENT_SCALES
                )
        return maps

    def _extract_patch(self, box: Array) -> Array:
        steps = (box[2:] - box[:2]) / _PATCH_SIZE
        matrix = np.column_stack([np.diag(steps), box[:2] - _PATCH_MARGIN * steps])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = (_PATCH_SIZE + 2 * _PATCH_MARGIN,) * 2
        return cv2.warpAffine(self._grey, matrix, size, None, flags, cv2.BORDER_REPLICATE)


def _measure_movement(face: Array, previous: Array) -> Array:
    """Return the intensity change at the mouth and eyes, and the movement of the jaw and head."""
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    estimator.setFinestScale(0)
    flow = estimator.calc(face, previous, None)  # type: ignore[call-overload]
    head = np.median(flow[_EYES], axis=(0, 1))
    warped = warp_array(previous.astype(np.float32), make_coordinate_grid(face) + head)
    change = np.abs(face - warped) / (face[_FACE].std() + 4)
    jaw = np.abs(flow[_MOUTH][..., 1] - head[1])
    return np.array([change[_MOUTH].mean(), change[_EYES].mean(), jaw.mean(), np.hypot(*head)])


def _evaluate_gaussian(distances: Array) -> Array:
    return np.exp(np.maximum(-(distances**2) / 2, -20))

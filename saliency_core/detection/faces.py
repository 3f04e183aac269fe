"""Face detection with YuNet."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from saliency_core.detection.bands import detect_in_bands
from saliency_core.models.runtime.onnx_runtime import create_detector_session
from saliency_core.types import Array

FACE_MODEL_PATH = Path(__file__).with_name("yunet") / "model.onnx"
CONFIDENT_FACE_SCORE = 0.75


def detect_faces(
    image: Array, min_score: float, input_widths: tuple[int, ...] = (320, 640)
) -> Array:
    """Return the boxes, of shape (n, 4), of the faces that score at least `min_score` (0 to 1).

    The detector runs at each of `input_widths`. The smaller widths find the larger faces.
    """
    return detect_faces_with_scores(image, min_score, input_widths)[:, :4]


def detect_faces_with_scores(
    image: Array, min_score: float, input_widths: tuple[int, ...] = (320, 640)
) -> Array:
    """Return the boxes of `detect_faces`, with the score as a fifth column."""

    def detect_in_band(band: Array) -> Array:
        detections = []
        pixels = band.transpose(2, 0, 1)[None].astype(np.float32)
        # On each of three grids, a cell gives an offset, the logarithm of a size, and a score.
        for (grid,) in _load_yunet().run(None, {"input": pixels}):
            rows, columns = np.nonzero(grid[4] >= min_score)
            cells, stride = grid[:, rows, columns].T, len(band) / grid.shape[1]
            centres = (np.c_[columns, rows] + cells[:, :2]) * stride
            half_sizes = np.exp(cells[:, 2:4]) * stride / 2
            detections.append(np.c_[centres - half_sizes, centres + half_sizes, cells[:, 4]])
        return np.concatenate(detections)

    detections = np.concatenate(
        [detect_in_bands(image, input_width, detect_in_band) for input_width in input_widths]
    )
    xywh_boxes = np.hstack([detections[:, :2], detections[:, 2:4] - detections[:, :2]])
    return detections[
        list(cv2.dnn.NMSBoxes(xywh_boxes.tolist(), detections[:, 4].tolist(), 0, 0.3)), :
    ]


@cache
def _load_yunet() -> onnxruntime.InferenceSession:
    return create_detector_session(FACE_MODEL_PATH)

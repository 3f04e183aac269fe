"""Text detection and recognition with RapidOCR's bundled models.

They run directly on ONNX Runtime, because importing RapidOCR takes longer than a detection. The
pre- and postprocessing give RapidOCR's results, which the tests check.
"""

import math
from functools import cache
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pyclipper

from saliency_core.detection.bands import detect_in_bands
from saliency_core.models.runtime.onnx_runtime import create_detector_session, flush_denormals
from saliency_core.types import Array

_MIN_TEXT_SCORE = 0.8
_MIN_BAND_HEIGHT = 1024
_MAX_ASPECT = 16  # Recognition time is proportional to a line's width / height.
# The parameters of Differentiable Binarization (Liao et al. 2020), with RapidOCR's values.
_MIN_PIXEL_SCORE, _MIN_LINE_SCORE, _UNCLIP_RATIO = 0.3, 0.5, 1.6
_MIN_CONTOUR_SIDE, _MIN_LINE_SIDE, _MAX_CONTOUR_COUNT = 3, 5, 1000
_ROW_TOLERANCE = 10  # Lines whose tops differ by fewer pixels are sorted from left to right.
_RECOGNISER_HEIGHT, _MIN_RECOGNISER_WIDTH = 48, 320


def detect_text_lines(image: Array, input_width: int = 1024) -> Array:
    """Return the boxes of text lines. A larger `input_width` finds smaller text, but is slower."""
    return detect_in_bands(image, input_width, _detect_in_band, _MIN_BAND_HEIGHT)


def recognise_text(line: Array) -> str:
    """Return the text in the image of one `line`, or "" if it is illegible."""
    width = _RECOGNISER_HEIGHT * (line.shape[1] / len(line))
    input_width = max(int(width), _MIN_RECOGNISER_WIDTH)
    resized = cv2.resize(line, (min(math.ceil(width), input_width), _RECOGNISER_HEIGHT))
    session, alphabet = _load_recogniser()
    probabilities = _run_model(session, resized[..., ::-1], input_width)
    # Greedy CTC decoding: drop repeats, and the blank token 0.
    tokens = probabilities.argmax(axis=1)
    is_character = (tokens != 0) & (np.diff(tokens, prepend=0) != 0)
    if not is_character.any() or probabilities[is_character].max(axis=1).mean() < _MIN_TEXT_SCORE:
        return ""
    return " ".join("".join(alphabet[token] for token in tokens[is_character]).split())


def read_line(image: Array, line: Array) -> str:
    """Return the start of the text in the box `line` of `image`, or "" if it is not text.

    The detector also fires on objects, which are illegible or read as one character: a cup as "8".
    """
    left, top, right, bottom = line.round().astype(int)
    text = recognise_text(image[top:bottom, left : min(right, left + _MAX_ASPECT * (bottom - top))])
    return text if len(text) > 1 and any(map(str.isalnum, text)) else ""


def _detect_in_band(band: Array) -> Array:
    """Return the boxes of the lines in the BGR image `band`, in reading order."""
    height, width = band.shape[:2]
    (scores,) = _run_model(_load_detector(), band, width)
    mask = cv2.dilate((scores > _MIN_PIXEL_SCORE).astype(np.uint8), np.ones((2, 2), np.uint8))
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    lines = (_fit_line(contour, scores) for contour in contours[:_MAX_CONTOUR_COUNT])
    corners = np.reshape([line for line in lines if line is not None], (-1, 4, 2))
    corners = corners.round().clip(0, (width - 1, height - 1))
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])[_compute_reading_order(corners)]


def _compute_reading_order(corners: Array) -> Array:
    """Return the indices that sort lines, of shape (n, 4, 2), by their top left corners."""
    top_lefts = [min(sorted(line)[:2], key=lambda corner: corner[1]) for line in corners.tolist()]
    x, y = np.reshape(top_lefts, (-1, 2)).T
    order = y.argsort(stable=True)
    rows = np.cumsum(np.diff(y[order], prepend=0) >= _ROW_TOLERANCE)
    return order[np.lexsort((x[order], rows))]


def _fit_line(contour: Array, scores: Array) -> Array | None:
    """Return the four corners of the line around `contour`, or None if it is small or faint."""
    rectangle = cv2.minAreaRect(contour)
    corners, sides = cv2.boxPoints(rectangle), rectangle[1]
    if min(sides) < _MIN_CONTOUR_SIDE or _compute_mean_score(scores, corners) < _MIN_LINE_SCORE:
        return None
    # The network predicts each line shrunk by a margin that depends on its area and perimeter.
    offset = pyclipper.PyclipperOffset()
    offset.AddPath(corners, pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
    outline = offset.Execute(_UNCLIP_RATIO * math.prod(sides) / (2 * sum(sides)))
    rectangle = cv2.minAreaRect(np.concatenate(outline))
    return cv2.boxPoints(rectangle) if min(rectangle[1]) >= _MIN_LINE_SIDE else None


def _compute_mean_score(scores: Array, corners: Array) -> float:
    """Return the mean of `scores` inside the polygon `corners`."""
    left, top = np.floor(corners.min(axis=0)).astype(int).clip(min=0)
    right, bottom = np.ceil(corners.max(axis=0)).astype(int) + 1
    window = scores[top:bottom, left:right]
    polygon = (corners - (left, top)).astype(np.int32)
    return cv2.mean(window, cv2.fillPoly(np.zeros(window.shape, np.uint8), [polygon], 1))[0]


def _run_model(session: onnxruntime.InferenceSession, pixels: Array, input_width: int) -> Array:
    """Run `session` on BGR `pixels`, scaled to [-1, 1] and zero-padded to `input_width`."""
    inputs = np.zeros((1, 3, len(pixels), input_width), np.float32)
    inputs[..., : pixels.shape[1]] = pixels.transpose(2, 0, 1) / np.float32(127.5) - 1
    return np.asarray(session.run(None, {"x": inputs})[0][0])


@cache
def _load_detector() -> onnxruntime.InferenceSession:
    return create_detector_session(flush_denormals(find_model_path("det")))


@cache
def _load_recogniser() -> tuple[onnxruntime.InferenceSession, list[str]]:
    """Return the session, and the character of each token."""
    session = create_detector_session(find_model_path("rec"))
    characters = session.get_modelmeta().custom_metadata_map["character"].splitlines()
    return session, ["", *characters, " "]


def find_model_path(task: str) -> Path:
    """Return the path of RapidOCR's bundled model for `task`, which is "det" or "rec"."""
    return min(Path(str(files("rapidocr") / "models")).glob(f"*_{task}_*.onnx"))

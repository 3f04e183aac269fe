"""How often crops keep the most fixated head whole, and the accuracy of face detection."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.timing import Measurements
from saliency_core.crops import Crop, smart_crops
from saliency_core.detection.elements import suggest_face_boxes
from saliency_core.detection.text import detect_text_lines
from saliency_core.types import Array

ASPECTS = ("1:1", "9:16", "3:1")
_MARGINS = np.array([-0.25, -0.5, 0.25, 0])  # In widths and heights of the head's box.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    yield from _measure_heads(data / "crowd")
    model = saliency_core.load("fast")
    is_cut = []
    for path in sorted((data / "posters/images").iterdir()):
        prediction = model.predict(path)
        if len(lines := detect_text_lines(prediction.image)):
            largest = lines[(lines[:, 2:] - lines[:, :2]).prod(axis=1).argmax()]
            # Remove the detector's margin around the text.
            largest += np.array([1, 1, -1, -1]) * np.min(largest[2:] - largest[:2]) / 6
            is_cut += [
                _classify_overlap(largest, crop) == "cut"
                for crop in smart_crops(prediction, ASPECTS)
            ]
    yield "posters, largest line of text cut", 100 * np.mean(is_cut), "%"


def _measure_heads(directory: Path) -> Measurements:
    model = saliency_core.load("fast")
    boxes = _read_rows_by_image(directory / "faces.csv", "x", "y", "width", "height")
    fixations = _read_rows_by_image(directory / "fixations.csv", "x", "y")
    paths = {path.stem: path for path in (directory / "images").iterdir()}
    image_rows = list(csv.DictReader((directory / "images.csv").read_text().splitlines()))
    all_failures = []
    for split in ("train", "val"):
        outcomes, is_main_detected = [], []
        is_true_positive: list[bool] = []
        for row in (row for row in image_rows if row["split"] == split):
            prediction, head_boxes = model.predict(paths[row["image"]]), boxes[row["image"]]
            scale = prediction.size[0] / int(row["width"])
            heads = np.hstack([head_boxes[:, :2], head_boxes[:, :2] + head_boxes[:, 2:]]) * scale
            main_index = (
                _test_containment(heads, fixations[row["image"]] * scale).sum(axis=1).argmax()
            )
            head = heads[main_index] + _MARGINS * np.tile(head_boxes[main_index, 2:], 2) * scale
            head = head.clip(0, prediction.size * 2)
            outcomes.append(
                [_classify_overlap(head, crop) for crop in smart_crops(prediction, ASPECTS)]
            )
            faces = suggest_face_boxes(prediction.image)
            containment = _test_containment(heads, (faces[:, :2] + faces[:, 2:]) / 2)
            is_true_positive += map(bool, np.asarray(containment.any(axis=0)))
            is_main_detected.append(containment[main_index].any())
        failures = np.array(outcomes) != "whole"
        all_failures.append(failures)
        yield f"crowd {split}, main head cut or lost", 100 * failures.mean(), "%"
        yield f"crowd {split}, main head cut", 100 * np.mean(np.array(outcomes) == "cut"), "%"
        for aspect, share in zip(ASPECTS, failures.mean(axis=0), strict=True):
            yield f"crowd {split}, main head cut or lost at {aspect}", 100 * share, "%"
        yield (
            f"crowd {split}, suggested faces on a marked head",
            100 * np.mean(is_true_positive),
            "%",
        )
        yield f"crowd {split}, main head found as a face", 100 * np.mean(is_main_detected), "%"
    yield "crowd, main head cut or lost", 100 * np.concatenate(all_failures).mean(), "%"


def _classify_overlap(box: Array, crop: Crop) -> str:
    start, end = np.array([crop.x, crop.y]), np.array([crop.x + crop.width, crop.y + crop.height])
    if (start <= box[:2]).all() and (box[2:] <= end).all():
        return "whole"
    return "cut" if (start < box[2:]).all() and (box[:2] < end).all() else "lost"


def _test_containment(boxes: Array, points: Array) -> Array:
    return np.asarray(((boxes[:, None, :2] <= points) & (points <= boxes[:, None, 2:])).all(axis=2))


def _read_rows_by_image(path: Path, *columns: str) -> dict[str, Array]:
    rows = defaultdict(list)
    for row in csv.DictReader(path.read_text().splitlines()):
        rows[row["image"]].append([float(row[column]) for column in columns])
    return {image: np.array(values) for image, values in rows.items()}

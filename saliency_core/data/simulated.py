"""Synthetic studies, for trying the tools without eye-tracking data. All gaze is simulated."""

import json
from pathlib import Path

import cv2
import numpy as np

from saliency_core.base.files import csv_text, to_bytes, write_files
from saliency_core.base.images import encode_image
from saliency_core.errors import SaliencyError
from saliency_core.types import Array, Size

_SUBJECT_COUNT, _FIXATIONS_PER_SCANPATH = 3, 5
_GRID_POSITIONS = np.array([(x, y) for x in (125, 320, 515) for y in (110, 370)])
_WORDS = ("EXIT", "OPEN", "SALE", "STOP")
# By task: the probability of fixating the disc, the word, the square and the centre.
_TARGET_PROBABILITIES = {"free": (0.5, 0.25, 0.15, 0.1), "search": (0.15, 0.65, 0.1, 0.1)}
_REPORT_HEADER = (
    "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tCURRENT_FIX_START\tCURRENT_FIX_DURATION\t"
    "CURRENT_FIX_X\tCURRENT_FIX_Y\tpicture\ttask"
)


def write_simulated_study(
    directory: str | Path, image_count: int = 12, size: Size = (96, 64)
) -> Path:
    """Write a study in the native layout: images of a red disc, with fixations around the disc."""
    directory = Path(directory)
    random = np.random.default_rng(0)
    radius = min(size) // 9
    rows = []
    files: dict[Path, bytes | str] = {}
    for index in range(image_count):
        centre = (random.uniform(0.2, 0.8, 2) * size).astype(int)
        pixels = np.full((size[1], size[0], 3), 120, np.uint8)
        cv2.circle(pixels, centre.tolist(), radius, (255, 20, 20), cv2.FILLED)
        files[directory / f"images/{index:03}.png"] = encode_image(pixels, ".png")
        for subject in range(_SUBJECT_COUNT):
            points = (
                random.normal(centre, 0.4 * radius, (_FIXATIONS_PER_SCANPATH, 2))
                .round()
                .clip(0, np.subtract(size, 1))
            )
            rows += [
                {"image": f"{index:03}", "subject": subject, "x": x, "y": y} for x, y in points
            ]
    files[directory / "fixations.csv"] = csv_text(rows)
    files[directory / "dataset.json"] = json.dumps({"sigma": round(0.6 * radius)})
    return _write_study_files(directory, files)


def write_simulated_export(
    directory: str | Path, image_count: int = 12, subject_count: int = 8
) -> Path:
    """Write stimuli/, regions.csv and report.tsv, a simulated EyeLink Data Viewer fixation report.

    The 640x480 images are centred on a 1280x1024 screen. Subjects whose task is "search" mostly
    fixate the word, and those whose task is "free" the disc. The output is deterministic.

    Args:
        directory: The output directory.
        image_count: The number of stimuli.
        subject_count: The number of subjects. Each has eight fixations per image.

    Returns:
        `directory` as a path.

    Raises:
        SaliencyError: If an output file exists with different contents.
    """
    directory = Path(directory)
    random = np.random.default_rng(0)
    files: dict[Path, bytes | str] = {}
    rows, regions = [], []
    for index in range(1, image_count + 1):
        name = f"scene{index:02}.png"
        positions = _GRID_POSITIONS[random.permutation(len(_GRID_POSITIONS))[:3]] + random.integers(
            -25, 25, (3, 2)
        )
        files[directory / "stimuli" / name] = encode_image(_draw_scene(positions, index), ".png")
        regions += [
            {
                "picture": name,
                "name": region_name,
                "x": x - 70,
                "y": y - 55,
                "width": 140,
                "height": 110,
            }
            for region_name, (x, y) in zip(
                ("disc", "word", "square"), positions.tolist(), strict=True
            )
        ]
        for subject in range(subject_count):
            task, start = ("free", "search")[subject % 2], 0
            # Target 3 is the centre, where every scanpath starts.
            targets = [3, *random.choice(4, 7, p=_TARGET_PROBABILITIES[task])]
            for x, y in random.normal(np.vstack([positions, (320, 240)])[targets], 20):
                duration = int(random.integers(150, 400))
                cells = (
                    f"P{subject + 1}",
                    index,
                    start,
                    duration,
                    f"{x + 320:.1f}",
                    f"{y + 272:.1f}",
                )
                rows.append("\t".join(map(str, (*cells, name, task))))
                start += duration + 40
    files[directory / "report.tsv"] = "\n".join([_REPORT_HEADER, *rows, ""])
    files[directory / "regions.csv"] = csv_text(regions)
    return _write_study_files(directory, files)


def _draw_scene(positions: Array, index: int) -> Array:
    gradient = np.linspace((170, 200, 225), (225, 225, 205), 480).astype(np.uint8)
    pixels = np.repeat(gradient[:, None], 640, axis=1)
    disc, word, square = positions
    cv2.circle(pixels, disc.tolist(), 38, (220, 40, 30), cv2.FILLED, cv2.LINE_AA)
    text, corner = _WORDS[index % len(_WORDS)], np.add(word, (-55, 14)).tolist()
    cv2.putText(pixels, text, corner, cv2.FONT_HERSHEY_DUPLEX, 1.4, (30, 30, 50), 3, cv2.LINE_AA)
    cv2.rectangle(pixels, (square - 32).tolist(), (square + 32).tolist(), (90, 140, 110), -1)
    return pixels


def _write_study_files(directory: Path, files: dict[Path, bytes | str]) -> Path:
    for path, content in files.items():
        if path.exists() and path.read_bytes() != to_bytes(content):
            raise SaliencyError(f"{path} belongs to another study. Choose another directory.")
    write_files(files)
    return directory


def draw_fixations(density: Array, count: int, seed: int = 0) -> Array:
    """Sample fixations from a density, with replacement.

    Args:
        density: Non-negative weights of shape (height, width), at any scale.
        count: The number of fixations.
        seed: The seed of the random generator.

    Returns:
        Integer pixel coordinates (x, y), of shape (count, 2).

    Raises:
        ValueError: If `density` has negative or non-finite values, or sums to zero.
    """
    weights = density.ravel().astype(float)
    pixels = np.random.default_rng(seed).choice(density.size, count, p=weights / weights.sum())
    return np.column_stack(np.unravel_index(pixels, density.shape)[::-1])

"""The error of measured text contrast, on lines drawn in known colours."""

from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.timing import Measurements
from devtools.text_images import compress_image, draw_line
from saliency_core.base.colours import compute_contrast_ratio
from saliency_core.detection.text_style import measure_text_style

_COLOUR_PAIRS = (
    ((0, 0, 0), (255, 255, 255)),
    ((118, 118, 118), (255, 255, 255)),
    ((170, 170, 170), (245, 245, 245)),
    ((220, 30, 30), (255, 255, 255)),
    ((20, 90, 220), (240, 244, 250)),
    ((255, 255, 255), (242, 88, 15)),
    ((255, 255, 255), (28, 100, 200)),
    ((150, 160, 175), (20, 24, 36)),
    ((255, 214, 0), (40, 40, 120)),
)
_FONT_SIZES = (12, 16, 24, 48)


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    errors = defaultdict(list)
    for (colour, background), size, is_bold in product(_COLOUR_PAIRS, _FONT_SIZES, (False, True)):
        image, box = draw_line(colour, background, size, is_bold)
        for file_format in ("PNG", "WEBP", "JPEG"):
            style = measure_text_style(compress_image(image, file_format), box)
            ratio = compute_contrast_ratio(style.colour, style.background)
            error = 100 * abs(ratio / compute_contrast_ratio(colour, background) - 1)
            errors[f"{file_format}, {size} px"].append(error)
    for label, values in sorted(errors.items()):
        yield f"{label}, median error", np.median(values), "%"
        yield f"{label}, maximum error", max(values), "%"

"""An element's share of the attention, as a percentile among elements of real designs."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from saliency_core.errors import check_format
from saliency_core.types import Size

type DesignFormat = Literal["phone", "web", "desktop", "poster"]

FORMAT_LABELS: dict[DesignFormat, str] = {
    "phone": "phone screen",
    "web": "web page",
    "desktop": "desktop program",
    "poster": "poster",
}
REFERENCE_PATH, FORMAT_VERSION = Path(__file__).with_name("element_percentiles.json"), 1
MAIN_BUTTON = "main button"
MIN_REFERENCE_COUNT = 20  # A percentile's standard error is then at most 11 points.
# The minimum height / width of each format, in descending order. Other shapes are banners.
_MIN_ASPECTS: list[tuple[float, DesignFormat]] = [
    (2.5, "poster"),
    (1.6, "phone"),
    (0.95, "poster"),
    (0.57, "web"),
    (0.5, "desktop"),
]


@dataclass(frozen=True)
class ElementRank:
    """The rank of a share among the reference elements of one kind and format.

    Attributes:
        kind: "main button", "button", "headline" or "face".
        design_format: A key of `FORMAT_LABELS`.
        percentile: From 1 to 99, or None if `reference_count` is below `MIN_REFERENCE_COUNT`.
        reference_count: The number of reference elements.
    """

    kind: str
    design_format: DesignFormat
    percentile: int | None
    reference_count: int

    @property
    def reference_label(self) -> str:
        """The reference set as text, such as "45 headlines in posters"."""
        return f"{self.reference_count} {self.kind}s in {FORMAT_LABELS[self.design_format]}s"


def guess_format(screen_size: Size) -> DesignFormat:
    """Return the most likely format of a design whose screen has this (width, height)."""
    aspect = screen_size[1] / screen_size[0]
    return next((name for min_aspect, name in _MIN_ASPECTS if aspect >= min_aspect), "poster")


def rank_share(share: float, kind: str, design_format: DesignFormat) -> ElementRank:
    """Rank a share of one screen's attention. With too few main buttons, all buttons count."""
    reference = _read_reference()["designs"][design_format][kind]
    if quantiles := reference["quantiles"]:
        percentile = round(float(np.interp(share, quantiles, np.linspace(1, 99, len(quantiles)))))
        return ElementRank(kind, design_format, percentile, reference["count"])
    if kind == MAIN_BUTTON:
        return rank_share(share, "button", design_format)
    return ElementRank(kind, design_format, None, reference["count"])


@cache
def _read_reference() -> dict[str, Any]:
    stored = json.loads(REFERENCE_PATH.read_text())
    check_format(stored["format"], FORMAT_VERSION, REFERENCE_PATH)
    return stored

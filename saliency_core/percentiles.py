"""Focus and edge density as percentiles among reference designs or photographs."""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from saliency_core.analysis import focus_score
from saliency_core.base.images import get_size, resize_array, scale_to_area
from saliency_core.errors import SaliencyError, check_format, format_names
from saliency_core.models.prediction import Model, Prediction
from saliency_core.types import Array

REFERENCE_SETS = ("designs", "photographs")
PERCENTILE_NOTE = "Neither end is better: a poster may want one focal point, and a catalogue many."
REFERENCE_PATH, FORMAT_VERSION = Path(__file__).with_name("percentiles.json"), 1
EDGE_DENSITY_KEY = "clutter"  # In the file at `REFERENCE_PATH`.
_EDGE_DENSITY_AREA = 400 * 300


class _Wording(NamedTuple):
    label: str
    subject: str
    ends: tuple[str, str]  # Low, then high.
    comparatives: tuple[str, str]


_WORDING = {
    "focus": _Wording(
        "Focus",
        "Attention",
        ("spread out", "concentrated"),
        ("more spread out", "more concentrated"),
    ),
    "edge_density": _Wording(
        "Edge density", "The share of pixels on an edge", ("low", "high"), ("lower", "higher")
    ),
}


@dataclass(frozen=True)
class PercentileRank:
    """The `value` of "focus" or "edge_density", and its percentile in the reference set `among`."""

    measure: str
    value: float
    percentile: int | None  # From 1 to 99; None where the model has no reference.
    among: str

    @property
    def label(self) -> str:
        return _WORDING[self.measure].label

    @property
    def low_label(self) -> str:
        return _WORDING[self.measure].ends[0]

    @property
    def high_label(self) -> str:
        return _WORDING[self.measure].ends[1]

    @property
    def phrase(self) -> str:
        """The rank, phrased from the nearer end so that a low percentile does not seem a grade."""
        if self.percentile is None:
            return ""
        comparative = _WORDING[self.measure].comparatives[self.percentile >= 50]
        share = max(self.percentile, 100 - self.percentile)
        return f"{comparative} than in {share}% of {self.among}"

    @property
    def sentence(self) -> str:
        if self.percentile is None:
            return f"Only the built-in trained models can compare it with other {self.among}."
        return f"{_WORDING[self.measure].subject} is {self.phrase}."


def standings(prediction: Prediction, model: Model, among: str = "designs") -> list[PercentileRank]:
    """Rank an image's focus and edge density among reference images.

    Args:
        prediction: The prediction. A long page is ranked by its first screen.
        model: The model that made it. Focus is ranked among the same model's predictions.
        among: The reference set: "designs" or "photographs".

    Returns:
        The ranks of focus and edge density, in that order. The focus percentile is None unless
        `model` has bundled weights.

    Raises:
        SaliencyError: If `among` is unknown.
    """
    if among not in REFERENCE_SETS:
        raise SaliencyError(
            f"`among` must be one of {format_names(REFERENCE_SETS)}, not '{among}'."
        )
    quantiles = {"edge_density": read_reference()[EDGE_DENSITY_KEY][among]}
    focus_reference = read_reference()["focus"].get(model.name)
    if focus_reference and focus_reference["weights"] == _get_weights_hash(model):
        quantiles["focus"] = focus_reference[among]
    return [
        PercentileRank(name, value, _interpolate_percentile(value, quantiles.get(name)), among)
        for name, value in compute_measures(prediction).items()
    ]


def compute_measures(prediction: Prediction) -> dict[str, float]:
    """Return the focus and edge density of the image or, for a long page, of its first screen."""
    screen = prediction.first_screen or prediction
    return {"focus": focus_score(screen), "edge_density": compute_edge_density(screen.image)}


def compute_edge_density(image: Array) -> float:
    """Return the percentage of edge pixels (Mack and Oliva 2004), measured at a fixed area."""
    resized = resize_array(image, scale_to_area(get_size(image), _EDGE_DENSITY_AREA))
    grey = cv2.GaussianBlur(cv2.cvtColor(resized, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    edges = cv2.Canny(grey, 0.11 * 255, 0.27 * 255, L2gradient=True)
    return 100 * np.count_nonzero(edges) / edges.size


@cache
def read_reference() -> dict[str, Any]:
    stored = json.loads(REFERENCE_PATH.read_text())
    check_format(stored["format"], FORMAT_VERSION, REFERENCE_PATH)
    return stored


@lru_cache(maxsize=8)
def _get_weights_hash(model: Model) -> str | None:
    return model.compute_weights_hash()


def _interpolate_percentile(value: float, quantiles: list[float] | None) -> int | None:
    if not quantiles:
        return None
    return round(float(np.interp(value, quantiles, np.linspace(1, 99, len(quantiles)))))

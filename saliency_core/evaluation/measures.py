"""The registry of a result's columns: the metrics, their own-map variants and scanpath scores."""

from collections.abc import Iterable
from typing import NamedTuple

from saliency_core.metrics import METRICS, validate_metric_names


class Measure(NamedTuple):
    label: str
    required_inputs: frozenset[str]  # See `scorer.find_available_inputs`.
    higher_is_better: bool = True


# The metrics whose optimal map is not the density, and the extra inputs for deriving that map.
_OWN_MAP_INPUTS = {
    "sim": {"sigma", "fixations"},
    "auc_borji": set(),
    "auc_shuffled": {"average"},
    "cc": {"sigma"},
    "kl": {"sigma"},
}
OWN_MAP_MEASURES = {metric: f"{metric}_own" for metric in _OWN_MAP_INPUTS}
SCANPATH_LABELS = {"next_bits": "Next fixation, bits", "next_gain": "Next fixation, gain"}

MEASURES = {
    name: Measure(m.label, frozenset(m.required_inputs) - {"convention"}, m.higher_is_better)
    for name, m in METRICS.items()
}
MEASURES |= {
    OWN_MAP_MEASURES[name]: MEASURES[name]._replace(
        label=f"{MEASURES[name].label}, own map",
        required_inputs=MEASURES[name].required_inputs | inputs | {"map"},
    )
    for name, inputs in _OWN_MAP_INPUTS.items()
}
MEASURES |= {
    name: Measure(label, frozenset({"subjects", "map", "pixels"}))
    for name, label in SCANPATH_LABELS.items()
}


def validate_measure_names(names: Iterable[str]) -> list[str]:
    return validate_metric_names(names, MEASURES)


def format_heading(name: str) -> str:
    return f"{MEASURES[name].label} {'↑' if MEASURES[name].higher_is_better else '↓'}"

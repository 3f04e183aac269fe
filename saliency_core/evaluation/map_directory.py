"""Precomputed saliency maps, stored as files that are named after the images."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from saliency_core.base.files import find_files
from saliency_core.base.images import read_map, resize_array
from saliency_core.base.manifest import OutputManifest
from saliency_core.data import Sample
from saliency_core.data.names import MAP_SUFFIXES, NameIndex
from saliency_core.errors import SaliencyError, format_names
from saliency_core.types import Array
from saliency_core.validation.maps import (
    MAPS_AS_GIVEN_HINT,
    RINGING_TOLERANCE,
    is_possible_log_density,
)

_LOG_SUFFIX = ".log.npy"  # The suffix that `saliency predict` gives a log density.
_ARRAY_PRIORITIES = {".npy": 2, ".mat": 1}  # An image has priority 0.
_COMPARISON_SIZE = 64, 64
_MAP_TOLERANCE = 0.03  # A fraction of the map's range; above the error of 8 bits and of JPEG.


class _MapFile(NamedTuple):
    path: Path
    stem: str
    has_log_suffix: bool


@dataclass(frozen=True)
class MapFolder:
    """A directory of precomputed maps, which can be evaluated in place of a model.

    Args:
        path: The directory. It has a greyscale image or a 2-D .npy or .mat array for each
            stimulus, with the stimulus's name, at any size and scale.
        log: Whether the maps are natural-log densities. Files named *.log.npy always are.
        as_given: Skip the checks for transposed, padded, inverted or otherwise mis-saved maps.
    """

    path: str | Path
    log: bool = False
    as_given: bool = False

    def match_files(self, samples: Sequence[Sample]) -> tuple[dict[str, Path], list[str]]:
        """Return each sample's file, and the unmatched files that this program did not write."""
        directory = Path(self.path)
        if not directory.is_dir():
            raise SaliencyError(f"{directory}: No such directory.")
        names, manifest = NameIndex(sample.name for sample in samples), OutputManifest()
        candidates, unmatched = defaultdict(list), []
        for path in find_files(directory, MAP_SUFFIXES | {*_ARRAY_PRIORITIES}):
            stem = path.relative_to(directory).with_suffix("").as_posix()
            if name := names.find(stem):
                candidates[name].append(_MapFile(path, stem, False))
            elif _has_log_suffix(path) and (name := names.find(stem := stem.rpartition(".")[0])):
                candidates[name].append(_MapFile(path, stem, True))
            elif not manifest.is_listed(path):
                unmatched.append(path.relative_to(directory).as_posix())
        if missing := [sample.name for sample in samples if sample.name not in candidates]:
            raise SaliencyError(
                f"{directory} has no map for {len(missing)} of {len(samples)} images: "
                f"{format_names(missing, 100)}."
                + (f" These match no image: {format_names(unmatched, 5)}." if unmatched else "")
            )
        return {s.name: self._select_file(candidates[s.name]) for s in samples}, unmatched

    def check_centre_bias(self, centre_bias: float) -> None:
        if centre_bias != 1:
            raise SaliencyError(
                "A directory of maps has no separate centre bias, so `centre_bias` must be 1, not "
                f"{centre_bias:g}."
            )

    def is_log_density(self, path: Path, sample: Sample) -> bool:
        return self.log or (_has_log_suffix(path) and not sample.name.lower().endswith(".log"))

    def to_linear(self, values: Array, path: Path, sample: Sample) -> Array:
        """Validate a map that was read from `path`, and exponentiate it if it is a log density."""
        is_log = self.is_log_density(path, sample)
        find_issue = _find_log_map_issue if is_log else _find_linear_map_issue
        if not self.as_given and (issue := find_issue(values)):
            raise SaliencyError(f"{path} {issue}. {MAPS_AS_GIVEN_HINT}")
        return np.exp(values.astype(float) - values.max()) if is_log else values

    def _select_file(self, files: list[_MapFile]) -> Path:
        """Prefer arrays, which are exact: `saliency predict` can write an image and two arrays."""

        def get_priority(file: _MapFile) -> tuple[int, bool]:
            return _ARRAY_PRIORITIES.get(
                file.path.suffix.lower(), 0
            ), file.has_log_suffix == self.log

        best, *rest = sorted(files, key=get_priority, reverse=True)
        for other in rest:
            if other.stem != best.stem or get_priority(other) == get_priority(best):
                raise SaliencyError(
                    f"{best.path} and {other.path} are maps of one image. Remove one of them."
                )
            if not _is_same_map(best, other, self.log):
                raise SaliencyError(
                    f"{best.path} and {other.path} hold different maps of one image, as from two "
                    "runs. Remove the outdated one."
                )
        return best.path


def _is_same_map(first: _MapFile, second: _MapFile, log: bool) -> bool:
    """Return whether two files differ only in scale, quantisation and logarithm."""

    def read_normalised(file: _MapFile) -> Array:
        values = read_map(file.path).astype(np.float32)
        if file.has_log_suffix or (log and is_possible_log_density(values)):
            values = np.exp(values - values.max())
        values = resize_array(values, _COMPARISON_SIZE)
        return (values - values.min()) / (np.ptp(values) or 1)

    return np.allclose(read_normalised(first), read_normalised(second), atol=_MAP_TOLERANCE)


def _has_log_suffix(path: Path) -> bool:
    return path.name.lower().endswith(_LOG_SUFFIX)


def _find_log_map_issue(values: Array) -> str | None:
    low, high = float(values.min()), float(values.max())
    if low != high and low >= -RINGING_TOLERANCE * high and not is_possible_log_density(values):
        return (
            f"has values from {low:.3g} to {high:.3g}, so it looks like a linear map and not a log "
            "density: omit `log=True`"
        )
    if high <= 0 and not _sums_to_one(values, math.e):
        for base in (2, 10):
            if _sums_to_one(values, base):
                return f"holds logarithms to base {base}: multiply them by ln({base})"
    return None


def _find_linear_map_issue(values: Array) -> str | None:
    low, high = float(values.min()), float(values.max())
    # Some models output the log ratio of the density to the uniform density.
    if low < 0 and (high <= 0 or (high < 50 and _sums_to_one(values, math.e, values.size))):
        return (
            f"has values from {low:.3g} to {high:.3g}, so it looks like a log density: pass "
            "`log=True`"
        )
    return None


def _sums_to_one(exponents: Array, base: float, divisor: float = 1) -> bool:
    return bool(abs(np.exp(exponents.astype(float) * math.log(base)).sum() / divisor - 1) < 1e-3)

"""Each region's attention over the duration of a video."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from saliency_core.base.images import scale_to_area
from saliency_core.motion import FramePrediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import compute_region_weights
from saliency_core.types import Array, Size

_GRID_AREA = 128 * 72


@dataclass(frozen=True)
class TimelineShare:
    """A region's statistics over the time that it is active.

    Attributes:
        name: The region's name.
        seconds: How long it is active.
        attention: Its time-weighted mean share of the attention, from 0 to 1.
        area: Its time-weighted mean share of the frame, from 0 to 1.
        peak: Its highest share of the attention in any frame.
        peak_at: That frame's timestamp in seconds.
    """

    name: str
    seconds: float
    attention: float
    area: float
    peak: float
    peak_at: float

    @property
    def lift(self) -> float:
        return self.attention / self.area


class Timeline:
    """Accumulates each region's attention, frame by frame.

    Args:
        regions: Boxes in frame pixels. Boxes with the same name form one region, which may move or
            reappear.
        size: The frame's (width, height) in pixels.

    Raises:
        SaliencyError: If a region lies outside the frame.
    """

    def __init__(self, regions: Iterable[Region], size: Size) -> None:
        self.regions, self.size = list(regions), size
        self.seconds = array("d")
        self.cuts: list[float] = []
        self._grid_size = scale_to_area(size, _GRID_AREA)
        self._masks: dict[str, list[tuple[Region, Array]]] = {}
        names: dict[str, str] = {}
        for region in self.regions:
            column_weights, row_weights = compute_region_weights(region, size, self._grid_size)
            name = names.setdefault(region.key, region.name)
            self._masks.setdefault(name, []).append((region, np.outer(row_weights, column_weights)))
        # NaN while a region is inactive.
        self.attention = {name: array("f") for name in self._masks}
        self._area = {name: array("f") for name in self._masks}

    def add(self, frame_prediction: FramePrediction) -> None:
        """Append the next frame's prediction."""
        self.seconds.append(seconds := frame_prediction.seconds)
        if frame_prediction.is_cut:
            self.cuts.append(seconds)
        density = frame_prediction.prediction.compute_density(self._grid_size)
        for name, masks in self._masks.items():
            active_masks = [mask for region, mask in masks if region.start <= seconds < region.end]
            mask = np.max(active_masks, axis=0) if active_masks else np.full(1, np.nan)
            self.attention[name].append((mask * density).sum())
            self._area[name].append(mask.mean())

    @property
    def frame_boundaries(self) -> Array:
        """Each frame's start in seconds, then the last frame's end, given a median duration."""
        median_duration = np.median(np.diff(self.seconds)) if len(self.seconds) > 1 else 1
        return np.append(self.seconds, self.seconds[-1] + median_duration)

    def shares(self) -> list[TimelineShare]:
        """Return the statistics of each region that is active in at least one frame."""
        durations, shares = np.diff(self.frame_boundaries), []
        for name, values in self.attention.items():
            if (is_active := np.isfinite(values)).any():
                attention, area = (
                    float(np.average(np.asarray(series)[is_active], weights=durations[is_active]))
                    for series in (values, self._area[name])
                )
                peak_index, seconds = int(np.nanargmax(values)), float(durations[is_active].sum())
                shares.append(
                    TimelineShare(
                        name, seconds, attention, area, values[peak_index], self.seconds[peak_index]
                    )
                )
        return shares

    def iter_rows(self) -> Iterator[dict[str, object]]:
        """Yield one table row per frame."""
        cuts = set(self.cuts)
        for frame, seconds in enumerate(self.seconds):
            yield {"frame": frame, "seconds": f"{seconds:.3f}", "cut": int(seconds in cuts)} | {
                f"attention: {name}": "" if np.isnan(values[frame]) else values[frame]
                for name, values in self.attention.items()
            }

"""Drawings and region statistics of a sample's recorded gaze."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saliency_core import gaze, render
from saliency_core.base.images import read_image, read_image_size, scale_to_area
from saliency_core.data import Sample
from saliency_core.data.sample import blur_fixations
from saliency_core.evaluation.intervals import (
    Estimate,
    SubjectTotals,
    blank_undefined,
    estimate_share,
)
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import RegionIndex, region_shares
from saliency_core.types import Array, Size

_MAP_AREA = 640 * 480
_DEFAULT_SIGMA = 0.03  # A fraction of sqrt(frame area), for drawing a study without a sigma.


@dataclass(frozen=True, eq=False)
class ObservedGaze:
    """A sample's gaze in the stored image's pixels, which may differ from `sample.frame`."""

    sample: Sample

    @cached_property
    def attention(self) -> Prediction:
        """The recorded density as a `Prediction`, so that every view can render it."""
        sample, pixels = self.sample, read_image(self.sample.image_path)
        area = sample.frame[0] * sample.frame[1]
        size = scale_to_area(sample.frame, min(area, _MAP_AREA))
        if (density := sample.density(size)) is None:
            xy = sample.fixations.xy if sample.fixations else np.empty((0, 2))
            density = blur_fixations(xy, _DEFAULT_SIGMA * area**0.5, sample.frame, size)
        return Prediction(pixels, density + np.float32(1e-12))

    @cached_property
    def image_size(self) -> Size:
        return read_image_size(self.sample.image_path)

    def draw_points(self) -> Array:
        return render.mark_points(self.attention.image, self.sample.relative_fixations())

    def draw_scanpaths(self) -> Iterator[tuple[str, Array]]:
        """Yield the subject and the drawing of each scanpath."""
        for scanpath in self.sample.fixations.split_scanpaths() if self.sample.fixations else []:
            subject = "" if scanpath.subjects is None else str(scanpath.subjects[0])
            xy = self._to_image_pixels(scanpath.xy) - 0.5
            yield subject, gaze.draw_path(self.attention.image, xy, scanpath.duration_ms)

    def select_regions(self, index: RegionIndex) -> list[Region]:
        """Return the regions that name this image, and the shared ones that overlap it."""
        regions = index.select_regions(self.sample.name + self.sample.image_path.suffix)
        return [r for r in regions if r.picture or r.overlaps_image(self.image_size)]

    def measure_regions(self, regions: Sequence[Region]) -> list[dict[str, object]]:
        """Return a row per region. `observed` is its share of the fixations, or else of the map."""
        return [
            {"name": share.region.name, **share.region.box, "area": share.area}
            | {"observed": share.attention}
            | self._measure_fixations(share.region)
            for share in region_shares(self.attention, regions)
        ]

    def sum_by_subject(self, region: Region, weights: Array | None = None) -> SubjectTotals:
        """Return each subject's fixation count, or sum of `weights`, in `region` and in total."""
        if (fixations := self.sample.fixations) is None:
            return {}
        weights = np.ones(len(fixations.xy)) if weights is None else np.nan_to_num(weights)
        subjects = np.full(len(weights), "") if fixations.subjects is None else fixations.subjects
        names, indices = np.unique(subjects.astype(str), return_inverse=True)
        inside = np.bincount(indices, weights * self._find_inside(fixations.xy, region)).tolist()
        totals = zip(inside, np.bincount(indices, weights).tolist(), strict=True)
        return dict(zip(names.tolist(), totals, strict=True))

    def _find_inside(self, xy: Array, region: Region) -> Array:
        xy = self._to_image_pixels(xy) - (region.x, region.y)
        return np.asarray(((xy >= 0) & (xy < (region.width, region.height))).all(axis=1))

    def _to_image_pixels(self, xy: Array) -> Array:
        return xy * np.divide(self.image_size, self.sample.frame)

    def _measure_fixations(self, region: Region) -> dict[str, object]:
        if (fixations := self.sample.fixations) is None:
            return {}
        is_inside = self._find_inside(fixations.xy, region)
        row = _to_cells("observed", estimate_share(self.sum_by_subject(region)))
        row["fixations"] = int(is_inside.sum())
        if (durations := fixations.duration_ms) is not None and np.nansum(durations) > 0:
            row |= _to_cells("time_share", estimate_share(self.sum_by_subject(region, durations)))
        if (subjects := fixations.subjects) is not None:
            row["viewers"] = viewer_count = len(set(subjects))
            proportion = _estimate_proportion(len(set(subjects[is_inside])), viewer_count)
            row |= _to_cells("viewer_share", proportion)
        if (starts := fixations.start_ms) is not None:
            is_timed = is_inside & np.isfinite(starts)
            first_starts = [
                starts[indices[is_timed[indices]]].min()
                for indices in fixations.get_viewing_indices()
                if is_timed[indices].any()
            ]
            row["first_look_ms"] = float(np.median(first_starts)) if first_starts else ""
        return row


def _to_cells(column: str, estimate: Estimate) -> dict[str, object]:
    keys = column, f"{column}_low", f"{column}_high"
    return blank_undefined(dict(zip(keys, estimate[:3], strict=True)))


def _estimate_proportion(count: int, total: int) -> Estimate:
    """Return `count` / `total` with Wilson's interval, which is valid at 0 and 1 too."""
    from scipy.stats import binomtest

    if total < 2:
        return Estimate(count / total)
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return Estimate(count / total, float(low), float(high))

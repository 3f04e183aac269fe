"""A video's report, and the chart of its regions' attention over time."""

import math
from typing import NamedTuple

import numpy as np

from saliency_app.outputs.annotation import annotate_image
from saliency_app.outputs.report import ReportHeader, get_template_environment, render_report
from saliency_core import Model, Prediction, render
from saliency_core.motion import FramePrediction
from saliency_core.timelines import Timeline
from saliency_core.types import Array

_STILL_COUNT, _STILL_SIDE = 8, 640
_MAX_POINTS = 600  # Per curve.
_MAX_TICKS = 7
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600)


class StillSampler:
    """Keeps downscaled predictions of a few evenly spaced frames."""

    def __init__(self, frame_count: int) -> None:
        self.samples: list[tuple[float, Prediction]] = []
        self._sampled_indices = {
            int((index + 0.5) * frame_count / _STILL_COUNT) for index in range(_STILL_COUNT)
        }
        self._frame_index = 0

    def add(self, frame_prediction: FramePrediction) -> None:
        if self._frame_index in self._sampled_indices:
            self.samples.append(
                (frame_prediction.seconds, frame_prediction.prediction.downscale(_STILL_SIDE))
            )
        self._frame_index += 1


class _Chart(NamedTuple):
    """Positions are percentages of the width, and of the height from the top."""

    polygons: dict[str, list[str]]  # Per region, an SVG polygon per visible interval.
    cuts: list[float]
    ticks: list[tuple[float, str]]
    max_attention: float  # The attention at the top of every row.


def format_timestamp(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def render_timeline(timeline: Timeline) -> str:
    """Render the chart and the table, for a page that includes the styles of parts.html."""
    return (
        get_template_environment()
        .get_template("timeline.html")
        .render(_build_template_values(timeline))
    )


def render_video_report(
    timeline: Timeline,
    stills: StillSampler,
    name: str,
    model: Model,
    style: render.Style,
    header: ReportHeader,
) -> str:
    images = []
    numbers = {
        key: number
        for number, key in enumerate(dict.fromkeys(region.key for region in timeline.regions), 1)
    }
    for seconds, prediction in stills.samples:
        scale = np.divide(prediction.size, timeline.size).tolist()
        boxes = [
            region.scaled(*scale)
            for region in timeline.regions
            if region.start <= seconds < region.end
        ]
        heatmap = render.heatmap(prediction, style)
        box_numbers = [numbers[box.key] for box in boxes]
        images.append((seconds, annotate_image(heatmap, prediction, boxes, numbers=box_numbers)))
    best = max(timeline.shares(), key=lambda share: share.attention, default=None)
    lead_seconds = best.peak_at if best else 0
    return render_report(
        "video.html",
        name,
        model,
        header,
        best=best,
        lead_still=min(images, key=lambda image: abs(image[0] - lead_seconds), default=None),
        stills=images,
        style=style,
        **_build_template_values(timeline),
    )


def _build_template_values(timeline: Timeline) -> dict[str, object]:
    shares = {share.name: share for share in timeline.shares()}
    return {
        "timeline": timeline,
        "shares": shares,
        "chart": _build_chart(timeline),
        "format_timestamp": format_timestamp,
    }


def _build_chart(timeline: Timeline) -> _Chart:
    edges = timeline.frame_boundaries
    end = edges[-1]
    peak = max((share.peak for share in timeline.shares()), default=1)
    max_attention = next(
        (
            max_attention
            for max_attention in (0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
            if max_attention >= peak
        ),
        1,
    )
    step = next(
        (interval for interval in _TICK_SECONDS if end / interval < _MAX_TICKS), end // _MAX_TICKS
    )
    ticks = [index * step for index in range(math.floor(end / step) + 1)]
    polygons = {
        name: _build_polygons(100 * edges / end, 100 * (1 - np.asarray(values) / max_attention))
        for name, values in timeline.attention.items()
    }
    return _Chart(
        polygons,
        [100 * cut / end for cut in timeline.cuts],
        [
            (100 * seconds / end, format_timestamp(seconds).removesuffix(".0" if step >= 1 else ""))
            for seconds in ticks
        ],
        max_attention,
    )


def _build_polygons(edges: Array, heights: Array) -> list[str]:
    """Return SVG points for each run of finite `heights`, averaged down to limit their count."""
    polygons = []
    runs = np.flatnonzero(np.diff(np.isfinite(heights), prepend=False, append=False))
    for first, last in runs.reshape(-1, 2).tolist():
        count = math.ceil(_MAX_POINTS * (last - first) / len(heights))
        parts = np.array_split(np.arange(first, last), min(count, last - first))
        curve = [(edges[part[0]], heights[part].mean()) for part in parts]
        points = [(edges[first], 100), *curve, (edges[last], curve[-1][1]), (edges[last], 100)]
        polygons.append(" ".join(f"{x:.2f},{y:.1f}" for x, y in points))
    return polygons

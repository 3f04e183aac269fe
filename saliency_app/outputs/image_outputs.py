"""The output formats for one image's prediction."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from saliency_app.outputs.annotation import annotate_gaze_plot, annotate_shares
from saliency_app.outputs.report import EMPTY_HEADER, ReportHeader, render_image_report
from saliency_core import crops, gaze, render
from saliency_core.base.files import csv_text
from saliency_core.base.images import MAX_JPEG_SIDE, encode_image
from saliency_core.element_percentiles import DesignFormat
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models.prediction import Model, Prediction
from saliency_core.percentiles import REFERENCE_SETS, standings
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import (
    compute_above_fold_share,
    make_region_names_unique,
    region_shares,
    regions_json,
)
from saliency_core.types import Array, Size

if TYPE_CHECKING:
    from saliency_core.advice import Advice
    from saliency_core.ratings import DesignRating
    from saliency_core.suggestions import DetectedElements

DEFAULT_VIEWER_COUNT = 20


@dataclass(frozen=True)
class OutputContext:
    """A prediction and the settings for encoding its outputs."""

    prediction: Prediction
    title: str
    model: Model
    style: render.Style = render.DEFAULT_STYLE
    regions: tuple[Region, ...] = ()
    crop_aspect: float | str = 1.0
    header: ReportHeader = EMPTY_HEADER
    among: str = REFERENCE_SETS[0]  # The reference set for percentiles.
    viewers: int = DEFAULT_VIEWER_COUNT  # `viewers` and `seed` apply to scanpaths.
    seed: int = 0
    design_format: DesignFormat | None = None  # By default it is guessed.
    elements: DetectedElements | None = None  # An earlier detection, for `rating`.
    advice: Advice | None = None  # For the report.

    @cached_property
    def rating(self) -> DesignRating:
        """The ratings that all outputs share. Without `elements`, this runs the slow detection."""
        from saliency_core.ratings import rate_design

        return rate_design(self.prediction, self.regions, self.design_format, self.elements)


class OutputFormat(NamedTuple):
    suffix: str
    encode: Callable[[OutputContext], bytes | str]


def _make_view_format(
    view: str,
    suffix: str,
    phase: Callable[[Prediction], Prediction] = lambda prediction: prediction,
) -> OutputFormat:
    def encode(context: OutputContext) -> bytes:
        pixels = render.VIEWS[view](phase(context.prediction), context.style)
        return encode_image(pixels, suffix[-4:])

    return OutputFormat(suffix, encode)


def _encode_npy(values: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def encode_crop(prediction: Prediction, crop: crops.Crop) -> bytes:
    return encode_image(crop.apply(prediction.image), ".jpg")


def _encode_best_crop(context: OutputContext) -> bytes:
    prediction = context.prediction
    return encode_crop(prediction, crops.smart_crop(prediction, context.crop_aspect))


def _encode_region_shares(context: OutputContext) -> str:
    return csv_text(row.as_row() for row in (context.rating.regions if context.regions else ()))


def _encode_region_image(context: OutputContext) -> bytes:
    heatmap = render.heatmap(context.prediction, context.style)
    return encode_image(annotate_shares(heatmap, context.prediction, context.regions), ".jpg")


def _encode_gaze_plot(context: OutputContext) -> bytes:
    return encode_image(annotate_gaze_plot(context.prediction, context.regions), ".jpg")


def _encode_scanpaths(context: OutputContext) -> str:
    paths = gaze.scanpaths(context.prediction, context.viewers, seed=context.seed)
    return csv_text(gaze.scanpath_rows(paths, _get_stem(context.title)))


def _encode_report(context: OutputContext) -> str:
    return render_image_report(
        context.prediction,
        context.title,
        context.model,
        context.regions,
        context.style,
        context.header,
        context.among,
        context.rating,
        context.advice,
    )


OUTPUTS = {
    "map": _make_view_format("grey", ".png"),
    "overlay": _make_view_format("heatmap", ".overlay.jpg"),
    "spotlight": _make_view_format("spotlight", ".spotlight.jpg"),
    "contours": _make_view_format("contours", ".contours.jpg"),
    "density": OutputFormat(".npy", lambda context: _encode_npy(context.prediction.density)),
    "log-density": OutputFormat(
        ".log.npy", lambda context: _encode_npy(np.log(context.prediction.density))
    ),
    "crop": OutputFormat(".crop.jpg", _encode_best_crop),
    "regions": OutputFormat(".regions.csv", _encode_region_shares),
    "region-file": OutputFormat(".regions.json", lambda context: regions_json(context.regions)),
    "regions-picture": OutputFormat(".regions.jpg", _encode_region_image),
    "gaze-plot": OutputFormat(".gaze-plot.jpg", _encode_gaze_plot),
    "first-glance": _make_view_format("heatmap", ".first-glance.jpg", gaze.first_glance),
    "longer-look": _make_view_format("heatmap", ".longer-look.jpg", gaze.longer_look),
    "scanpaths": OutputFormat(".scanpaths.csv", _encode_scanpaths),
    "report": OutputFormat(".report.html", _encode_report),
    "summary": OutputFormat(".summary.csv", lambda context: csv_text([build_summary_row(context)])),
}
REGION_OUTPUTS = ("regions", "region-file", "regions-picture")
RATED_OUTPUTS = ("regions", "report")  # They need `OutputContext.rating`.


def get_output_format(name: str) -> OutputFormat:
    if name not in OUTPUTS:
        raise SaliencyError(f"Unknown output '{name}'; choose from {format_names(OUTPUTS)}.")
    return OUTPUTS[name]


def get_download_name(title: str, name: str) -> str:
    """Return a download's file name. The map gains ".map", so that it differs from the input's."""
    suffix = get_output_format(name).suffix
    return _get_stem(title) + (".map" + suffix if name == "map" else suffix)


def _get_stem(title: str) -> str:
    file, _, page = title.partition(", page ")
    return PurePath(file).stem + (f"-page-{page}" if page else "")


def get_crop_suffixes(aspects: Sequence[str], suffix: str) -> dict[str, str]:
    """Return a suffix per aspect ratio, which includes the ratio if there are several."""
    if len(aspects) == 1:
        return {aspects[0]: suffix}
    return {
        aspect: suffix.replace("crop", f"crop-{re.sub('[:×/]', 'x', aspect)}") for aspect in aspects
    }


def check_jpeg_size(size: Size, names: Iterable[str], crop_aspects: Iterable[str]) -> None:
    """Reject outputs whose longer side would exceed JPEG's limit. Call it before predicting."""
    sides = {name: max(size) for name in names if get_output_format(name).suffix.endswith(".jpg")}
    for aspect in crop_aspects:
        ratio = crops.parse_aspect(aspect)
        sides[f"{aspect} crop"] = int(min(size[0], size[1] * ratio) * max(1, 1 / ratio))
    if too_long := [name for name, side in sides.items() if side > MAX_JPEG_SIDE]:
        raise SaliencyError(
            f"JPEG cannot hold its {format_names(too_long)}, with a side of over "
            f"{MAX_JPEG_SIDE:,} pixels. The outputs map and report have no limit."
        )


def build_summary_row(context: OutputContext) -> dict[str, object]:
    prediction = context.prediction
    row: dict[str, object] = {
        "file": context.title,
        "model": context.model.name,
        "width": prediction.size[0],
        "height": prediction.size[1],
        "screen_height": prediction.screen_height,
    }
    for standing in standings(prediction, context.model, context.among):
        row |= {
            standing.measure: standing.value,
            f"{standing.measure}_percentile": standing.percentile,
        }
    row |= _build_hotspot_columns(prediction, "hotspot")
    if first_screen := prediction.first_screen:
        row["first_screen_attention"] = compute_above_fold_share(prediction)
        row |= _build_hotspot_columns(first_screen, "first_screen_hotspot")
    for share in region_shares(prediction, make_region_names_unique(context.regions)):
        prefix = f"region_{share.region.key}"  # Normalised, so that spellings share a column.
        row |= {f"{prefix}_{key}": value for key, value in share.get_statistics().items()}
    return row


def _build_hotspot_columns(prediction: Prediction, prefix: str) -> dict[str, object]:
    """Return columns ranked by attention, each with the hotspot's number in `gaze.order`."""
    hotspots = sorted(enumerate(gaze.order(prediction), start=1), key=lambda pair: -pair[1].share)
    return {
        f"{prefix}_{rank}_{key}": value
        for rank, (order, hotspot) in enumerate(hotspots, start=1)
        for key, value in {
            "x": hotspot.x,
            "y": hotspot.y,
            "share": hotspot.share,
            "order": order,
        }.items()
    }

"""One report for several images or pages: a summary first, then a section for each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from saliency_app.outputs.annotation import annotate_image
from saliency_app.outputs.report import (
    EMPTY_HEADER,
    ReportHeader,
    get_template_environment,
    rank_focus,
    render_advice_section,
    render_report,
)
from saliency_core import gaze, render
from saliency_core.gaze.drawing import compute_plot_points
from saliency_core.models.prediction import Model

if TYPE_CHECKING:
    from saliency_app.outputs.image_outputs import OutputContext

# Less detail for more images keeps the file, and the memory that it needs, below about 50 MB.
type ReportDetail = Literal["full", "compact", "summary"]
_MAX_FULL_COUNT, _MAX_COMPACT_COUNT = 50, 500
_FULL_SIDE, _COMPACT_SIDE = 1000, 480


class ReportEntry(NamedTuple):
    """One image's part of the report. It is JSON-serialisable, so that a batch can resume."""

    name: str
    summary_html: str  # The cells of its row in the summary.
    section_html: str
    has_low_contrast: bool


def choose_report_detail(image_count: int) -> ReportDetail:
    if image_count <= _MAX_FULL_COUNT:
        return "full"
    return "compact" if image_count <= _MAX_COMPACT_COUNT else "summary"


def render_report_entry(context: OutputContext, name: str, detail: ReportDetail) -> ReportEntry:
    prediction, regions, rating = context.prediction, context.regions, context.rating
    macros = vars(get_template_environment().get_template("batch_entry.html").module)
    section = ""
    if detail != "summary":
        is_full = detail == "full"
        shown = prediction if is_full else prediction.first_screen or prediction
        downscaled = shown.downscale(_FULL_SIDE if is_full else _COMPACT_SIDE)
        visible = {n: r for n, r in enumerate(regions, start=1) if r.overlaps_image(shown.size)}
        heatmap = render.heatmap(downscaled, context.style)
        gaze_plot = None
        if is_full:
            points = compute_plot_points(prediction, regions)
            gaze_plot = annotate_image(downscaled.image, prediction, plot_points=points)
        section = macros["render_section"](
            prediction,
            rating,
            has_regions=bool(regions),
            heatmap=annotate_image(
                heatmap, shown, [*visible.values()], numbers=[*visible], show_names=False
            ),
            gaze_plot=gaze_plot,
            hotspots=gaze.order(prediction) if is_full and not regions else [],
            ordered_regions=gaze.order_regions(prediction, regions),
            standings=rank_focus(prediction, context.model, context.among),
            style=context.style,
        )
    if context.advice:
        section += render_advice_section(context.advice)
    summary = macros["render_summary_cells"](rating)
    return ReportEntry(name, str(summary), str(section), bool(rating.failing_texts))


def render_batch_report(
    entries: Sequence[ReportEntry],
    name: str | None,
    model: Model,
    failed_names: Sequence[str] = (),
    header: ReportHeader = EMPTY_HEADER,
) -> str:
    """Render a self-contained HTML report of `entries`, which also lists `failed_names`.

    `name` is that of the document. If it is None, the report is named by its image count.
    """
    name = name or f"{len(entries)} picture{'s' * (len(entries) != 1)}"
    return render_report(
        "batch.html", name, model, header, entries=entries, failed_names=failed_names
    )

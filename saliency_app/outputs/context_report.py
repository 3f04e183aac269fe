"""The report for a comparison in context."""

from collections.abc import Sequence
from operator import truediv

from saliency_app.outputs.annotation import annotate_image
from saliency_app.outputs.report import (
    EMPTY_HEADER,
    MAX_IMAGE_SIDE,
    ReportHeader,
    render_variants_report,
)
from saliency_core import Model, Prediction, render
from saliency_core.base.images import ImageSource, read_image
from saliency_core.contexts import ContextComparison
from saliency_core.types import Array

_MAX_VARIANT_SIDE = 700


def render_context_report(
    comparison: ContextComparison,
    images: Sequence[ImageSource],
    model: Model,
    style: render.Style = render.DEFAULT_STYLE,
    header: ReportHeader = EMPTY_HEADER,
) -> str:
    """Render the report for a comparison in context.

    Args:
        comparison: The variants and their regions' shares.
        images: Each variant's image, at any scale.
        model: The model that predicted them, for its name and licence.
        style: The heatmaps' colour map and opacity.
        header: The author's title and notes.

    Returns:
        A self-contained HTML document.
    """
    pairs = zip(comparison.draw_heatmaps(style, MAX_IMAGE_SIDE), comparison.variants, strict=True)
    return render_variants_report(
        "context.html",
        comparison,
        model,
        style,
        header,
        heatmaps=[
            annotate_image(
                heatmap, variant.prediction, [variant.placements[0].box], show_names=False
            )
            for heatmap, variant in pairs
        ],
        annotated_variants=[
            _annotate_variant(comparison, index, image) for index, image in enumerate(images)
        ],
    )


def _annotate_variant(comparison: ContextComparison, index: int, image: ImageSource) -> Array:
    """Draw the numbered regions of variant `index` on `image`, except the whole variant's."""
    placement = comparison.variants[index].placements[0]
    # `annotate_image` takes its coordinate system from a prediction, and does not use its grid.
    frame = Prediction(read_image(image), placement.prediction.grid)
    scale_x, scale_y = map(truediv, frame.size, placement.variant_size, strict=True)
    boxes = {
        number: share.region.scaled(scale_x, scale_y)
        for number, row in enumerate(comparison.regions[1:], start=2)
        if (share := row.shares[index])
    }
    pixels = frame.downscale(_MAX_VARIANT_SIDE).image
    return annotate_image(pixels, frame, [*boxes.values()], (), [*boxes], show_names=False)

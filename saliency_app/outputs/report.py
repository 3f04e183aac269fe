"""Self-contained HTML reports, and the tables and legends that the web page shares with them."""

import base64
import datetime
import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from saliency_app.outputs.annotation import annotate_image
from saliency_core import gaze, percentiles, render
from saliency_core.base.images import encode_image
from saliency_core.comparison import VARIANT_LETTERS, Comparison, format_percent
from saliency_core.element_percentiles import FORMAT_LABELS
from saliency_core.gaze.drawing import compute_plot_points
from saliency_core.models.prediction import Model, Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.hotspots import CONTOUR_SHARES
from saliency_core.postprocessing.ranges import RANGE_NOTE
from saliency_core.regions import compute_above_fold_share
from saliency_core.types import Array

if TYPE_CHECKING:
    import jinja2

    from saliency_core.advice import Advice
    from saliency_core.ratings import DesignRating

MAX_IMAGE_SIDE, _MAX_VIEW_SIDE = 1400, 1000
_MAX_UNSPLIT_ASPECT = 2.5  # Height / width. A taller image is illegible on one printed page.


class ReportHeader(NamedTuple):
    """The title and notes that the author adds to a report."""

    title: str = ""
    notes: str = ""


EMPTY_HEADER = ReportHeader()


def to_data_url(pixels: Array, suffix: str = ".jpg") -> str:
    content = base64.b64encode(encode_image(pixels, suffix)).decode()
    return f"data:image/{'jpeg' if suffix == '.jpg' else 'png'};base64,{content}"


def format_viewer_share(share: float) -> str:
    """Format `share` as a percentage, capped at ">99%" because no prediction is certain."""
    return ">99%" if share > 0.99 else f"{share:.0%}"


def format_first_look(timing: gaze.GazeTiming) -> str:
    return "after scrolling" if timing.first_look is None else f"{timing.first_look:.1f} s"


def split_into_strips(pixels: Array) -> list[Array]:
    """Split a long page into horizontal strips, so that printing can break between them."""
    aspect = len(pixels) / pixels.shape[1]
    is_long = aspect > _MAX_UNSPLIT_ASPECT and len(pixels) > MAX_IMAGE_SIDE
    return np.array_split(pixels, min(math.ceil(3 * aspect), 100) if is_long else 1)


@cache
def get_template_environment() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("saliency_app.outputs"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "data_url": to_data_url,
        "strips": split_into_strips,
        "percent": format_percent,
        "viewers": format_viewer_share,
        "first_look": format_first_look,
        "css_colour": lambda colour: "#{:02x}{:02x}{:02x}".format(*colour),
    }
    environment.globals |= {
        "render": render,
        "CONTOUR_SHARES": CONTOUR_SHARES,
        "gaze": gaze,
        "percentiles": percentiles,
        "above_the_fold": compute_above_fold_share,
        "LETTERS": VARIANT_LETTERS,
        "RANGE_NOTE": RANGE_NOTE,
        "FORMAT_LABELS": FORMAT_LABELS,
    }
    return environment


def render_macro(name: str, *arguments: Any) -> str:
    """Render the macro `name` of templates/parts.html, escaping text in `arguments`."""
    return str(
        getattr(get_template_environment().get_template("parts.html").module, name)(*arguments)
    )


def render_report(
    template: str, name: str, model: Model, header: ReportHeader, **values: Any
) -> str:
    """Render a `template` that extends page.html. `name` identifies the input."""
    from saliency_core.models.cards import LicenseInfo

    today = datetime.date.today()
    return (
        get_template_environment()
        .get_template(template)
        .render(
            name=name,
            model=model,
            terms=LicenseInfo.from_model_directory(model.directory)
            if model.directory
            else LicenseInfo(),
            header=header,
            date=f"{today.day} {today:%B %Y}",
            **values,
        )
    )


def rank_focus(
    prediction: Prediction, model: Model, among: str
) -> list[percentiles.PercentileRank]:
    ranks = percentiles.standings(prediction, model, among)
    return [rank for rank in ranks if rank.measure == "focus"]


def render_image_report(
    prediction: Prediction,
    name: str,
    model: Model,
    regions: Sequence[Region] = (),
    style: render.Style = render.DEFAULT_STYLE,
    header: ReportHeader = EMPTY_HEADER,
    among: str = percentiles.REFERENCE_SETS[0],
    rating: DesignRating | None = None,
    advice: Advice | None = None,
) -> str:
    """Render the report for one image.

    Args:
        prediction: The image's prediction.
        name: The input's name, shown below the title.
        model: The model that predicted it, for its name, licence and percentiles.
        regions: The regions to measure, in the image's pixels.
        style: The heatmaps' colour map and opacity.
        header: The author's title and notes.
        among: The reference set for the focus percentile.
        rating: The result of `rate_design` for `regions`. By default it is computed.
        advice: A result of `improve` to include.

    Returns:
        A self-contained HTML document.
    """
    from saliency_core.ratings import rate_design

    rating = rating or rate_design(prediction, regions)
    downscaled = prediction.downscale(MAX_IMAGE_SIDE)
    first_screen = (prediction.first_screen or prediction).downscale(_MAX_VIEW_SIDE)
    return render_report(
        "image.html",
        name,
        model,
        header,
        prediction=prediction,
        hotspots=[] if regions else gaze.order(prediction),
        ordered_regions=gaze.order_regions(prediction, regions),
        standings=rank_focus(prediction, model, among),
        rating=rating,
        advice=render_advice_section(advice) if advice else "",
        shares=[row.share for row in rating.regions] if regions else [],
        heatmap=annotate_image(
            render.heatmap(downscaled, style), prediction, regions, show_names=False
        ),
        gaze_plot=annotate_image(
            downscaled.image, prediction, plot_points=compute_plot_points(prediction, regions)
        ),
        is_portrait=first_screen.size[1] > 1.5 * first_screen.size[0],
        views=[
            ("The first second", "heatmap", render.heatmap(gaze.first_glance(first_screen), style)),
            ("Seconds 3 to 5", "heatmap", render.heatmap(gaze.longer_look(first_screen), style)),
            ("Spotlight", "spotlight", render.draw_spotlight(first_screen, style)),
            ("Outlines", "contours", render.draw_contours(first_screen, style)),
        ],
        style=style,
    )


def render_advice_report(advice: Advice, name: str, model: Model, header: ReportHeader) -> str:
    """Return a self-contained HTML document. `name` identifies the input."""
    section = render_advice_section(advice)
    return render_report("advice.html", name, model, header, summary=advice.summary, advice=section)


def render_advice_section(advice: Advice) -> str:
    from markupsafe import Markup

    from saliency_app.outputs.advice import draw_illustrations

    images = draw_illustrations(advice, MAX_IMAGE_SIDE)
    return Markup(render_macro("render_advice_section", advice, images))


def render_comparison_report(
    comparison: Comparison,
    model: Model,
    style: render.Style = render.DEFAULT_STYLE,
    header: ReportHeader = EMPTY_HEADER,
) -> str:
    """Render the report for a comparison of variants.

    Args:
        comparison: The variants and their regions' shares.
        model: The model that predicted them, for its name and licence.
        style: The heatmaps' colour map and opacity.
        header: The author's title and notes.

    Returns:
        A self-contained HTML document.
    """
    heatmaps = []
    for index, heatmap in enumerate(comparison.draw_heatmaps(style, MAX_IMAGE_SIDE)):
        rows = enumerate(comparison.regions, start=1)
        boxes = {number: share.region for number, row in rows if (share := row.shares[index])}
        prediction = comparison.variants[index].prediction
        annotated = annotate_image(
            heatmap, prediction, [*boxes.values()], (), [*boxes], show_names=False
        )
        heatmaps.append(annotated)
    return render_variants_report(
        "comparison.html", comparison, model, style, header, heatmaps=heatmaps
    )


def render_variants_report(
    template: str,
    comparison: Comparison,
    model: Model,
    style: render.Style,
    header: ReportHeader,
    **values: Any,
) -> str:
    """Render `template` with the name and the values that every comparison's report has."""
    return render_report(
        template,
        ", ".join(variant.name for variant in comparison.variants),
        model,
        header,
        comparison=comparison,
        differences=comparison.differences(MAX_IMAGE_SIDE),
        style=style,
        **values,
    )

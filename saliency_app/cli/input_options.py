"""Options and input handling that `saliency predict` and `saliency compare` share."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from saliency_app.cli.console import print_status
from saliency_app.cli.options import reject_options
from saliency_app.outputs.sources import WebPageInput
from saliency_core import SaliencyError, capture, render
from saliency_core.base.files import check_writable, remove_partial_files
from saliency_core.errors import format_names
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import format_unused_regions_warning, select_image_regions

_REGIONS, _WEB, _APPEARANCE = "Regions", "Web pages", "Appearance"

RegionFile = Annotated[
    Path | None,
    Option(
        help="A CSV or JSON file of name, x, y, width and height in pixels; picture is optional.",
        rich_help_panel=_REGIONS,
    ),
]
SuggestRegions = Annotated[
    bool,
    Option(
        "--suggest-regions",
        help="Add the main button, headline, price and image, faces and other text.",
        rich_help_panel=_REGIONS,
    ),
]
Decimal = Annotated[
    Literal[".", ","] | None,
    Option(help="The regions' decimal mark, where it is ambiguous.", rich_help_panel=_REGIONS),
]
Viewport = Annotated[
    Literal["desktop", "phone"], Option(help="The screen to capture on.", rich_help_panel=_WEB)
]
Selectors = Annotated[
    list[str] | None,
    Option(help="A region, as NAME=CSS or a bare CSS selector; repeatable.", rich_help_panel=_WEB),
]
ScreenHeight = Annotated[
    int | None,
    Option(
        min=0,
        help="Tile height in pixels; 0 predicts the whole image.",
        show_default="long pages only",
    ),
]
ColourMap = Annotated[
    str, Option(help=f"One of {', '.join(render.COLOUR_MAPS)}.", rich_help_panel=_APPEARANCE)
]
Opacity = Annotated[
    float, Option(min=0, max=1, help="The heatmap's opacity.", rich_help_panel=_APPEARANCE)
]
Title = Annotated[str, Option(help="The report's title.", rich_help_panel=_APPEARANCE)]
Notes = Annotated[str, Option(help="Free text for the report.", rich_help_panel=_APPEARANCE)]


def parse_inputs(
    context: Context, arguments: Sequence[str], viewport: str, selectors: Sequence[str]
) -> list[Path | WebPageInput]:
    """Convert arguments to paths, and HTML files and URLs to deferred captures."""
    if not any(map(capture.is_web_page, arguments)):
        reject_options(
            context, "viewport", "select", reason="applies only to an HTML file or a URL"
        )
    return [
        WebPageInput(
            argument,
            capture.get_output_stem(argument),
            partial(capture.capture, argument, viewport, selectors),
        )
        if capture.is_web_page(argument)
        else Path(argument)
        for argument in arguments
    ]


def check_decimal(context: Context, *region_files: Path | None) -> None:
    if not any(path and path.suffix.lower() != ".json" for path in region_files):
        reject_options(context, "decimal", reason="applies only to a table of regions")


def check_region_images(regions: Sequence[Region], names: Sequence[str]) -> None:
    """Report regions whose image matches none of `names`, which usually indicates a typo."""
    if regions and not select_image_regions(regions, *names):
        image_names = dict.fromkeys(str(region.picture) for region in regions)
        raise SaliencyError(
            f"The regions are for {format_names(image_names, 5)}, and for no input."
        )
    if note := format_unused_regions_warning(regions, names):
        print_status(note)


def prepare_output(target: Path, other_paths: Sequence[Path | None]) -> None:
    """Reject a `target` that is unwritable or in `other_paths`, even with --overwrite."""
    if str(target.resolve()).casefold() in {
        str(path.resolve()).casefold() for path in other_paths if path
    }:
        raise SaliencyError(f"{target} is an input or another output. Choose another name.")
    check_writable(target.parent)
    remove_partial_files([target])

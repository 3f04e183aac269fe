"""The options --context and --slots of `saliency compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from saliency_app.cli import input_options
from saliency_app.cli.options import reject_options
from saliency_app.outputs.sources import InputSource, expand_pages
from saliency_core import Region, SaliencyError, capture
from saliency_core.contexts.context import (
    BUILT_IN_CONTEXTS,
    MAX_SLOTS,
    Context,
    check_slots_given,
    create_context,
    find_built_in_path,
    select_built_in_slots,
)
from saliency_core.regions import select_image_regions
from saliency_core.types import Size

_PANEL = "In context"

ContextPage = Annotated[
    str | None,
    typer.Option(
        "--context",
        metavar="PAGE",
        help="An image, PDF, HTML file or URL to put the variants into, or one of "
        f"{', '.join(BUILT_IN_CONTEXTS)}.",
        rich_help_panel=_PANEL,
    ),
]
SlotFile = Annotated[
    Path | None,
    typer.Option(help=f"A region file of 1 to {MAX_SLOTS} boxes on PAGE.", rich_help_panel=_PANEL),
]


def parse_context(
    context: typer.Context, page: str | None, slots: Path | None, viewport: str
) -> InputSource | None:
    """Return the source of --context without opening it, or None if the option is not given."""
    if page is None:
        reject_options(context, "slots", reason="needs the page that they lie on: --context PAGE")
        return None
    check_slots_given(page, slots is not None)
    if capture.is_web_page(page):
        (location,) = input_options.parse_inputs(context, [page], viewport, [])
    else:
        location = find_built_in_path(page) or Path(page)
    source, *other_pages = expand_pages(location)
    if other_pages:
        raise SaliencyError(f"--context takes one page, but {page} has {1 + len(other_pages)}.")
    return source


def open_context(
    source: InputSource,
    slots: Sequence[Region] | None,
    variant_sizes: Sequence[Size],
    screen_height: int | None,
) -> Context:
    """Open the page and validate `slots`. With None, `source` is a built-in context."""
    if slots is None:
        name, slots = source.path.stem, select_built_in_slots(source.path, variant_sizes)
    else:
        input_options.check_region_images(slots, [source.full_name])
        name, slots = source.name, select_image_regions(slots, source.full_name)
    page = source.open()
    screen_height = page.screen_height if screen_height is None else screen_height
    return create_context(name, page.image, page.size, slots, screen_height)

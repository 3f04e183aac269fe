"""The Screen height control's value, validated against the images that it applies to."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from saliency_app.web import components as ui
from saliency_app.web.notices import format_notice
from saliency_app.web.tab_state import TabState
from saliency_core import SaliencyError
from saliency_core.base import images
from saliency_core.base.images import DocumentPage
from saliency_core.models.tiling import ScreenTiling

# Reading the size may decode a PNG.
read_image_size = lru_cache(1000)(ui.bound_by_file_size(images.read_image_size))


class ScreenHeight(NamedTuple):
    pixels: int | None  # None selects the default.
    error: str = ""


def resolve_screen_height(
    state: TabState, choice: str, pages: Iterable[DocumentPage]
) -> ScreenHeight:
    """Return the chosen height, or the default and an error message if a page rejects it.

    Raising would replace the result, which contains the only control that can correct the value.
    """
    if (pixels := state.get_integer_choice(choice)) is None:
        return ScreenHeight(None)
    sizes = [read_image_size(page) for page in pages]
    try:
        # The tallest image has the highest minimum.
        ScreenTiling.from_image_size(max(sizes, key=lambda size: size[1]), pixels)
    except SaliencyError as error:
        message = f"{pixels} is not used. {format_notice(error)} This shows the usual screen."
        return ScreenHeight(None, message)
    return ScreenHeight(pixels)

"""The margin around an element's box, which catches the fixations that land just outside it."""

from dataclasses import replace

from saliency_core.postprocessing.geometry import Region
from saliency_core.types import Size

# Of the screen's longer side, so that a share does not depend on the export's resolution.
_MARGIN_FRACTION = 0.01


def add_margin(element: Region, image_size: Size, screen_size: Size) -> Region:
    """Return `element` with a margin on each side, in whole pixels and clipped to the image."""
    margin = _MARGIN_FRACTION * max(screen_size)
    left, top = (max(0, round(start - margin)) for start in (element.x, element.y))
    right = min(image_size[0], max(left + 1, round(element.x + element.width + margin)))
    bottom = min(image_size[1], max(top + 1, round(element.y + element.height + margin)))
    return replace(element, x=left, y=top, width=right - left, height=bottom - top)

"""The illustrations of a region's advice."""

from saliency_core.advice import Advice
from saliency_core.base.images import get_size, limit_size, resize_array
from saliency_core.models.tiling import estimate_screen_height, is_long_page
from saliency_core.types import Array


def draw_illustrations(advice: Advice, max_side: int) -> list[Array]:
    """Return the original, then each preview, at display size and cropped to the edited screens."""
    size, rows = get_size(advice.image), slice(None)
    if is_long_page(size):
        patches = (patch for change in advice.changes for patch in change.patches)
        edges = [*advice.region.row_span, *(y for patch in patches for y in patch.box[1::2])]
        margin = estimate_screen_height(size) // 2
        rows = slice(max(0, int(min(edges)) - margin), int(max(edges)) + margin)

    def reduce(pixels: Array) -> Array:
        return resize_array(pixels, limit_size(get_size(pixels), max_side)).copy()

    previews = (reduce(advice.draw_preview(change)[rows]) for change in advice.changes)
    return [reduce(advice.image[rows]), *previews]

"""A context: a page with slots for variants. Four are built in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from saliency_core.base.images import ImageSource
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models.tiling import ScreenTiling
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import make_region_names_unique, read_regions
from saliency_core.types import Size

BUILT_IN_CONTEXTS = ("article", "videos", "feed", "shelf")
MAX_SLOTS = 30
_MIN_SLOT_SIDE = 4  # In pixels.
_MIN_RELATIVE_FILL = 0.8


@dataclass(frozen=True, eq=False)
class Context:
    """A page and its validated slots, which have unique names and whole-pixel edges."""

    name: str
    image: ImageSource = field(repr=False)
    size: Size
    slots: Sequence[Region]
    screen_height: int | None = None  # As for `Model.predict`.


def create_context(
    name: str,
    image: ImageSource,
    size: Size,
    slots: Iterable[Region],
    screen_height: int | None = None,
) -> Context:
    """Validate `slots` and `screen_height` for a page of `size`, without decoding `image`."""
    slots = make_region_names_unique(slots)
    if not 1 <= len(slots) <= MAX_SLOTS:
        raise SaliencyError(f"A context takes 1 to {MAX_SLOTS} slots, not {len(slots)}.")
    ScreenTiling.from_image_size(size, screen_height)
    return Context(name, image, size, [_round_slot(slot, size) for slot in slots], screen_height)


def get_built_in_path(name: str) -> Path:
    return Path(__file__).with_name("pages") / f"{name}.webp"


def find_built_in_path(source: object) -> Path | None:
    """Return the page of the built-in context that `source` names. A file takes precedence."""
    if isinstance(source, str) and source in BUILT_IN_CONTEXTS and not Path(source).is_file():
        return get_built_in_path(source)
    return None


def check_slots_given(source: object, has_slots: bool) -> None:
    if not (has_slots or find_built_in_path(source)):
        raise SaliencyError(
            f"`context` needs `slots`, unless it is one of: {format_names(BUILT_IN_CONTEXTS)}."
        )


def select_built_in_slots(page_path: Path, variant_sizes: Sequence[Size]) -> list[Region]:
    """Return the slots of a built-in page whose aspect ratios best match `variant_sizes`.

    All variants get the same slots, or position would not cancel.
    """

    def compute_total_fill(slot: Region) -> float:
        ratios = (width * slot.height / (height * slot.width) for width, height in variant_sizes)
        return math.fsum(min(ratio, 1 / ratio) for ratio in ratios)

    slots = read_regions(page_path.with_suffix(".json"))
    min_fill = _MIN_RELATIVE_FILL * max(map(compute_total_fill, slots))
    return [slot for slot in slots if compute_total_fill(slot) >= min_fill]


def _round_slot(slot: Region, page_size: Size) -> Region:
    left, top, right, bottom = map(round, slot.corners)
    if min(left, top) < 0 or right > page_size[0] or bottom > page_size[1]:
        raise SaliencyError(
            f"Slot '{slot.name}', from ({left}, {top}) to ({right}, {bottom}), extends outside "
            f"the {page_size[0]} x {page_size[1]} page."
        )
    if min(right - left, bottom - top) < _MIN_SLOT_SIDE:
        raise SaliencyError(
            f"Slot '{slot.name}' must be at least {_MIN_SLOT_SIDE} pixels wide and high, "
            f"not {slot.width:g} x {slot.height:g}."
        )
    return Region(slot.name, left, top, right - left, bottom - top)

"""A `Comparison` whose shares are means over the slots of a context."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from statistics import fmean
from typing import Self

from saliency_core import gaze
from saliency_core.base.images import DocumentPage, ImageSource, get_size, read_image
from saliency_core.comparison import (
    ComparedRegion,
    Comparison,
    Variant,
    assign_regions,
    check_variant_count,
    create_search_image,
    find_region_index,
    make_default_names,
)
from saliency_core.contexts.context import (
    check_slots_given,
    create_context,
    find_built_in_path,
    select_built_in_slots,
)
from saliency_core.contexts.placement import Placement, predict_placements
from saliency_core.errors import SaliencyError
from saliency_core.models.prediction import Model
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import RegionShare, make_region_names_unique, region_shares
from saliency_core.types import Array, Size

SLOT_REGION = "slot"


@dataclass(frozen=True, eq=False)
class PlacedVariant(Variant):
    """A variant in each slot of a context.

    `prediction` is that of the page with the variant in the first slot. `regions` are in the
    variant's own pixels, and come from `add_slot_region`.
    """

    placements: Sequence[Placement] = field(kw_only=True, repr=False)

    @classmethod
    def from_placements(
        cls,
        name: str,
        regions: Sequence[Region],
        placements: Sequence[Placement],
        display_image: Array | None = None,
    ) -> Self:
        return cls(name, placements[0].prediction, regions, display_image, placements=placements)

    @cached_property
    def slot_shares(self) -> list[list[RegionShare]]:
        """For each slot, each region's share of the page's attention."""
        return [
            region_shares(placement.prediction, map(placement.project_region, self.regions))
            for placement in self.placements
        ]

    def measure_regions(self) -> list[RegionShare]:
        shares_by_region = zip(*self.slot_shares, strict=True)
        return list(map(_average_shares, self.regions, shares_by_region, strict=True))


@dataclass(frozen=True, eq=False)
class ContextComparison(Comparison):
    """The result of `compare_in_context`. Its first region is "slot", the whole variant."""

    variants: Sequence[PlacedVariant]
    context_name: str = field(kw_only=True)
    slots: Sequence[Region] = field(kw_only=True)

    @cached_property
    def regions(self) -> list[ComparedRegion]:
        """The regions: "slot", and then the main one if it is another."""
        main, *others = super().regions
        # "slot" contains every other region, so neither gains at the other's cost.
        if main.name == SLOT_REGION:
            return [main, *(replace(row, main_region=None) for row in others)]
        return [replace(others[0], main_region=None), main, *others[1:]]

    @property
    def slot_attention(self) -> list[list[float]]:
        """For each slot, each whole variant's share of the page's attention."""
        return [
            [variant.slot_shares[index][0].attention for variant in self.variants]
            for index in range(len(self.slots))
        ]

    @property
    def context_note(self) -> str:
        """A sentence that explains the shares."""
        slot_count = len(self.slots)
        scope = f"averaged over {slot_count} slots" if slot_count > 1 else "in one slot"
        return (
            f"Shares are of the whole page ({self.context_name}), {scope}. "
            f"“{SLOT_REGION}” is the whole variant."
        )

    def as_dict(self) -> dict[str, object]:
        """Return the keys of `Comparison.as_dict`, the context's name, and each slot's shares."""
        slots = [
            {"name": slot.name, "box": slot.box, "attention": attention}
            for slot, attention in zip(self.slots, self.slot_attention, strict=True)
        ]
        return super().as_dict() | {"context": self.context_name, "slots": slots}


def compare_in_context(
    model: Model,
    images: Sequence[ImageSource],
    context: ImageSource,
    slots: Iterable[Region] | None = None,
    regions: Iterable[Region] = (),
    names: Sequence[str] | None = None,
    main_region: str | None = None,
    screen_height: int | None = None,
    centre_bias: float = 1.0,
) -> ContextComparison:
    """Put each of 2 to 8 variants into every slot of a page in turn, and compare the mean shares.

    Args:
        model: The saliency model.
        images: One image per variant, in any form that `Model.predict` accepts.
        context: The page, in the same forms, or "article", "videos", "feed" or "shelf".
        slots: 1 to 30 boxes in the page's pixels. For a built-in context, the default is those of
            its slots that best match the variants' aspect ratios.
        regions: Regions on the variants, as for `compare`. One named "slot" becomes
            "slot (region)".
        names: One name per variant, such as its file name.
        main_region: The name of the region that is asked about. By default, "slot".
        screen_height: The page's viewport height in pixels, as for `Model.predict`.
        centre_bias: The factor on the model's centre bias, from 0 to 10.

    Returns:
        The comparison. Its first region is "slot", the whole variant. Its heatmaps show the page
        with each variant in the first slot.

    Raises:
        SaliencyError: If an image is unreadable, a count or option is out of range, a slot extends
            outside the page, a region lies outside its variant, or `main_region` is unknown.
    """
    check_variant_count(len(images))
    check_slots_given(context, slots is not None)
    names = names or make_default_names(len(images))
    sizes = [get_size(read_image(image)) for image in images]
    built_in_path = find_built_in_path(context)
    if slots is None and built_in_path:
        slots = select_built_in_slots(built_in_path, sizes)
    page = read_image(built_in_path or context)
    context_name = str(context) if isinstance(context, str | PathLike | DocumentPage) else "context"
    validated = create_context(context_name, page, get_size(page), slots or (), screen_height)
    search_images = list(map(create_search_image, sizes, images, strict=True))
    assigned = assign_regions(regions, names, search_images)
    variant_regions = list(map(add_slot_region, names, sizes, assigned, strict=True))
    if main_region is not None:  # Raises for an unknown name, before any prediction.
        find_region_index(main_region, [box.name for boxes in variant_regions for box in boxes])
    variants = [
        PlacedVariant.from_placements(
            name, boxes, *predict_placements(model, image, validated, centre_bias)
        )
        for name, image, boxes in zip(names, images, variant_regions, strict=True)
    ]
    return ContextComparison(
        variants, main_region, context_name=context_name, slots=validated.slots
    )


def add_slot_region(variant_name: str, size: Size, regions: Iterable[Region]) -> list[Region]:
    """Return a region for the whole variant, followed by `regions` with unique names."""
    result = [Region(SLOT_REGION, 0, 0, *size)]
    for region in make_region_names_unique(regions):
        if not region.overlaps_image(size):
            raise SaliencyError(
                f"{variant_name}: Region '{region.name}' lies outside the {size[0]} x {size[1]} "
                "variant. Regions are in the variant's pixels, not the page's."
            )
        is_reserved = region.key == SLOT_REGION
        result.append(replace(region, name=f"{region.name} (region)") if is_reserved else region)
    return make_region_names_unique(result)


def _average_shares(region: Region, shares: Sequence[RegionShare | None]) -> RegionShare:
    """Average one region's `shares` over the slots. None, for off-screen, counts as 0."""
    measured = [share for share in shares if share]

    def compute_mean(attribute: str) -> float:
        return float(sum(getattr(share, attribute) for share in measured) / len(shares))

    has_range = measured[0].low is not None
    first_screens = [share.first_screen for share in measured]
    timings = [share.sighting for share in measured if share.sighting]
    return RegionShare(
        region,
        compute_mean("attention"),
        compute_mean("area"),
        compute_mean("low") if has_range else None,
        compute_mean("high") if has_range else None,
        _average_shares(region, first_screens) if any(first_screens) else None,
        _average_timings(timings) if timings else None,
    )


def _average_timings(timings: Sequence[gaze.GazeTiming]) -> gaze.GazeTiming:
    """Average `seen`, and weight each slot's `first_look` by the share of viewers who look."""
    seen = {key: fmean(timing.seen[key] for timing in timings) for key in gaze.REPORTED_SECONDS}
    latencies = [timing.first_look or 0 for timing in timings]
    weights = [max(timing.seen.values()) for timing in timings]
    return gaze.GazeTiming(seen, fmean(latencies, weights) if any(weights) else None)

"""Comparison of design variants by the attention that their regions get."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from saliency_core import render
from saliency_core.base.images import ImageSource, get_size, read_image
from saliency_core.detection.matching import SearchImage, locate_boxes
from saliency_core.errors import SaliencyError, format_names, translate_errors
from saliency_core.models.prediction import Model, Prediction
from saliency_core.models.tiling import estimate_screen_height, is_long_page
from saliency_core.postprocessing.geometry import Region, matches_image_name, normalise_region_name
from saliency_core.postprocessing.ranges import NO_RANGE_NOTE, RANGE_NOTE
from saliency_core.regions import (
    Certainty,
    RegionShare,
    judge_difference,
    make_region_names_unique,
    region_shares,
    select_image_regions,
)
from saliency_core.types import Array, Size

VARIANT_LETTERS = "ABCDEFGH"
MAX_VARIANTS = len(VARIANT_LETTERS)


@dataclass(frozen=True, eq=False)
class Variant:
    """One version of a design, with its prediction and regions."""

    name: str
    prediction: Prediction
    regions: Sequence[Region] = ()  # In the pixels of `prediction`.
    # Drawn instead of `prediction.image`, for a prediction whose pixels were dropped.
    display_image: Array | None = field(default=None, repr=False)

    def measure_regions(self) -> list[RegionShare]:
        return region_shares(self.prediction, make_region_names_unique(self.regions))


@dataclass(frozen=True)
class ComparedRegion:
    """One named region, measured in each variant."""

    name: str
    shares: tuple[RegionShare | None, ...]  # Per variant; None where it is not measured.
    is_steady: bool = True  # Without `steady=True`, a shift of a few pixels can decide a verdict.
    screen_count: float = 1  # As for `judge_difference`.
    main_region: ComparedRegion | None = None  # The region that was asked about, if it is another.

    @property
    def shares_by_variant(self) -> dict[int, RegionShare]:
        return {index: share for index, share in enumerate(self.shares) if share}

    @property
    def unmeasured_variants(self) -> list[int]:
        return [index for index, share in enumerate(self.shares) if not share]

    @property
    def ranking(self) -> list[int]:
        """The indices of the measured variants, by descending attention."""
        shares = self.shares_by_variant
        return sorted(shares, key=lambda index: -shares[index].attention)

    @property
    def leading_variants(self) -> list[int]:
        """The indices of the variants that the best one does not beat."""
        best = self.ranking[0]
        return [index for index in self.shares_by_variant if not self.judge_pair(best, index)]

    @property
    def is_at_main_region_cost(self) -> bool:
        """Whether the best variant leads only by attention that `main_region` loses there."""
        best, *others = self.ranking
        if not self.main_region or len(self.leading_variants) > 1:
            return False
        main_shares = self.main_region.shares_by_variant
        return any(
            not self.judge_pair(best, index, main_shares[index].attention - main_share.attention)
            for index in others
            if (main_share := main_shares.get(best)) and index in main_shares
        )

    @property
    def certainty(self) -> Certainty | None:
        """How sure the winner's lead over the next best variant is, or None without a winner."""
        if self.unmeasured_variants or self.is_at_main_region_cost:
            return None
        return self.judge_pair(self.ranking[0], self.ranking[1])

    @property
    def winner(self) -> int | None:
        """The index of the variant that beats all others, or None."""
        return self.ranking[0] if self.certainty else None

    @property
    def outcome(self) -> str:
        """The result as text for a table cell."""
        if self.unmeasured_variants:
            letters = [VARIANT_LETTERS[index] for index in self.unmeasured_variants]
            return f"not measured in {_join_with_and(letters)}"
        if self.main_region and self.is_at_main_region_cost:
            return f"none: it gains what “{self.main_region.name}” loses"
        if self.winner is None:
            return "too close to call"
        return f"{self.certainty} {VARIANT_LETTERS[self.winner]}"

    @property
    def worse_variants(self) -> list[int]:
        """The indices of the variants that the first one beats."""
        return [index for index in self.shares_by_variant if self.judge_pair(0, index)]

    @property
    def first_screen(self) -> ComparedRegion | None:
        shares = tuple(share and share.first_screen for share in self.shares)
        main_region = self.main_region and self.main_region.first_screen
        return (
            ComparedRegion(self.name, shares, self.is_steady, 1, main_region)
            if any(shares)
            else None
        )

    def judge_pair(self, index: int, other_index: int, deduction: float = 0) -> Certainty | None:
        """Return how surely variant `index`, less `deduction`, beats variant `other_index`."""
        share, other = self.shares[index], self.shares[other_index]
        if not (share and other and self.is_steady):
            return None
        return judge_difference(share.attention - deduction, other.attention, self.screen_count)

    def as_dict(self) -> dict[str, object]:
        statistics = [share.get_statistics() if share else {} for share in self.shares]
        timing = next(iter(self.shares_by_variant.values())).sighting
        keys = "attention", "low", "high", *(timing.as_row() if timing else ())
        columns = {key: [values.get(key) for values in statistics] for key in keys}
        first_screen = {"first_screen": self.first_screen.as_dict()} if self.first_screen else {}
        return {
            "name": self.name,
            **columns,
            "box": [share.region.box if share else None for share in self.shares],
            "winner": self.winner,
            "certainty": self.certainty,
            **first_screen,
        }


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`: each region's attention in 2 to 8 variants."""

    variants: Sequence[Variant]
    main_region: str | None = None  # The name of the region that is asked about, or the first.

    def __post_init__(self) -> None:
        check_variant_count(len(self.variants))

    @cached_property
    def regions(self) -> list[ComparedRegion]:
        """The regions, with the main one first.

        They are matched by name. Duplicate names within a variant are matched in order.
        """
        rows: dict[str, dict[int, RegionShare]] = {}
        for index, variant in enumerate(self.variants):
            with translate_errors(variant.name):
                shares = variant.measure_regions()
            for share in shares:
                rows.setdefault(share.region.key, {})[index] = share
        if not rows:
            return []
        predictions = [variant.prediction for variant in self.variants]
        is_steady = all(prediction.view_grids is not None for prediction in predictions)
        screen_count = 1 / max(prediction.fold or 1 for prediction in predictions)

        def build_row(row: dict[int, RegionShare], main: ComparedRegion | None) -> ComparedRegion:
            shares = tuple(map(row.get, range(len(predictions))))
            return ComparedRegion(row[min(row)].region.name, shares, is_steady, screen_count, main)

        main_key = normalise_region_name(self.main_region or "")
        main = build_row(rows.pop(main_key if main_key in rows else next(iter(rows))), None)
        return [main, *(build_row(row, main) for row in rows.values())]

    def get_main_region(self) -> ComparedRegion:
        """Return the region that `main_region` names, or else the first."""
        main_key = normalise_region_name(self.main_region or "")
        rows = {normalise_region_name(row.name): row for row in self.regions}
        return rows.get(main_key, self.regions[0])

    @property
    def range_note(self) -> str:
        """A sentence that explains the shares' ranges, or their absence."""
        shares = (share for row in self.regions for share in row.shares_by_variant.values())
        return RANGE_NOTE if any(share.low is not None for share in shares) else NO_RANGE_NOTE

    def region(self, name: str) -> ComparedRegion:
        """Look up a region.

        Args:
            name: Its name. Case, spaces, hyphens and underscores are ignored.

        Returns:
            The region's share in each variant.

        Raises:
            SaliencyError: If no variant has the region.
        """
        return self.regions[find_region_index(name, [row.name for row in self.regions])]

    def format_label(self, index: int) -> str:
        return f"{VARIANT_LETTERS[index]} ({self.variants[index].name})"

    def verdict(self, name: str | None = None) -> str:
        """Say in one sentence which variant gives a region the most attention, and how surely.

        Args:
            name: The region's name. By default, the main region.

        Returns:
            The verdict, or the reason that there is none.

        Raises:
            SaliencyError: If no variant has a region called `name`.
        """
        if name is None and not self.regions:
            return "There is no verdict without a region: mark what people should notice."
        region = self.get_main_region() if name is None else self.region(name)
        quoted_name, letters = f"“{region.name}”", VARIANT_LETTERS
        if region.unmeasured_variants:
            labels = _join_with_and([*map(self.format_label, region.unmeasured_variants)])
            return f"There is no verdict: {quoted_name} is not measured in {labels}. Mark it there."
        if not region.is_steady:
            return "There is no verdict: predict the variants with predict_alike."
        percentages = {
            index: format_percent(share.attention)
            for index, share in region.shares_by_variant.items()
        }
        if len(leaders := region.leading_variants) > 1:
            tied = [f"{percentages[index]} in {letters[index]}" for index in leaders]
            trailing = [letters[index] for index in percentages if index not in leaders]
            suffix = f", ahead of {_join_with_and(trailing)}" if trailing else ""
            return f"It is too close to call: {quoted_name} gets {_join_with_and(tied)}{suffix}."
        best, second = region.ranking[:2]
        if region.main_region and region.is_at_main_region_cost:
            return (
                f"There is no winner: in {self.format_label(best)}, {quoted_name} only gains "
                f"what “{region.main_region.name}” loses."
            )
        return (
            f"{self.format_label(best)} {region.certainty} gives {quoted_name} the most attention: "
            f"{percentages[best]}, against {percentages[second]} "
            f"in {letters[second]}{', the next best' if len(percentages) > 2 else ''}."
        )

    @cached_property
    def heatmaps(self) -> list[Array]:
        """The result of `draw_heatmaps` in the default style."""
        return self.draw_heatmaps()

    def draw_heatmaps(
        self, style: render.Style = render.DEFAULT_STYLE, max_side: int | None = None
    ) -> list[Array]:
        """Draw each variant's heatmap on a shared colour scale.

        Args:
            style: The colour map and opacity. Its `peak` is ignored.
            max_side: A size limit in pixels, as for `Prediction.downscale`.

        Returns:
            One uint8 RGB array of shape (height, width, 3) per variant.
        """
        peak = max(render.compute_peak(variant.prediction) for variant in self.variants)
        predictions = self._get_display_predictions(max_side)
        return [render.heatmap(prediction, replace(style, peak=peak)) for prediction in predictions]

    def differences(self, max_side: int | None = None) -> list[Array | None]:
        """Draw the difference between each later variant and the first.

        Args:
            max_side: A size limit in pixels, as for `Prediction.downscale`.

        Returns:
            One uint8 RGB array of shape (height, width, 3) per later variant, or None where its
            aspect ratio differs from the first's.
        """
        first, *others = self._get_display_predictions(max_side)
        return [
            render.draw_difference(first, other)
            if _has_same_aspect(first.size, other.size)
            else None
            for other in others
        ]

    def as_dict(self) -> dict[str, object]:
        """Return the variant names and each region's statistics as JSON-compatible values."""
        return {
            "variants": [variant.name for variant in self.variants],
            "regions": [region.as_dict() for region in self.regions],
        }

    def _get_display_predictions(self, max_side: int | None) -> list[Prediction]:
        predictions = [
            variant.prediction
            if variant.display_image is None
            else replace(variant.prediction, image=variant.display_image)
            for variant in self.variants
        ]
        if not max_side:
            return predictions
        return [prediction.downscale(max_side) for prediction in predictions]


def compare(
    first: Prediction,
    others: Prediction | Sequence[Prediction],
    regions: Iterable[Region] = (),
    names: Sequence[str] | None = None,
    main_region: str | None = None,
) -> Comparison:
    """Compare the attention that regions get in 2 to 8 variants.

    Args:
        first: The first variant's prediction, from `predict_alike`.
        others: The other variants' predictions, from the same call.
        regions: The regions to measure. One whose `picture` is a variant's name or letter belongs
            to that variant. One without `picture` is in the pixels of `first`, and follows its
            element in the others. Where the element is not found, the region is not measured.
        names: One name per variant, such as its file name.
        main_region: The name of the region that is asked about. By default, the first. No other
            region wins by attention that this one loses.

    Returns:
        The comparison, which computes its statistics on first use.

    Raises:
        SaliencyError: If there are fewer than 2 or more than 8 variants, or `main_region` is
            unknown.
    """
    predictions = [first, *([others] if isinstance(others, Prediction) else others)]
    check_variant_count(len(predictions))
    names = names or make_default_names(len(predictions))
    images = [create_search_image(prediction.size, prediction.image) for prediction in predictions]
    variant_regions = assign_regions(regions, names, images)
    variants = list(map(Variant, names, predictions, variant_regions, strict=True))
    comparison = Comparison(variants, main_region)
    if main_region is not None:
        comparison.region(main_region)  # Raises if it is unknown.
    return comparison


def predict_alike(
    model: Model,
    images: Sequence[ImageSource],
    screen_height: int | None = None,
    centre_bias: float = 1.0,
) -> list[Prediction]:
    """Predict several variants with the same settings, so that they can be compared.

    Args:
        model: The saliency model.
        images: One image per variant, in any form that `Model.predict` accepts.
        screen_height: The viewport height in pixels; 0 disables tiling. By default, all images are
            tiled if any is a long page.
        centre_bias: The factor on the model's centre bias, from 0 to 10.

    Returns:
        One prediction per image, made with `steady=True`.

    Raises:
        SaliencyError: If an image cannot be read or an option is out of range.
    """
    arrays = [read_image(image) for image in images]
    heights = choose_screen_heights([get_size(pixels) for pixels in arrays], screen_height)
    return [
        model.predict(pixels, centre_bias=centre_bias, screen_height=height, steady=True)
        for pixels, height in zip(arrays, heights, strict=True)
    ]


def choose_screen_heights(sizes: Sequence[Size], screen_height: int | None = None) -> list[int]:
    """Return each variant's `screen_height`. If any is a long page, all are tiled."""
    if screen_height is not None:
        return [screen_height] * len(sizes)
    if not any(map(is_long_page, sizes)):
        return [0] * len(sizes)
    return [
        max(estimate_screen_height(size) for size in sizes if size[0] == width)
        for width, _ in sizes
    ]


def assign_regions(
    regions: Iterable[Region],
    names: Sequence[str],
    images: Sequence[SearchImage],
    variant_regions: Sequence[Sequence[Region]] | None = None,
) -> list[list[Region]]:
    """Return each variant's regions.

    In order of precedence, these are its `variant_regions`, the regions whose `picture` is its name
    or letter, and the shared regions. A shared region is in the first variant's pixels. In another
    variant it follows its element, and is dropped if that is not found.
    """
    regions, assigned = list(regions), []
    for index, (name, image) in enumerate(zip(names, images, strict=True)):
        # A file name takes precedence over a letter: "b" may mean a first variant b.png.
        letter = VARIANT_LETTERS[index]
        if any(matches_image_name(letter, other) for other in names):
            letter = ""
        overrides = variant_regions[index] if variant_regions else ()
        overridden_keys = {box.key for box in overrides}
        boxes = select_image_regions(regions, name, letter)
        # Repeated names are numbered first, so that a dropped region does not shift the pairing.
        boxes = make_region_names_unique(box for box in boxes if box.key not in overridden_keys)
        if index:
            followed = follow_regions([box for box in boxes if not box.picture], images[0], image)
            boxes = [*(box for box in boxes if box.picture), *followed]
        assigned.append([*overrides, *boxes])
    return assigned


def follow_regions(
    regions: Sequence[Region], source: SearchImage, target: SearchImage
) -> list[Region]:
    """Move each region of `source` to its element in `target`, and omit those not found."""
    located = locate_boxes([region.corners for region in regions], source, target)
    return [
        replace(region, x=box[0], y=box[1], width=box[2] - box[0], height=box[3] - box[1])
        for region, box in zip(regions, located, strict=True)
        if box
    ]


def create_search_image(size: Size, source: ImageSource) -> SearchImage:
    """Return an image of `size` for `follow_regions`. `source` may be a downscaled copy."""
    return SearchImage(size, partial(read_image, source))


def make_default_names(variant_count: int) -> list[str]:
    return [f"variant {index + 1}" for index in range(variant_count)]


def find_region_index(name: str, region_names: Sequence[str]) -> int:
    """Return the index of the first of `region_names` that matches `name`, or raise."""
    for index, region_name in enumerate(region_names):
        if normalise_region_name(region_name) == normalise_region_name(name):
            return index
    known_names = format_names(dict.fromkeys(region_names)) or "none"
    raise SaliencyError(f"Unknown region '{name}'. The regions are: {known_names}.")


def check_variant_count(variant_count: int) -> None:
    if not 2 <= variant_count <= MAX_VARIANTS:
        raise SaliencyError(
            f"A comparison takes 2 to {MAX_VARIANTS} variants, not {variant_count}."
        )


def format_percent(share: float) -> str:
    """Format `share` with no more digits than its range supports: a decimal only below 1%."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.0095 else f"{share:.0%}"


def _join_with_and(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _has_same_aspect(first: Size, second: Size) -> bool:
    return math.isclose(first[0] / first[1], second[0] / second[1], rel_tol=0.005)

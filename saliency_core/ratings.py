"""Ratings of a design: its elements' percentiles, and its texts' WCAG contrast."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from saliency_core.base.colours import (
    MIN_CONTRAST,
    MIN_LARGE_TEXT_CONTRAST,
    compute_contrast_ratio,
    format_contrast_ratio,
)
from saliency_core.detection.boxes import compute_areas, compute_coverages
from saliency_core.detection.elements import (
    Element,
    TextLine,
)
from saliency_core.detection.text_style import Colour
from saliency_core.element_percentiles import (
    FORMAT_LABELS,
    MAIN_BUTTON,
    DesignFormat,
    ElementRank,
    guess_format,
    rank_share,
)
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models.prediction import Prediction
from saliency_core.postprocessing.geometry import Region
from saliency_core.postprocessing.margin import add_margin
from saliency_core.regions import RegionShare, compute_attention, region_shares
from saliency_core.suggestions import DetectedElements, detect_elements, make_region, make_regions
from saliency_core.types import Array, Size

_MAX_DEFAULT_REGION_COUNT = 8
_KIND_PATTERNS = {
    MAIN_BUTTON: r"\b(cta|call to action|(main|primary) (button|btn))\b",
    "button": r"\b(button|btn)\b",
    "headline": r"\b(headline|heading|title|h1)\b",
    "face": r"\bface( ?\d+)?$",  # Not "face cream".
}
# A region matches an element if it covers this much of it, and is not this many times larger.
_MIN_COVERAGE, _MAX_AREA_RATIO = 0.6, 3
_LARGE_FONT_SIZE, _LARGE_BOLD_FONT_SIZE = 24, 18.66  # WCAG's 18 and 14 points, in CSS pixels.
_PHONE_WIDTH, _MAX_DESKTOP_WIDTH = 390, 1920  # In CSS pixels.


@dataclass(frozen=True)
class TextContrast:
    """The WCAG 2 contrast of one line of text.

    Attributes:
        region: The tight box of its glyphs.
        text: Its words. Empty for the less prominent lines of a design with much text.
        colour: Its sRGB colour.
        background: The colour behind it; on a gradient or photograph, where contrast is lowest.
        min_ratio: The minimum for level AA: 4.5, or 3 for large text.
    """

    region: Region
    text: str
    colour: Colour
    background: Colour
    min_ratio: float

    @property
    def ratio(self) -> float:
        """The contrast ratio, from 1 to 21."""
        return compute_contrast_ratio(self.colour, self.background)

    @property
    def passes(self) -> bool:
        return self.ratio >= self.min_ratio

    @property
    def ratio_label(self) -> str:
        return format_contrast_ratio(self.ratio)

    def as_row(self) -> dict[str, object]:
        return {"text": self.text, **self.region.box, **_get_contrast_columns(self)}


@dataclass(frozen=True)
class RegionRating:
    """One region's share, rank and contrast.

    Attributes:
        share: Its statistics.
        rank: Its rank among real elements. None unless it is a button, a headline or a face.
        contrast: Of its lines of text, the one with the least contrast for its size, if any.
    """

    share: RegionShare
    rank: ElementRank | None
    contrast: TextContrast | None

    def as_row(self) -> dict[str, object]:
        """Return `share.as_row()`, with the rank and contrast as further columns."""
        rank = self.rank
        return self.share.as_row() | {
            "kind": rank and rank.kind,
            "format": rank and rank.design_format,
            "percentile": rank and rank.percentile,
            "reference_count": rank and rank.reference_count,
            **_get_contrast_columns(self.contrast),
        }


@dataclass(frozen=True)
class DesignRating:
    """The result of `rate_design`.

    Attributes:
        design_format: The format of the reference designs, as given or guessed.
        regions: A rating for each region, in order.
        texts: Every line of text that was found, failing ones first, by ascending contrast.
        is_whole_page: False if the search skipped some screens of a long page.
    """

    design_format: DesignFormat
    regions: list[RegionRating]
    texts: list[TextContrast]
    is_whole_page: bool

    @property
    def failing_texts(self) -> list[TextContrast]:
        return [text for text in self.texts if not text.passes]

    def as_dict(self) -> dict[str, object]:
        return {
            "format": self.design_format,
            "regions": [rating.as_row() for rating in self.regions],
            "texts": [text.as_row() for text in self.texts],
        }


def rate_design(
    prediction: Prediction,
    regions: Iterable[Region] = (),
    design_format: DesignFormat | None = None,
    elements: DetectedElements | None = None,
) -> DesignRating:
    """Rank buttons, headlines and faces among those of real designs, and check text contrast.

    Args:
        prediction: The design's prediction, by any model.
        regions: Boxes in image pixels. By default, the detected buttons, headline and faces.
        design_format: "phone", "web", "desktop" or "poster". By default it is guessed from the
            shape of one screen.
        elements: An earlier result of `suggestions.detect_elements`, to avoid a second detection.

    Returns:
        The rating of each region, and the contrast of each line of text.

    Raises:
        SaliencyError: If `design_format` is unknown, or a region lies entirely outside the image.
    """
    if design_format and design_format not in FORMAT_LABELS:
        raise SaliencyError(
            f"`design_format` must be one of {format_names(FORMAT_LABELS)}, not '{design_format}'."
        )
    screen_size = _get_screen_size(prediction)
    design_format = design_format or guess_format(screen_size)
    shares = region_shares(prediction, regions := list(regions))
    elements = elements or detect_elements(
        prediction.image, screen_size[1], select_screens(prediction, regions)
    )
    if not shares:
        main_elements = elements.main_elements[:_MAX_DEFAULT_REGION_COUNT]
        shares = region_shares(
            prediction, make_regions(main_elements, prediction.size, screen_size)
        )
    pixel_ratio = _estimate_pixel_ratio(screen_size, design_format)
    texts = [_rate_text(line, pixel_ratio) for line in elements.text_lines]
    texts.sort(key=lambda text: (text.passes, text.ratio))
    candidates = _list_candidates(elements)
    ratings = [
        RegionRating(
            share,
            _rank_region(prediction, share.region, candidates, design_format),
            _find_weakest_text(share.region, texts),
        )
        for share in shares
    ]
    return DesignRating(design_format, ratings, texts, elements.is_whole_page)


def select_screens(prediction: Prediction, regions: Iterable[Region]) -> tuple[int, ...] | None:
    """Return the indices of a long page's first screen and of those with `regions`, else None."""
    if not (screen_height := prediction.screen_height):
        return None
    tops = np.arange(0, prediction.size[1], screen_height)
    is_selected = tops == 0
    for region in regions:
        top, bottom = region.row_span
        is_selected |= (tops < bottom) & (top < tops + screen_height)
    return tuple(np.flatnonzero(is_selected).tolist())


def label_kinds(elements: Sequence[Element]) -> list[str]:
    """Return the reference kind of each of `DetectedElements.main_elements`."""
    kinds = [element.kind.lower() for element in elements]
    return [MAIN_BUTTON, *kinds[1:]] if kinds[:1] == ["button"] else kinds


def _get_screen_size(prediction: Prediction) -> Size:
    return prediction.size[0], prediction.screen_height or prediction.size[1]


def _list_candidates(elements: DetectedElements) -> list[tuple[str, Region]]:
    """Return the kind and the tight box of each element that has a reference."""
    main = elements.main_elements
    return [
        *zip(label_kinds(main), map(make_region, main), strict=True),
        *(("button", make_region(Element("Button", box))) for box in elements.button_boxes),
    ]


def _rank_region(
    prediction: Prediction,
    region: Region,
    candidates: list[tuple[str, Region]],
    design_format: DesignFormat,
) -> ElementRank | None:
    """Rank the matching element with the reference's margin, or else the region by its name."""
    named_kind = _parse_kind(region.name)
    # "main button" and "button" match each other.
    noun = named_kind.split()[-1] if named_kind else ""
    candidates = [(kind, element) for kind, element in candidates if kind.endswith(noun)]
    padded = [add_margin(e, prediction.size, _get_screen_size(prediction)) for _, e in candidates]
    coverages = _compute_coverages([element for _, element in candidates], region)
    area_ratios = region.width * region.height / compute_areas(_to_boxes(padded))
    is_match = (coverages >= _MIN_COVERAGE) & (area_ratios <= _MAX_AREA_RATIO)
    if is_match.any():
        index = int(np.where(is_match, abs(np.log(area_ratios)), np.inf).argmin())
        kind = MAIN_BUTTON if named_kind == MAIN_BUTTON else candidates[index][0]
        return rank_share(_compute_screen_share(prediction, padded[index]), kind, design_format)
    if named_kind:
        return rank_share(_compute_screen_share(prediction, region), named_kind, design_format)
    return None


def _parse_kind(name: str) -> str | None:
    label = name.partition(":")[0]  # A suggested region quotes its text after the colon.
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[a-z]{2})(?=\d)", " ", label).casefold().strip()
    return next(
        (kind for kind, pattern in _KIND_PATTERNS.items() if re.search(pattern, words)), None
    )


def _compute_screen_share(prediction: Prediction, region: Region) -> float:
    """Return the share of the first screen or, below the fold, of a screen centred on `region`."""
    width, height = _get_screen_size(prediction)
    if not prediction.screen_height or region.y + region.height <= height:
        return compute_attention(prediction.first_screen or prediction, [region])[0]
    top = np.clip(region.y + (region.height - height) / 2, 0, prediction.size[1] - height)
    screen = replace(region, x=0, y=float(top), width=width, height=height)
    share, screen_share = compute_attention(prediction, [region, screen])
    return min(1, share / screen_share)


def _estimate_pixel_ratio(screen_size: Size, design_format: DesignFormat) -> int:
    """Return the number of image pixels per CSS pixel."""
    if design_format == "phone":
        return max(1, round(min(screen_size) / _PHONE_WIDTH))
    return math.ceil(screen_size[0] / _MAX_DESKTOP_WIDTH)


def _rate_text(line: TextLine, pixel_ratio: int) -> TextContrast:
    style = line.style
    min_large_size = _LARGE_BOLD_FONT_SIZE if style.is_bold else _LARGE_FONT_SIZE
    is_large = style.font_size >= pixel_ratio * min_large_size
    return TextContrast(
        make_region(Element("Text", line.box, line.text)),
        line.text,
        style.colour,
        style.background,
        MIN_LARGE_TEXT_CONTRAST if is_large else MIN_CONTRAST,
    )


def _find_weakest_text(region: Region, texts: list[TextContrast]) -> TextContrast | None:
    coverages = _compute_coverages([text.region for text in texts], region)
    inside = (text for text, coverage in zip(texts, coverages, strict=True) if coverage > 0.5)
    return min(inside, key=lambda text: text.ratio / text.min_ratio, default=None)


def _compute_coverages(elements: list[Region], region: Region) -> Array:
    """Return the fraction of each element's area that lies in `region`."""
    return compute_coverages(_to_boxes(elements), np.array(region.corners))


def _to_boxes(regions: list[Region]) -> Array:
    return np.reshape([region.corners for region in regions], (-1, 4))


def _get_contrast_columns(text: TextContrast | None) -> dict[str, object]:
    return {
        "contrast": text and text.ratio,
        "min_contrast": text and text.min_ratio,
        "contrast_passes": text and text.passes,
    }

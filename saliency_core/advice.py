"""Advice for one region: the edits that the model predicts would give it more attention."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from saliency_core.base.images import ImageSource, get_size, read_image
from saliency_core.comparison import find_region_index, format_percent
from saliency_core.detection.boxes import compute_coverages
from saliency_core.editing.cutouts import Patch, apply_patches
from saliency_core.editing.edits import Edit, EditKind, Editor
from saliency_core.models.prediction import Model, Prediction, memoise_outputs
from saliency_core.models.tiling import ScreenTiling
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import (
    Certainty,
    compute_attention,
    judge_difference,
    make_region_names_unique,
)
from saliency_core.types import Array

MAX_CHANGES = 3
# An edit is verified only if one view predicts this gain. The verdict needs 1.25, and one view's
# error is seldom as large as the gap.
_MIN_SCREENING_RATIO = 1.12
_MIN_LOSS = 0.005


class Loss(NamedTuple):
    """Another region's share of the attention before and after a change."""

    name: str
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Change:
    """An edit, and its predicted effect.

    Attributes:
        kind: "enlarge", "contrast", "move", "clear" or "tone-down".
        description: The advice, in one sentence.
        region: The region after the edit.
        attention: Its share of the attention after the edit, from 0 to 1.
        certainty: The verdict on the edited image against the original.
        losses: The other regions that lose half a percentage point or more, worst first.
        patches: The pixels that the edit replaces. `Advice.draw_preview` applies them.
    """

    kind: EditKind
    description: str
    region: Region
    attention: float
    certainty: Certainty
    losses: Sequence[Loss]
    patches: Sequence[Patch] = field(repr=False)

    @property
    def loss_sentence(self) -> str:
        """The losses in words, or "" if there are none."""
        return " ".join(
            f"“{name}” falls from {format_percent(before)} to {format_percent(after)}."
            for name, before, after in self.losses
            if format_percent(before) != format_percent(after)
        )

    def as_dict(self) -> dict[str, object]:
        return {
            "kind": self.kind,
            "description": self.description,
            "attention": self.attention,
            "certainty": self.certainty,
            "box": self.region.box,
            "losses": [loss._asdict() for loss in self.losses],
        }


@dataclass(frozen=True, eq=False)
class Advice:
    """The result of `improve`.

    Attributes:
        image: The unedited image.
        region: The region that the advice is for.
        attention: Its share of the attention in `image`, from 0 to 1.
        changes: Up to three changes of different kinds, best first. Each applies to `image` alone.
        is_editable: Whether the region's element could be separated from its background.
    """

    image: Array = field(repr=False)
    region: Region
    attention: float
    changes: Sequence[Change]
    is_editable: bool
    note: ClassVar[str] = "This advice is predicted. It was not tested with people."

    @property
    def summary(self) -> str:
        """The result in two sentences."""
        start = f"“{self.region.name}” gets {format_percent(self.attention)} of the attention."
        if self.changes:
            best = format_percent(self.changes[0].attention)
            return f"{start} The best change that was tried would give it {best}."
        if self.is_editable:
            return f"{start} No change that was tried would give it enough more to call a win."
        return (
            f"{start} No change can be sketched cleanly: its box needs to hold a whole element "
            "on a plain background."
        )

    def draw_preview(self, change: Change) -> Array:
        """Return a copy of `image` with one of `changes` applied."""
        return apply_patches(self.image, change.patches)


def improve(
    model: Model,
    image: ImageSource,
    regions: Iterable[Region],
    name: str,
    screen_height: int | None = None,
) -> Advice:
    """Try a few edits in favour of one region, and return those that would win a comparison.

    Args:
        model: The saliency model.
        image: The design, in any form that `Model.predict` accepts.
        regions: The design's regions, in its pixels. No edit covers or removes one.
        name: The region that should get more attention. Case, spaces, hyphens and underscores are
            ignored.
        screen_height: The height of one screen, as for `Model.predict`.

    Returns:
        The advice, whose `changes` may be empty.

    Raises:
        SaliencyError: If the image cannot be read, `name` is unknown, or a region lies outside the
            image.
    """
    target, others = _split_regions(make_region_names_unique(regions), name)
    pixels = read_image(image)
    tiling = ScreenTiling.from_image_size(get_size(pixels), screen_height)
    if tiling.tile_count > 1:
        model = memoise_outputs(model)

    def predict(patches: Sequence[Patch], steady: bool) -> Prediction:
        edited = apply_patches(pixels, patches) if patches else pixels
        return model.predict(edited, screen_height=screen_height, steady=steady).drop_pixels()

    def estimate_share(region: Region, patches: Sequence[Patch]) -> float:
        return compute_attention(predict(patches, steady=False), [region])[0]

    original = predict([], steady=True)
    attention, *shares = compute_attention(original, [target, *others])
    editor = Editor(
        pixels, target, others, max(tiling.tile_size), partial(_measure_boxes, original)
    )
    estimates = [
        (estimate_share(edit.region, edit.patches), edit) for edit in editor.propose_edits()
    ]
    min_share = _MIN_SCREENING_RATIO * estimate_share(target, [])
    best_edits: dict[EditKind, Edit] = {}
    for share, edit in sorted(estimates, key=lambda pair: -pair[0]):
        if share >= min_share:
            best_edits.setdefault(edit.kind, edit)

    changes: list[Change] = []
    screen_count = tiling.page_height / tiling.tile_size[1]
    for edit in best_edits.values():
        if len(changes) == MAX_CHANGES:
            break
        edited = predict(edit.patches, steady=True)
        share, *new_shares = compute_attention(edited, [edit.region, *others])
        if certainty := judge_difference(share, attention, screen_count):
            losses = [
                Loss(other.name, before, after)
                for other, before, after in zip(others, shares, new_shares, strict=True)
                if before - after >= _MIN_LOSS
            ]
            losses.sort(key=lambda loss: loss.after - loss.before)
            changes.append(
                Change(
                    edit.kind, edit.description, edit.region, share, certainty, losses, edit.patches
                )
            )
    changes.sort(key=lambda change: -change.attention)
    return Advice(pixels, target, attention, changes, editor.element is not None)


def _measure_boxes(prediction: Prediction, boxes: Array) -> Array:
    regions = (Region("", x, y, right - x, bottom - y) for x, y, right, bottom in boxes.tolist())
    return np.array(compute_attention(prediction, regions))


def _split_regions(regions: Sequence[Region], name: str) -> tuple[Region, list[Region]]:
    """Return the region called `name`, and those that are neither part of it nor contain it."""
    target = regions[find_region_index(name, [region.name for region in regions])]
    boxes, box = np.array([region.corners for region in regions]), np.array(target.corners)
    return target, [
        region
        for region, other in zip(regions, boxes, strict=True)
        if max(compute_coverages(other[None], box)[0], compute_coverages(box[None], other)[0]) < 0.5
    ]

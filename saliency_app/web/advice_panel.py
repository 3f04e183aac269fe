"""The Picture tab's advice: changes that would give a chosen region more attention."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import gradio as gr

from saliency_app.outputs.advice import draw_illustrations
from saliency_app.web import components as ui
from saliency_app.web import limits, upload_directory
from saliency_app.web.image_predictions import CachedImage
from saliency_app.web.tab_controller import ClientUpdate, TabController
from saliency_app.web.tab_state import TabState, get_file_key, get_page_key, serialise_regions
from saliency_core import SaliencyError
from saliency_core.advice import Advice, improve
from saliency_core.base.images import DocumentPage, encode_image
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import make_region_names_unique
from saliency_core.types import Array

_render_macro = partial(ui.render_macro, template="advice.html")


def bind_advice(
    controller: TabController,
    result: gr.HTML,
    get_page: Callable[[TabState], DocumentPage],
    get_image: Callable[[TabState, str], CachedImage],
    model: gr.Dropdown,
) -> None:
    def render_result(state: TabState, model_name: str) -> str:
        try:
            key = get_page_key(get_page(state))
        except SaliencyError:  # The main result shows this error.
            return ""
        regions = tuple(make_region_names_unique(state.get_regions(key)))
        name = get_chosen_name(state, key)
        cards = get_image(state, model_name).memoise(_render_cards, regions, name) if name else ""
        return _render_macro("render_advice", regions, f"improve:{key}", name, cards)

    controller.bind_result(result, render_result, [model])


def get_chosen_name(state: TabState, page_key: str) -> str | None:
    """Return the name of the region that the user wants advice for, if it still exists."""
    name = state.choices.get(f"improve:{page_key}")
    regions = make_region_names_unique(state.get_regions(page_key))
    return name if any(region.name == name for region in regions) else None


def _compute_advice(image: CachedImage, regions: Sequence[Region], name: str) -> Advice:
    return improve(image.model, image.page, regions, name, image.prediction.screen_height or 0)


compute_advice = ui.bound_by_full_size(_compute_advice)


@ui.bound_by_full_size
def _render_cards(image: CachedImage, regions: Sequence[Region], name: str) -> str:
    advice = _compute_advice(image, regions, name)
    publish = partial(_publish_variant, image.page.stem)
    # A document's other pages must not become variants.
    is_page = image.page.number and advice.changes
    original_key = publish("", advice.image) if is_page else get_page_key(image.page)
    cards = []
    for index, illustration in enumerate(draw_illustrations(advice, limits.DISPLAY_SIDE)[1:]):
        change = advice.changes[index]
        edited_regions = [change.region if region.name == name else region for region in regions]
        edited_key = publish(f".change-{index + 1}", advice.draw_preview(change))
        update = _make_comparison_update({original_key: regions, edited_key: edited_regions}, name)
        cards.append((change, upload_directory.publish_image("sketch", illustration), update))
    return _render_macro("render_changes", advice, cards)


def _publish_variant(stem: str, suffix: str, pixels: Array) -> str:
    path = upload_directory.publish_file(f"{stem}{suffix}.png", encode_image(pixels, ".png"))
    return get_file_key(Path(path))


def _make_comparison_update(regions: dict[str, Sequence[Region]], name: str) -> ClientUpdate:
    """Open Compare on the files that are the keys of `regions`, with a verdict on `name`."""
    state = TabState(
        files=[*regions],
        boxes={key: serialise_regions(boxes) for key, boxes in regions.items()},
        choices={f"first:{next(iter(regions))}": "yes", "verdict": name},
    )
    return {"targetTab": "compare", "state": state.model_dump()}

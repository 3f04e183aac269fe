"""Buttons and handlers that add, load, save and suggest regions."""

import gradio as gr

from saliency_app.web import components as ui
from saliency_app.web import upload_directory
from saliency_app.web.image_predictions import CachedImage
from saliency_app.web.image_ratings import get_or_detect_elements
from saliency_app.web.tab_controller import ClientUpdate, TabController
from saliency_app.web.tab_state import TabState, get_page_key
from saliency_core import SaliencyError
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import read_regions, regions_json, select_image_regions


def create_suggest_button() -> gr.Button:
    return ui.create_button("Suggest regions", variant="primary")


def create_edit_buttons(controller: TabController, result_id: str) -> gr.UploadButton:
    """Create the buttons for the box editors in `result_id`. The caller binds the returned one."""
    editors = f'document.querySelectorAll("#{result_id} box-editor")'
    show_notice_script = 'store.showNotice("Add a file first.")'
    add_script = f"const [first] = {editors}; first ? first.addBox() : {show_notice_script}"
    controller.bind_script(ui.create_button("Add region").click, add_script)
    load_button = create_load_button()
    keys = f"[...{editors}].map((editor) => editor.data.key)"
    controller.bind_script(ui.create_button("Clear regions").click, f"store.clearBoxes({keys})")
    controller.bind_script(ui.create_button("Undo").click, "store.undo()")
    return load_button


def create_load_button() -> gr.UploadButton:
    return gr.UploadButton("Load regions", size="md", elem_classes="load-regions")


def read_image_regions(file: str, name: str) -> list[Region]:
    """Read the regions in `file` that apply to the image or video called `name`."""
    if not (regions := select_image_regions(read_regions(file), name)):
        raise SaliencyError(f"{file}: all of its regions are for other pictures.")
    return regions


def publish_regions(stem: str, regions: list[Region]) -> str:
    return upload_directory.publish_file(
        f"{stem}.regions.json", regions_json(require_regions(regions))
    )


def require_regions(regions: list[Region]) -> list[Region]:
    if not regions:
        raise SaliencyError("Mark a region first.")
    return regions


def add_suggested_regions(state: TabState, image: CachedImage) -> ClientUpdate:
    """Add the detected regions. Existing ones, which may have been moved, are unchanged."""
    if not (detected := get_or_detect_elements(image).suggestions):
        raise SaliencyError("No text, button or face was found. Mark the regions by hand.")
    key = get_page_key(image.page)
    existing_keys = {region.key for region in state.get_regions(key)}
    return {
        "boxes": {
            key: state.merge_regions(key, (r for r in detected if r.key not in existing_keys))
        }
    }

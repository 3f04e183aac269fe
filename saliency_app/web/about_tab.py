"""The About tab: what the predictions mean, the models' scores and licences, and the limits."""

from pkgutil import resolve_name
from typing import NamedTuple

import gradio as gr

from saliency_app.scores import DATASET_LABELS, get_score_path
from saliency_app.web import components as ui
from saliency_app.web.model_registry import ModelRegistry
from saliency_core.base.resources import get_resource_path
from saliency_core.evaluation import Result
from saliency_core.models import BASELINES, storage
from saliency_core.models.cards import LicenseInfo


class _ModelEntry(NamedTuple):
    name: str
    description: str
    scores: list[float | None]
    license_info: LicenseInfo | None  # None for a baseline, which has no weights.


def build_tab(models: ModelRegistry) -> None:
    entries = [_describe_model(name, models) for name in models.names]
    image_counts = {
        label: len(result.images)
        for key, label in DATASET_LABELS.items()
        if (result := _load_result(key, "fast"))
    }
    gr.HTML(
        ui.load_template("about.html").render(entries=entries, image_counts=image_counts),
        elem_id="about",
    )


def _describe_model(name: str, models: ModelRegistry) -> _ModelEntry:
    is_built_in = models.sources[name] in (*BASELINES, *storage.list_bundled_models())
    results = [_load_result(dataset, name) if is_built_in else None for dataset in DATASET_LABELS]
    scores = [result.mean.get("cc") if result else None for result in results]
    if models.sources[name] in BASELINES:
        module = resolve_name(BASELINES[name].partition(":")[0])
        return _ModelEntry(name, module.__doc__.partition("\n")[0], scores, None)
    return _ModelEntry(name, models.get_description(name), scores, models.get_license_info(name))


def _load_result(dataset: str, model: str) -> Result | None:
    path = get_resource_path(get_score_path(dataset, model))
    return Result.load(path) if path.exists() else None

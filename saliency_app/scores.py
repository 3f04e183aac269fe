"""Paths of the built-in models' scores, which the web page shows and a Space must include."""

from saliency_core import available_models
from saliency_core.base.resources import get_resource_path

DATASET_LABELS = {"ueyes": "Designs", "mit1003": "Photographs"}


def get_score_path(dataset: str, model: str) -> str:
    """Return a path for `get_resource_path`. The file may not exist for a baseline."""
    return f"results/scores/{dataset}/{model}.json"


def list_score_files() -> list[str]:
    """List the existing JSON summaries and their per-image CSV tables."""
    candidates = (
        get_score_path(dataset, model) for dataset in DATASET_LABELS for model in available_models()
    )
    paths = [path for path in candidates if get_resource_path(path).exists()]
    return [*paths, *(path.removesuffix(".json") + ".csv" for path in paths)]

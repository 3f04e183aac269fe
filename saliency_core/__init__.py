"""Predict where people will look in images and video, and score saliency models.

The names in `__all__` are imported on first use, so that a prediction does not wait for the rest.
"""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from saliency_core import gaze, metrics, render
    from saliency_core.advice import Advice, improve
    from saliency_core.analysis import focus_score, hotspots
    from saliency_core.comparison import Comparison, compare, predict_alike
    from saliency_core.contexts import compare_in_context
    from saliency_core.crops import smart_crop
    from saliency_core.data import Dataset, Sample, open_dataset
    from saliency_core.errors import SaliencyError
    from saliency_core.evaluation import Result, evaluate, evaluate_all
    from saliency_core.models.loading import available_models, load
    from saliency_core.models.prediction import Model, Prediction
    from saliency_core.ratings import DesignRating, rate_design
    from saliency_core.regions import Region, RegionShare, read_regions, region_shares
    from saliency_core.suggestions import suggest_regions

__version__ = "0.8.0"

__all__ = [
    "Advice",
    "Comparison",
    "Dataset",
    "DesignRating",
    "Model",
    "Prediction",
    "Region",
    "RegionShare",
    "Result",
    "SaliencyError",
    "Sample",
    "__version__",
    "available_models",
    "compare",
    "compare_in_context",
    "evaluate",
    "evaluate_all",
    "focus_score",
    "gaze",
    "hotspots",
    "improve",
    "load",
    "metrics",
    "open_dataset",
    "predict_alike",
    "rate_design",
    "read_regions",
    "region_shares",
    "render",
    "smart_crop",
    "suggest_regions",
]

_NAMES_BY_MODULE = {
    "advice": ("Advice", "improve"),
    "analysis": ("focus_score", "hotspots"),
    "comparison": ("Comparison", "compare", "predict_alike"),
    "contexts": ("compare_in_context",),
    "crops": ("smart_crop",),
    "data": ("Dataset", "Sample", "open_dataset"),
    "errors": ("SaliencyError",),
    "evaluation": ("Result", "evaluate", "evaluate_all"),
    "models.loading": ("available_models", "load"),
    "models.prediction": ("Model", "Prediction"),
    "ratings": ("DesignRating", "rate_design"),
    "regions": ("Region", "RegionShare", "read_regions", "region_shares"),
    "suggestions": ("suggest_regions",),
}

# ONNX Runtime reads this at import. Without it, the library stores a device id and uploads
# telemetry; `disable_telemetry_events()` stops neither.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# If the caller imported it first, only the events about our sessions can still be suppressed.
if _onnxruntime := sys.modules.get("onnxruntime"):
    _onnxruntime.disable_telemetry_events()


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    return import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return __all__

"""The models behind the results: which are cheap to run, and a cache that bounds their memory."""

from collections.abc import Collection

import streamlit as st

import saliency_core
from saliency_core import Model, SaliencyError
from saliency_core.evaluation import Result, visualisation
from saliency_core.models import BASELINES, storage
from saliency_core.models.config import ReadoutConfig

CACHE_TTL_SECONDS = 600
_MAX_SMALL_WEIGHTS_BYTES = 8_000_000
_SLOW_BASELINES = ("cas",)  # It takes about five times as long as any other.


def is_slow_source(result: Result) -> bool:
    """Return whether `result` is of a slow baseline, a backbone model or large weights."""
    location = visualisation.get_source_location(result)
    if not location or location in BASELINES:
        return location in _SLOW_BASELINES
    if visualisation.is_hub_location(location):  # Its config would need a download.
        return True
    try:
        directory = storage.resolve_model_directory(location)
        network = storage.read_config(directory).network
    except SaliencyError:  # A directory of maps.
        return False
    weights = directory / storage.WEIGHTS_FILE
    weights = weights if weights.exists() else directory / storage.ONNX_FILE
    return isinstance(network, ReadoutConfig) or (
        weights.exists() and weights.stat().st_size > _MAX_SMALL_WEIGHTS_BYTES
    )


@st.cache_resource(show_spinner="Loading the model", ttl=CACHE_TTL_SECONDS)
def load_model(location: str) -> Model:
    return saliency_core.load(location)


def retain_models(locations: Collection[str]) -> None:
    """Unload the models that this session showed before, and that are not in `locations`."""
    for location in st.session_state.get("loaded-models", set()) - {*locations}:
        load_model.clear(location)
    st.session_state["loaded-models"] = {*locations}

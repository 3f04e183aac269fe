"""The models that the server offers. A client's selection is only ever a key into the registry."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import gradio as gr

from saliency_core import Model, SaliencyError, load
from saliency_core.models import BASELINES
from saliency_core.models.cards import LicenseInfo
from saliency_core.models.storage import BUNDLED_MODELS_DIRECTORY, get_model_name

# A dropdown label and a description for the About tab, by model name.
_BUILT_IN_TEXTS = {
    "fast": (
        "quick, for most work",
        "A small network for photographs and designs. It is instant, and fit for client work.",
    ),
    "accurate": (
        "most data, for research",
        "A large network that also learned from charts, posters and more photographs.",
    ),
    "accurate-open": (
        "best for designs, open licence",
        "A large network that is fit for client work: it learned only from data sets that were "
        "released under MIT or CC BY, and from generated pictures.",
    ),
    "paper": (
        "from the 2020 paper",
        "The network of Ghariba, Shehata and McGuire, to compare with.",
    ),
}


def _get_public_name(source: str) -> str:
    """Return the model's name without the server's path, even if its directory is missing."""
    name = get_model_name(source)
    return Path(name).name if Path(name).is_absolute() else name


def _show_download_progress[T](
    steps: Iterable[T], description: str, total: int | None
) -> Iterator[T]:
    """Report a model download's progress to the client that waits for it."""
    progress = gr.Progress()
    for index, step in enumerate(steps):
        progress((index, total), desc="Downloading the model, once", unit="MB")
        yield step


class ModelRegistry:
    """Models by public name. All but the first, which is the default, are loaded on first use."""

    def __init__(self, sources: Sequence[str]) -> None:
        self.sources = {_get_public_name(source): source for source in sources}
        if len(self.sources) < len(set(sources)):
            raise SaliencyError(
                f"Duplicate model name among {', '.join(sources)}. Rename a directory."
            )
        self._locks = {name: threading.Lock() for name in self.sources}
        self.names = list(self.sources)
        self.default = load(self.sources[self.names[0]])
        self._loaded = {self.names[0]: self.default}

    def __getitem__(self, name: str) -> Model:
        if name not in self.sources:
            raise SaliencyError(f"Choose one of the models {', '.join(self.names)}.")
        with self._locks[name]:
            if name not in self._loaded:
                try:
                    self._loaded[name] = load(self.sources[name], progress=_show_download_progress)
                except SaliencyError as error:
                    logging.getLogger(__name__).error(error)  # It may contain server paths.
                    raise SaliencyError(f"The server cannot load the model {name}.") from error
        return self._loaded[name]

    def get_label(self, name: str) -> str:
        if self.sources[name] in BASELINES:
            return f"Research baseline: {name}"
        return (
            f"{name} ({_BUILT_IN_TEXTS[name][0]})"
            if self.sources[name] in _BUILT_IN_TEXTS
            else name
        )

    def get_description(self, name: str) -> str:
        return _BUILT_IN_TEXTS.get(self.sources[name], ("", "A model of this server's host."))[1]

    def get_license_info(self, name: str) -> LicenseInfo:
        """Read the model card's licence. A Hub model has a local card only once it is loaded."""
        source, loaded = self.sources[name], self._loaded.get(name)
        directory = BUNDLED_MODELS_DIRECTORY / source if source in _BUILT_IN_TEXTS else Path(source)
        return LicenseInfo.from_model_directory(
            loaded.directory if loaded and loaded.directory else directory
        )

    def create_dropdown(self) -> gr.Dropdown:
        choices = [(self.get_label(name), name) for name in self.names]
        return gr.Dropdown(choices, value=self.names[0], label="Model", filterable=False)

"""Model directories: resolving a name, path or Hub id to one, and reading and writing its files."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from saliency_core.base.files import hash_file, list_subdirectories, write_files
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models import BASELINES
from saliency_core.models.config import ModelConfig

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
ONNX_FILE = "model.onnx"
CARD_FILE = "README.md"
LICENSE_FILE = "LICENSE"
MODEL_FILES = (CONFIG_FILE, WEIGHTS_FILE, ONNX_FILE, CARD_FILE, LICENSE_FILE)
BUNDLED_MODELS_DIRECTORY = Path(__file__).parents[1] / "weights"
_HUB_ID = re.compile(r"[\w][\w.-]*/[\w][\w.-]*(@\S+)?")


def list_bundled_models() -> list[str]:
    return [directory.name for directory in list_subdirectories(BUNDLED_MODELS_DIRECTORY)]


def resolve_model_directory(model: str | Path) -> Path:
    """Return the directory of a bundled model, a path, or a Hub id (owner/name[@revision])."""
    if model in BASELINES:
        raise SaliencyError(f"Expected a trained model, but '{model}' is a baseline.")
    if model in list_bundled_models():
        return BUNDLED_MODELS_DIRECTORY / model
    directory = Path(model).expanduser()
    if directory.is_dir():
        # A training run stores its model in a subdirectory.
        directory = (
            directory / "model" if (directory / "model" / CONFIG_FILE).is_file() else directory
        )
    elif isinstance(model, str) and _HUB_ID.fullmatch(model):
        from saliency_core.base.hub_client import download_snapshot

        directory = download_snapshot(model, MODEL_FILES)  # Never pickles or code.
    else:
        raise SaliencyError(
            f"Unknown model '{model}'. Expected a directory, a Hub id (owner/name) or one of: "
            f"{format_names([*list_bundled_models(), *BASELINES])}."
        )
    if not (directory / CONFIG_FILE).is_file() or not _list_weight_files(directory):
        raise SaliencyError(
            f"{model}: A model needs {CONFIG_FILE}, and {WEIGHTS_FILE} or {ONNX_FILE}."
        )
    return directory


def get_model_name(model: str | Path) -> str:
    """Return the display name. For a path, that is the name of its directory or training run."""
    if model in (*BASELINES, *list_bundled_models()) or not Path(model).is_dir():
        return str(model)
    directory = Path(model).resolve()
    return directory.parent.name if directory.name == "model" else directory.name


def read_config(directory: Path) -> ModelConfig:
    return ModelConfig.read(directory / CONFIG_FILE)


def resolve_config(model: str | Path) -> ModelConfig:
    return read_config(resolve_model_directory(model))


def write_model_directory(
    directory: Path, config: ModelConfig, files: Mapping[str, bytes | str]
) -> None:
    """Write `config` and `files`. An existing model is kept until the new files are on disk."""
    contents = {**files, CONFIG_FILE: config.model_dump_json(indent=2) + "\n"}
    # The config is deleted first and written last, so a partly replaced directory fails to load.
    write_files(
        {directory / name: content for name, content in contents.items()},
        outdated=[directory / name for name in (CONFIG_FILE, *MODEL_FILES)],
    )


def read_model_files(directory: Path) -> dict[str, bytes]:
    """Return the content of each model file except the config, by file name."""
    names = [name for name in MODEL_FILES if name != CONFIG_FILE and (directory / name).is_file()]
    return {name: (directory / name).read_bytes() for name in names}


def check_no_model_files(directory: Path) -> None:
    if existing_names := [name for name in MODEL_FILES if (directory / name).exists()]:
        raise SaliencyError(
            f"{directory} already has {format_names(existing_names)}. Choose another directory."
        )


def compute_weights_hash(directory: Path) -> str:
    """Return one SHA-256 over the config and weight files, which determine the predictions."""
    hashes = (hash_file(path) for path in [directory / CONFIG_FILE, *_list_weight_files(directory)])
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def _list_weight_files(directory: Path) -> list[Path]:
    return [directory / name for name in (WEIGHTS_FILE, ONNX_FILE) if (directory / name).is_file()]

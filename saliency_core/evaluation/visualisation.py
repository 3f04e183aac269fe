"""Reopening a saved result's data set and source, and drawing their maps over the images."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from saliency_core import render
from saliency_core.base.images import get_size, read_image, resize_array
from saliency_core.data import Dataset, Sample, open_dataset
from saliency_core.data.hashes import hash_ground_truth
from saliency_core.errors import SaliencyError
from saliency_core.evaluation.locations import (
    InputLocations,
    load_locations,
    resolve_model_location,
    save_locations,
)
from saliency_core.evaluation.map_directory import MapFolder
from saliency_core.evaluation.results import Result
from saliency_core.evaluation.sources import open_maps
from saliency_core.metrics.inputs import ValidatedMap
from saliency_core.models.loading import available_models, load
from saliency_core.models.prediction import Model, Prediction
from saliency_core.models.storage import CONFIG_FILE
from saliency_core.types import Array
from saliency_core.validation import check_study

_MAX_THUMBNAIL_ASPECT = 8  # Height over width.


def select_locatable_result(results: Iterable[Result]) -> Result:
    """Return the first result with a saved data set location, or else the first result."""
    return max(results, key=lambda result: bool(_get_locations(result).dataset))


def find_dataset_directory(result: Result, data_root: Path | None = None) -> Path:
    """Search `data_root`, the saved location, ./data and the working directory, in that order."""
    name, saved_location = result.provenance.dataset, _get_locations(result).dataset
    candidates = [data_root / name] if data_root else []
    candidates += [data_root] if data_root and data_root.resolve().name == name else []
    candidates += [Path(saved_location)] if saved_location else []
    candidates += [Path("data", name), Path(name)]
    return next((path for path in candidates if path.is_dir()), candidates[0])


def open_scored_dataset(result: Result, directory: Path) -> Dataset:
    """Open the data set in `directory` with the options and split of `result`."""
    if result.provenance.item_noun != "images":
        raise SaliencyError(f"Data set {result.provenance.dataset} has video, not still images.")
    dataset = open_dataset(directory, **result.provenance.study_options)
    if result.provenance.split in dataset.splits:  # Another copy of a public set may lack splits.
        dataset = dataset.subset(result.provenance.split)
    check_study(dataset)
    return dataset


def has_scored_ground_truth(result: Result, dataset: Dataset) -> bool:
    samples = [sample for sample in dataset if sample.has_ground_truth]
    return hash_ground_truth(samples) == result.provenance.ground_truth_hash


def get_sample(dataset: Dataset, name: str) -> Sample:
    for sample in dataset:
        if sample.name == name:
            return sample
    raise SaliencyError(f"Data set {dataset.name} has no image '{name}'.")


def get_source_location(result: Result) -> str:
    """Return the scored model's or map directory's location; "" if unknown on this machine."""
    name = result.provenance.model
    return _get_locations(result).source or (name if name in available_models() else "")


def is_hub_location(location: str) -> bool:
    """Return whether `location` is neither a built-in model nor a local directory."""
    return location not in available_models() and not Path(location).expanduser().is_dir()


def open_source(
    result: Result, location: str, load_model: Callable[[str], Model] = load
) -> Model | MapFolder:
    """Open `location` as maps if it is a directory without a model config, else as a model."""
    path = Path(location)
    if location not in available_models() and path.is_dir() and not any(path.rglob(CONFIG_FILE)):
        return MapFolder(path, result.provenance.log_density, as_given=True)
    return load_model(location)


def read_thumbnail(sample: Sample, width: int) -> Array:
    height = max(1, round(width * sample.frame[1] / sample.frame[0]))
    size = width, min(height, _MAX_THUMBNAIL_ASPECT * width)
    return resize_array(read_image(sample.image_path), size)


def draw_ground_truth(sample: Sample, pixels: Array) -> Array:
    """Draw the density and fixations of `sample` over `pixels`."""
    density = sample.density(get_size(pixels))
    if density is not None and density.any():
        pixels = render.heatmap(Prediction(pixels, density))
    return render.mark_points(pixels, sample.relative_fixations())


def draw_prediction(
    result: Result, source: Model | MapFolder, sample: Sample, pixels: Array
) -> Array:
    """Draw the map from `source` over `pixels`, with the centre bias of `result`."""
    provider = open_maps(source, [sample], result.provenance.centre_bias)
    predicted = ValidatedMap.from_array(provider.get_map(sample, None))
    density = ValidatedMap.from_array(predicted.values - min(predicted.minimum, 0)).to_density()
    return render.heatmap(Prediction(pixels, density))


def save_dataset_location(result: Result, directory: Path) -> None:
    _update_locations(result, dataset=str(directory.expanduser().resolve()))


def save_source_location(result: Result, location: str) -> None:
    _update_locations(result, source=resolve_model_location(location))


def _update_locations(result: Result, **changes: str) -> None:
    if result.path:
        with suppress(OSError, SaliencyError):  # The results directory may be read-only.
            save_locations(result.path, _get_locations(result)._replace(**changes))


def _get_locations(result: Result) -> InputLocations:
    return load_locations(result.path) if result.path else InputLocations()

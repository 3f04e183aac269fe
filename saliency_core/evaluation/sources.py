"""The sources of maps to evaluate: models, functions, directories of maps and other subjects."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Literal

import numpy as np

from saliency_core.base.files import hash_file
from saliency_core.base.images import get_size, read_image, read_map, resize_array
from saliency_core.base.manifest import compute_origin
from saliency_core.data import Dataset, Fixations, Sample
from saliency_core.data.sample import compute_fixation_profiles
from saliency_core.errors import SaliencyError, format_names, translate_errors
from saliency_core.evaluation.map_directory import MapFolder
from saliency_core.evaluation.map_function import MapFunction, hash_map
from saliency_core.models.loading import load
from saliency_core.models.prediction import Model, Prediction
from saliency_core.types import Array
from saliency_core.validation.maps import check_maps

HUMAN: Final = "human"
type MapSource = Model | str | Path | Callable[[Array], Any] | MapFolder
type ResolvedSource = Model | MapFunction | MapFolder | Literal["human"]
# Regularises the human ceiling: a few subjects leave most of the density at zero.
_PRIOR_WEIGHT = 0.1


@dataclass(frozen=True)
class MapProvider:
    """A common interface to a model, a function and a directory of maps."""

    name: str
    content_hash: str | None
    # Returns a map at any size and scale. Passing the sample's pixels saves decoding them again.
    get_map: Callable[[Sample, Array | None], Array]
    is_log_density: bool = False
    notes: Sequence[str] = ()
    # Only for a model. Unlike the map, the prediction includes a long page's first screen.
    predict: Callable[[Sample, Array | None], Prediction] | None = None


def resolve_source(source: MapSource) -> ResolvedSource:
    """Load a model that is given by name or path, and wrap a function."""
    if isinstance(source, Model | MapFolder):
        return source
    if isinstance(source, str | Path):
        return HUMAN if source == HUMAN else load(source, threads=1)
    if callable(source):
        return MapFunction(source)
    raise SaliencyError(
        "Expected a model, its name, a function from an image to a map, or a MapFolder, but got "
        f"{type(source).__name__}."
    )


def compute_result_origin(
    dataset: Dataset, source: ResolvedSource, content_hash: str | None = None
) -> str:
    """Digest a result's input paths. A function has no path, so `content_hash` identifies it."""
    location: Path | str
    if isinstance(source, Model):
        location = source.directory or source.name
    elif isinstance(source, MapFunction):
        location = f"{source.name}:{content_hash}"
    else:
        location = Path(source.path) if isinstance(source, MapFolder) else source
    return compute_origin(dataset.path or dataset.name, location)


def open_maps(
    source: Model | MapFunction | MapFolder, samples: Sequence[Sample], centre_bias: float = 1.0
) -> MapProvider:
    """Return a provider of the maps of `samples`. A directory's maps are validated first."""
    if isinstance(source, MapFolder):
        source.check_centre_bias(centre_bias)
        return _open_map_directory(source, samples)
    if isinstance(source, MapFunction):
        source.check_centre_bias(centre_bias)
        return _open_function(source, samples[0])

    def predict(sample: Sample, pixels: Array | None) -> Prediction:
        image = sample.image_path if pixels is None else pixels
        return source.predict(image, centre_bias=centre_bias)

    def predict_map(sample: Sample, pixels: Array | None) -> Array:
        return get_grid_density(predict(sample, pixels))

    return MapProvider(source.name, source.compute_weights_hash(), predict_map, predict=predict)


def get_grid_density(prediction: Prediction) -> Array:
    """Return the density at the model's output resolution."""
    return prediction.compute_density(get_size(prediction.grid))


def _open_function(source: MapFunction, first_sample: Sample) -> MapProvider:
    with translate_errors(f"Image {first_sample.name}"):
        first_map = source.predict_map(read_image(first_sample.image_path))

    def predict_map(sample: Sample, pixels: Array | None) -> Array:
        if sample is first_sample:
            return first_map
        return source.predict_map(read_image(sample.image_path) if pixels is None else pixels)

    return MapProvider(source.name, hash_map(first_map), predict_map)


def _open_map_directory(source: MapFolder, samples: Sequence[Sample]) -> MapProvider:
    paths, unmatched = source.match_files(samples)

    def read_sample_map(sample: Sample, pixels: Array | None = None) -> Array:
        path = paths[sample.name]
        return source.to_linear(read_map(path), path, sample)

    if source.as_given:
        notes = ["the maps were taken as given, without checks"]
    else:
        notes = check_maps(str(source.path), samples, read_sample_map)
    if unmatched:
        notes.append(f"{len(unmatched)} maps match no scored image: {format_names(unmatched, 3)}")
    is_log = any(source.is_log_density(paths[sample.name], sample) for sample in samples)
    name = Path(source.path).resolve().name
    return MapProvider(name, hash_map_files(paths), read_sample_map, is_log, notes)


def hash_map_files(paths: dict[str, Path]) -> str:
    return hashlib.sha256("".join(map(hash_file, paths.values())).encode()).hexdigest()


def leave_one_subject_out(sample: Sample, prior: Array | None) -> Iterator[tuple[Array, Fixations]]:
    """Yield, for each subject, the other subjects' density and this subject's fixations."""
    fixations, frame = sample.fixations, sample.frame
    if fixations is None or fixations.subjects is None or sample.sigma is None:
        return
    background = resize_array(np.ones((1, 1)) if prior is None else prior, frame)
    background = (background * (_PRIOR_WEIGHT / background.sum())).astype(np.float32)
    x_profiles, y_profiles = compute_fixation_profiles(fixations.xy, sample.sigma, frame, frame)
    for subject in np.unique(fixations.subjects):
        is_held_out = fixations.subjects == subject
        if not is_held_out.all():
            density = y_profiles[~is_held_out].T @ x_profiles[~is_held_out]
            density *= (1 - _PRIOR_WEIGHT) / density.sum()
            yield density + background, fixations.select_rows(is_held_out)

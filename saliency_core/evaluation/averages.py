"""A source's mean density over a data set: the divisor in the shuffled AUC's own map."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from saliency_core.base.files import atomic_path, compute_digest
from saliency_core.base.images import read_image
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback
from saliency_core.data import Sample
from saliency_core.evaluation.sources import MapProvider
from saliency_core.metrics.inputs import ValidatedMap
from saliency_core.types import Array

_GRID_SIZE = 128, 128


@contextmanager
def cache_maps_on_disk(
    provider: MapProvider, resume_in: Path | None, job_key: object
) -> Iterator[MapProvider]:
    """Predict each map only once. In `resume_in`, the cache survives an interrupted job."""
    with tempfile.TemporaryDirectory() as temporary:
        cache = resume_in / f".resume-{compute_digest(job_key)}" if resume_in else Path(temporary)

        def get_cached_map(sample: Sample, pixels: Array | None) -> Array:
            path = cache / f"{compute_digest(sample.name)}.npy"
            if not path.exists():
                with atomic_path(path) as partial:
                    np.save(partial, provider.get_map(sample, pixels))
            return np.asarray(np.load(path))

        yield replace(provider, get_map=get_cached_map)
        shutil.rmtree(cache, ignore_errors=True)


def sum_densities(
    providers: Sequence[MapProvider],
    samples: Sequence[Sample],
    decode_images: bool,
    progress: ProgressCallback,
) -> Array:
    """Return each provider's sum of densities over `samples`, stacked on a common grid."""

    def get_densities(sample: Sample) -> Array:
        pixels = read_image(sample.image_path) if decode_images else None
        return np.array([_to_grid(p.get_map(sample, pixels), sample) for p in providers])

    densities = parallel_map(get_densities, samples)
    return np.asarray(sum(progress(densities, "Predicting", len(samples))))


def subtract_density(density_sum: Array, values: Array, sample: Sample) -> Array:
    """Return `density_sum` without the contribution of `sample`, whose map is `values`."""
    return np.asarray((density_sum - _to_grid(values, sample)).clip(min=0))


def _to_grid(values: Array, sample: Sample) -> Array:
    resized = ValidatedMap.from_array(values, f"map of {sample.name}", _GRID_SIZE)
    return resized.to_density().astype(float)

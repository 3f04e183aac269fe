"""Submission archives of log densities, for benchmarks whose ground truth is withheld."""

import io
import zipfile
from pathlib import Path

import numpy as np

from saliency_core.base.files import compute_digest, remove_partial_files, sanitise_file_name
from saliency_core.base.manifest import OutputManifest
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.data import Dataset, Sample
from saliency_core.data.hashes import hash_stimuli
from saliency_core.evaluation.map_directory import MapFolder
from saliency_core.evaluation.sources import compute_result_origin, open_maps
from saliency_core.metrics.inputs import ValidatedMap
from saliency_core.models.prediction import Model

_BENCHMARKS = "MIT300", "CAT2000"
_FORMAT_VERSION = 2  # Version 1 held 8-bit images.
_MIN_RELATIVE_DENSITY = 1e-9  # A fraction of the peak, which keeps the logarithm finite.
_QUANTISATION_STEPS = 1024  # Per unit of log density. This changes a density by under 0.05%.


def is_withheld(dataset: Dataset) -> bool:
    return dataset.layout in _BENCHMARKS and not any(s.has_ground_truth for s in dataset)


def write_submission(
    dataset: Dataset,
    source: Model | MapFolder,
    results: str | Path,
    *,
    name: str | None = None,
    centre_bias: float = 1.0,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Path:
    """Write a zip archive with a float32 .npy log density for each image, at the image's size.

    Args:
        dataset: The benchmark's stimuli.
        source: The model or directory of maps to submit.
        results: The results directory. The archive goes in its `submissions` subdirectory.
        name: The archive's stem. By default, the benchmark, the source and a digest of the inputs.
        centre_bias: The weight of a model's centre bias: 1 as trained, 0 for none.
        overwrite: Replace an existing archive that was edited or comes from other inputs.
        progress: Wraps the iteration over the images, to report progress.

    Returns:
        The path of the archive.

    Raises:
        SaliencyError: If a map is missing or invalid, or the archive may not be replaced.
    """
    provider = open_maps(source, dataset.samples, centre_bias)
    if not name:
        # Different maps get a different name, so that an earlier submission is not overwritten.
        settings = [_FORMAT_VERSION, provider.content_hash, provider.is_log_density, centre_bias]
        digest = compute_digest([*settings, hash_stimuli(dataset.samples)])
        name = f"{dataset.layout.lower()}-{provider.name}-{digest[:8]}"
    path = Path(results, "submissions", f"{sanitise_file_name(name)}.zip")
    manifest = OutputManifest(overwrite)
    origin = compute_result_origin(dataset, source)
    manifest.check_unedited(path, origin=origin)
    remove_partial_files([path])

    def encode_entry(sample: Sample) -> tuple[str, bytes]:
        predicted = ValidatedMap.from_array(
            provider.get_map(sample, None), f"map of {sample.name}", sample.frame
        )
        offset, scale = predicted.get_normalisation(from_minimum=predicted.minimum < 0)
        density = (predicted.values.astype(float) - offset) * scale
        density = density.clip(min=_MIN_RELATIVE_DENSITY * density.max())
        # Quantised arrays compress to a fraction of their size.
        steps = np.rint(np.log(density / density.sum()) * _QUANTISATION_STEPS)
        np.save(file := io.BytesIO(), (steps / _QUANTISATION_STEPS).astype(np.float32))
        return f"{sample.name}.npy", file.getvalue()

    with (
        manifest.open_atomic(path, origin) as partial,
        zipfile.ZipFile(partial, "w") as archive,
    ):
        for entry, content in progress(
            parallel_map(encode_entry, dataset), "Predicting", len(dataset)
        ):
            # ZipInfo has a fixed timestamp, so that the same maps give an identical archive.
            archive.writestr(zipfile.ZipInfo(entry), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return path

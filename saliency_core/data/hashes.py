"""Hashes that identify the data behind a result. They are stored, so they must not change."""

import hashlib
from collections.abc import Sequence

from saliency_core.base.files import compute_digest, hash_file
from saliency_core.data.sample import Sample


def hash_ground_truth(samples: Sequence[Sample]) -> str:
    """Hash the names, frames, sigmas, fixated pixels and stored maps."""
    hasher = hashlib.sha256()
    for sample in samples:
        hasher.update(repr((sample.name, sample.frame, sample.sigma)).encode())
        hasher.update(sample.relative_fixations().tobytes())
        hasher.update(sample.map_path.read_bytes() if sample.map_path else b"")
    return hasher.hexdigest()


def hash_stimuli(samples: Sequence[Sample]) -> str:
    """Hash what `hash_ground_truth` omits: the image files, splits and subjects."""
    return compute_digest(
        [
            [sample.name, sample.split, hash_file(sample.image_path), _hash_subjects(sample)]
            for sample in samples
        ]
    )


def _hash_subjects(sample: Sample) -> str:
    subjects = sample.fixations.subjects if sample.fixations else None
    return compute_digest(None if subjects is None else subjects.tolist())

"""The validation that a study passes before it is scored, rendered or used for fitting.

It corrects nothing. Row-level problems are already handled by the readers in `data`.
"""

from saliency_core.data import Dataset
from saliency_core.data.clips import VIDEO_LAYOUT
from saliency_core.data.datasets.native import IMPORT_DOUBT_PREFIX
from saliency_core.errors import SaliencyError, format_names
from saliency_core.validation.fixations import check_fixations
from saliency_core.validation.shapes import check_frames, check_stored_maps


def require_image_dataset(dataset: Dataset) -> None:
    if dataset.layout == VIDEO_LAYOUT:
        raise SaliencyError(f"{dataset.name} is a study of videos, which can only be scored.")


def check_study(dataset: Dataset) -> list[str]:
    """Validate a study's coordinates, frames and stored maps.

    Args:
        dataset: The study, as `open_dataset` returns it.

    Returns:
        `dataset.notes`, followed by the validation's warnings.

    Raises:
        SaliencyError: If the study would be scored incorrectly. The message names the likely
            cause and the options that correct it.
    """
    notes = list(dataset.notes)
    labelled_count = sum(sample.has_ground_truth for sample in dataset)
    if 0 < labelled_count < len(dataset):
        notes.append(
            f"{len(dataset) - labelled_count} images have no ground truth and were skipped"
        )
    if errors := [sample.read_error for sample in dataset if sample.read_error]:
        if len(errors) >= labelled_count / 2:
            raise SaliencyError(errors[0])
        notes.append(
            f"the fixations of {len(errors)} of {labelled_count} images cannot be read and were "
            f"skipped, so scores are not comparable with the full set's: {format_names(errors, 3)}"
        )
    check_frames(dataset)
    warnings = [*check_fixations(dataset), *check_stored_maps(dataset)]
    return notes + [warning for warning in warnings if IMPORT_DOUBT_PREFIX + warning not in notes]

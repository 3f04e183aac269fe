"""The model of a trial that all readers share: a stimulus with an onset and an offset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from saliency_core.data.names import NameIndex
from saliency_core.data.trackers.rows import GazeRows, to_object_array

UNKNOWN_BOX = (np.nan,) * 4


@dataclass(frozen=True)
class Trial:
    """One presentation of a stimulus, with times on the gaze's clock.

    `stimulus` is "" if no message names it. `box` and `anchor` are as in `GazeRows`.
    """

    stimulus: str
    onset_ms: float
    offset_ms: float
    box: tuple[float, ...] = UNKNOWN_BOX
    anchor: float = 0
    variables: Mapping[str, str] = field(default_factory=dict)


def assign_trials(rows: GazeRows, trials: Sequence[Trial], images: NameIndex) -> None:
    """Add each row's trial to `rows`. `trials` are in temporal order, and at least one.

    A fixation belongs to the image that is displayed at its start or, if there is none, to the
    next one that it overlaps. Other rows get a neighbour, and `apply_trial_bounds` drops them.
    """
    start = rows.columns["start_ms"]
    end = start + np.nan_to_num(rows.columns.get("duration_ms", 0))
    onsets = np.array([trial.onset_ms for trial in trials])
    onsets[np.isinf(onsets)] = np.fmin.reduce(start, initial=np.inf)  # Nothing marks its start.
    offsets = np.array([trial.offset_ms for trial in trials])
    is_image = np.array(
        [not trial.stimulus or bool(images.find(trial.stimulus)) for trial in trials]
    )
    current = np.maximum(np.searchsorted(onsets, start, "right") - 1, 0)
    following = np.minimum(current + 1, len(trials) - 1)
    starts_on_image = is_image[current] & (start < offsets[current])
    indices = np.where(~starts_on_image & (end > onsets[following]), following, current)

    def repeat_per_row(values: list[str]) -> np.ndarray:
        return np.asarray(to_object_array(values)[indices])

    stimuli = repeat_per_row([trial.stimulus for trial in trials])
    rows.columns |= {
        "image": np.where(rows.get_text("image") == "", stimuli, rows.get_text("image")),
        "trial": repeat_per_row([str(number) for number in range(1, len(trials) + 1)]),
        "onset_ms": onsets[indices],
        "offset_ms": offsets[indices],
        "box": np.array([trial.box for trial in trials], float)[indices],
        "anchor": np.array([trial.anchor for trial in trials])[indices],
    }
    for name in dict.fromkeys(name for trial in trials for name in trial.variables):
        rows.conditions[name] = repeat_per_row([trial.variables.get(name, "") for trial in trials])


def apply_trial_bounds(rows: GazeRows) -> None:
    """Drop the rows outside "onset_ms" and "offset_ms", and trim the fixations that cross them."""
    if "start_ms" not in rows.columns or not rows.columns.keys() & {"onset_ms", "offset_ms"}:
        return
    start = rows.columns["start_ms"]
    end = start + np.nan_to_num(rows.columns.get("duration_ms", 0))
    onset, offset = rows.columns.get("onset_ms", -np.inf), rows.columns.pop("offset_ms", np.inf)
    is_early = start < onset
    is_outside = (is_early & (end <= onset)) | (start >= offset)
    if "duration_ms" in rows.columns:
        excess = np.fmax(onset - start, 0) + np.fmax(end - offset, 0)
        rows.columns["duration_ms"] = rows.columns["duration_ms"] - excess
    rows.columns["start_ms"] = np.where(is_early, onset, start)
    if (is_early & ~is_outside).any():
        rows.notes.append(
            "a fixation that was in progress at the stimulus onset starts at 0; the filter "
            "`from_ms=1` drops those"
        )
    rows.drop_rows(is_outside, "precede the stimulus onset or follow its offset")

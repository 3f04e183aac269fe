"""Eye-tracking data sets, opened by detecting their directory layout."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from saliency_core.base.files import list_subdirectories
from saliency_core.data.clips import read_clips
from saliency_core.data.coordinates import Origin, Placement, Units
from saliency_core.data.datasets import cat2000, dut_omron, mit, osie, salicon, toronto, ueyes
from saliency_core.data.datasets.native import read_native_layout
from saliency_core.data.filters import filter_dataset
from saliency_core.data.options import DecimalMark, FixationFilters, StudyOptions, TimeUnit
from saliency_core.data.sample import Dataset, Fixations, Sample
from saliency_core.errors import SaliencyError

__all__ = ["Dataset", "Fixations", "Sample", "open_dataset"]

# Layout name: (the paths that identify it, a reader that returns [] for any other layout).
PUBLISHED_LAYOUTS = {
    "SALICON": ("images/ with COCO_*2014_*.jpg", salicon.read_salicon),
    "TORONTO": ("fixdens/origfixdata.mat", toronto.read_toronto),
    "MIT1003": ("ALLSTIMULI/", mit.read_mit1003),
    "MIT300": ("BenchmarkIMAGES/", mit.read_mit300),
    "DUT-OMRON": ("DUT-OMRON-image/", dut_omron.read_dut_omron),
    "CAT2000": ("Stimuli/ with FIXATIONLOCS/, or testSet/", cat2000.read_cat2000),
    "OSIE": ("stimuli/ with eye/fixations.mat", osie.read_osie),
    "UEyes": ("eyetracker_logs/", ueyes.read_ueyes),
}
_MAX_DEPTH = 3


def open_dataset(
    path: str | Path,
    *,
    sigma: float | None = None,
    sigma_degrees: float | None = None,
    screen_width_cm: float | None = None,
    distance_cm: float | None = None,
    image_column: str | None = None,
    subject_column: str | None = None,
    x_column: str | None = None,
    y_column: str | None = None,
    trial_column: str | None = None,
    time_column: str | None = None,
    duration_column: str | None = None,
    end_column: str | None = None,
    onset_column: str | None = None,
    offset_column: str | None = None,
    onset_message: str | None = None,
    offset_message: str | None = None,
    time_unit: TimeUnit | None = None,
    decimal: DecimalMark | None = None,
    units: Units | None = None,
    origin: Origin | None = None,
    screen: str | Sequence[float] | None = None,
    placement: Placement | str | Sequence[float] | None = None,
    dispersion: float | None = None,
    where: Sequence[str] | None = None,
    viewers: str | Sequence[str] | None = None,
    from_ms: float | None = None,
    to_ms: float | None = None,
    skip_first: int | None = None,
    first: int | None = None,
) -> Dataset:
    """Open a data set in the native layout or in a publisher's layout.

    An option that is None falls back to the study's dataset.json, then to what the table's format
    implies. A publisher's layout accepts only `sigma` and the filters from `viewers` to `first`.

    Args:
        path: The data set's directory, or one up to three levels above it.
        sigma: The standard deviation, in frame pixels, of the Gaussian that blurs fixations into
            the ground-truth density; about one degree of visual angle. Overrides stored maps.
        sigma_degrees: `sigma` in degrees of visual angle, converted for each image's displayed
            size. It needs the next two, and a screen size from `screen` or the file.
        screen_width_cm: The physical width of the screen.
        distance_cm: The distance from the eyes to the screen.
        image_column: The header of the column of image names.
        subject_column: The header of the column of subject names.
        x_column: The header of the column of x coordinates.
        y_column: The header of the column of y coordinates.
        trial_column: The header of the column of trial names.
        time_column: The header of the column of fixation start times or sample timestamps.
        duration_column: The header of the column of fixation durations.
        end_column: The header of the column of fixation end times.
        onset_column: The header of the column of stimulus onsets, on the clock of `time_column`.
        offset_column: The header of the column of stimulus offsets, on the same clock.
        onset_message: Words of the EyeLink or SMI message that marks the stimulus onset; * is a
            wildcard.
        offset_message: Likewise, for the stimulus offset.
        time_unit: The unit of times and durations whose headers state none.
        decimal: The tables' decimal mark, if it is ambiguous.
        units: The unit of x and y. Fractions run from 0 to 1.
        origin: The position of (0, 0). For "bottom-left" and "centre", y increases upwards.
        screen: The screen size in pixels, as "1920x1080" or (1920, 1080), if x and y are screen
            coordinates.
        placement: The image's position on the screen: "centre", "fit", "stretch", (left, top) or
            (left, top, width, height).
        dispersion: For raw gaze samples, the maximum sum of the x and y ranges within a fixation,
            in frame pixels. Defaults to 5% of the frame's width.
        where: Row filters, each "COLUMN=VALUE" or "COLUMN=A,B". A row must match all of them.
        viewers: The subjects to keep, as a sequence or a comma-separated string.
        from_ms: Keep fixations that start at or after this time since stimulus onset.
        to_ms: Keep fixations that start before this time since stimulus onset.
        skip_first: The number of fixations to drop from the start of each scanpath.
        first: The number of fixations to keep of each scanpath, after `skip_first`.

    Returns:
        The data set with all of its splits. Its `notes` list what was dropped or assumed.

    Raises:
        SaliencyError: If `path` does not contain exactly one data set, a file is malformed, or an
            option is invalid or does not apply to the layout.
    """
    options = StudyOptions.from_arguments(locals())
    root = Path(path).expanduser().resolve()
    if not root.is_dir():
        raise SaliencyError(f"{path}: No such directory.")
    overrides = options.model_dump(exclude_unset=True)
    # Archives unpack into wrapper directories, so search breadth-first.
    directories = [root]
    for _ in range(_MAX_DEPTH + 1):
        datasets = {
            directory: dataset
            for directory in directories
            if (dataset := _read_any_layout(directory, root.name, overrides))
        }
        if len(datasets) > 1:
            examples = " or ".join(map(str, list(datasets)[:2]))
            raise SaliencyError(f"{path} contains several data sets. Pass one, such as {examples}.")
        if datasets:
            dataset = replace(datasets.popitem()[1], options=overrides, path=root)
            if options.where or overrides.keys() & FixationFilters.model_fields:
                dataset = filter_dataset(dataset, options)
            has_sigma = options.sigma or options.sigma_degrees
            return dataset.with_sigma(options.sigma) if has_sigma else dataset
        directories = [child for parent in directories for child in list_subdirectories(parent)]
    markers = "; ".join(f"{marker} ({name})" for name, (marker, _) in PUBLISHED_LAYOUTS.items())
    raise SaliencyError(
        f"{path} is not a data set. Looked for images/ or videos/ (the native layout); {markers}."
    )


def _read_any_layout(directory: Path, name: str, overrides: dict[str, object]) -> Dataset | None:
    supported = {"sigma", *FixationFilters.model_fields}
    for layout, (_, read_samples) in PUBLISHED_LAYOUTS.items():
        if samples := read_samples(directory):
            if unsupported := [f"`{key}`" for key in overrides if key not in supported]:
                raise SaliencyError(f"The {layout} layout takes no {', '.join(unsupported)}.")
            return Dataset(name, layout, samples)
    return read_native_layout(directory, name, overrides) or read_clips(directory, name, overrides)

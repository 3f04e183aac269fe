"""The bundled gaze weights, with `fast`, against recorded gaze.

Scores use the half of each `val` split that the timing was not fitted on, and the `val` split of
FiWI, a study of web pages that no gaze weight was fitted on.
"""

from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.timing import Measurements
from saliency_core import gaze
from saliency_core.data import open_dataset
from saliency_core.evaluation.scanpaths import compute_fixation_bits
from saliency_core.gaze.paths import predict_next_fixations
from saliency_core.gaze.timing import FIRST_GLANCE_INTERVAL, LONGER_LOOK_INTERVAL
from saliency_core.postprocessing.geometry import Region
from saliency_core.training.gaze.recordings import (
    VIEWING_SECONDS,
    GazeRecording,
    read_recordings,
    select_validation_half,
)

_FIWI_VIEWING_SECONDS = 5
_BOXES_PER_IMAGE = 150
_NEXT_FIXATION_IMAGE_COUNT, _NEXT_FIXATION_SUBJECT_COUNT = 18, 4
_BIN_EDGES = (0, 20, 40, 60, 80, 100)  # Of the predicted share of viewers, in percent.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    model = saliency_core.load("fast")
    samples = {study: select_validation_half(data / study, "score") for study in VIEWING_SECONDS}
    samples["fiwi"] = list(open_dataset(data / "fiwi").subset("val"))
    for study, study_samples in samples.items():
        recordings = read_recordings(study, study_samples, model)
        viewing_seconds = VIEWING_SECONDS.get(study, _FIWI_VIEWING_SECONDS)
        measurements = [
            ("images", len(recordings), "images"),
            *measure_timings(recordings, viewing_seconds),
            *measure_interval_maps(recordings, viewing_seconds),
            *measure_hotspot_order(recordings),
            *(measure_next_fixation(recordings) if study == "ueyes" else ()),
        ]
        yield from ((f"{study}, {name}", value, unit) for name, value, unit in measurements)


def measure_timings(recordings: list[GazeRecording], viewing_seconds: int) -> Measurements:
    """Yield the errors, predicted less observed, of `gaze.sightings` on random boxes."""
    rng, timings, onsets = np.random.default_rng(1), [], []
    for recording in recordings:
        boxes = recording.sample_boxes(_BOXES_PER_IMAGE, rng)
        timings += gaze.sightings(recording.prediction, [Region("", *box) for box in boxes])
        onsets += list(recording.get_first_fixation_times(boxes))
    for seconds in gaze.REPORTED_SECONDS:
        if seconds > viewing_seconds:
            return
        predicted = 100 * np.array([timing.seen[seconds] for timing in timings])
        errors = predicted - 100 * np.array([(times < seconds).mean() for times in onsets])
        bins = np.digitize(predicted, _BIN_EDGES[1:-1])
        for index in np.unique(bins):
            label = f"predicted {_BIN_EDGES[index]} to {_BIN_EDGES[index + 1]}%"
            yield f"seen in {seconds} s, {label}, bias", errors[bins == index].mean(), "points"
        yield f"seen in {seconds} s, mean absolute error of a box", abs(errors).mean(), "points"
    pairs = [
        (timing.first_look, np.median(seen_times))
        for timing, times in zip(timings, onsets, strict=True)
        if len(seen_times := times[times < gaze.REPORTED_SECONDS[-1]]) >= 3
    ]
    predicted, observed = np.transpose(pairs)
    for method, estimate in (("predicted", predicted), ("constant", np.median(observed))):
        yield f"first look, {method}, mean absolute error", abs(estimate - observed).mean(), "s"


def measure_interval_maps(recordings: list[GazeRecording], viewing_seconds: int) -> Measurements:
    """Yield each map's information gain on the fixations that start within its interval."""
    for predict_map, (start, end) in (
        (gaze.first_glance, FIRST_GLANCE_INTERVAL),
        (gaze.longer_look, LONGER_LOOK_INTERVAL),
    ):
        if end > viewing_seconds:
            continue
        bits = []
        for recording in recordings:
            times = np.concatenate(recording.start_times)
            xy = np.concatenate(recording.scanpaths)[(times >= start) & (times < end)]
            relative_xy = (xy + 0.5) / recording.sample.frame
            grids = predict_map(recording.prediction).grid, recording.prediction.grid
            bits.append([compute_fixation_bits(grid, relative_xy) for grid in grids])
        map_bits, static_bits = np.hstack(bits).mean(axis=1)
        yield f"{predict_map.__name__} over uniform", map_bits, "bits"
        yield f"{predict_map.__name__} over the static density", map_bits - static_bits, "bits"


def measure_hotspot_order(recordings: list[GazeRecording]) -> Measurements:
    """Yield how often a pair of hotspots is in the order in which most subjects fixated it."""
    agreements = []
    for recording in recordings:
        if len(hotspots := gaze.order(recording.prediction)) < 2:
            continue
        times = recording.get_first_fixation_times([hotspot.box for hotspot in hotspots])
        for first, second in zip(*np.triu_indices(len(hotspots), 1), strict=True):
            if vote := (times[first] < times[second]).sum() - (times[first] > times[second]).sum():
                is_larger = hotspots[first].share > hotspots[second].share
                agreements.append((vote > 0, (vote > 0) == is_larger))
    yield "pairs of hotspots", len(agreements), "pairs"
    for method, share in zip(("first look", "attention"), np.mean(agreements, axis=0), strict=True):
        yield f"pairs in the observed order, sorted by {method}", 100 * share, "%"


def measure_next_fixation(recordings: list[GazeRecording]) -> Measurements:
    """Score a subset of the images and subjects, because each fixation needs a forward pass."""
    bits = []
    for recording in recordings[:: len(recordings) // _NEXT_FIXATION_IMAGE_COUNT]:
        for scanpath in recording.scanpaths[:_NEXT_FIXATION_SUBJECT_COUNT]:
            points = scanpath + 0.5
            histories = (points[:count] for count in range(len(points)))
            densities = predict_next_fixations(recording.prediction, histories)
            for density, point in zip(densities, points / recording.sample.frame, strict=True):
                grids = density, recording.prediction.grid
                bits.append([compute_fixation_bits(grid, point[None]) for grid in grids])
    next_bits, static_bits = np.hstack(bits).mean(axis=1)
    yield "next fixation, fixations", len(bits), "fixations"
    yield "next fixation over uniform", next_bits, "bits"
    yield "next fixation over the static density", next_bits - static_bits, "bits"

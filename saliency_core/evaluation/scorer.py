"""Scoring of one image. Its pixels and ground truth are loaded once for all sources."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from saliency_core import metrics
from saliency_core.base.images import read_image
from saliency_core.data import Sample
from saliency_core.evaluation.averages import subtract_density
from saliency_core.evaluation.centre_prior import CrossImageFixations
from saliency_core.evaluation.measures import MEASURES, OWN_MAP_MEASURES, SCANPATH_LABELS
from saliency_core.evaluation.scanpaths import build_prediction, score_scanpaths
from saliency_core.evaluation.sources import MapProvider, get_grid_density, leave_one_subject_out
from saliency_core.metrics import METRICS, Convention, UndefinedScoreError, own_maps
from saliency_core.metrics.inputs import MapLike, ValidatedMap
from saliency_core.types import Array

Scores = dict[str, float]
MeasureInputs = dict[str, Any]  # Keyed by the names in `Measure.required_inputs`.


def find_available_inputs(samples: Sequence[Sample]) -> set[str]:
    """Return the measure inputs that at least one of `samples` provides."""
    fixation_sets = [sample.fixations for sample in samples if sample.fixations]
    availability = {
        "map": True,
        "pixels": True,
        "fixations": bool(fixation_sets),
        "subjects": any(fixations.subjects is not None for fixations in fixation_sets),
        "others": len(fixation_sets) > 1,
        "baseline": len(fixation_sets) > 1,
        "average": len(samples) > 1,
        "density": any(sample.has_density for sample in samples),
        "sigma": any(sample.sigma for sample in samples),
    }
    return {name for name, is_available in availability.items() if is_available}


class Scorer:
    """Scores the samples of one data set. A measure that is undefined for a sample is omitted."""

    def __init__(
        self, samples: Sequence[Sample], required_inputs: Collection[str], convention: Convention
    ) -> None:
        self._required, self._convention = required_inputs, convention
        uses_other_images = {"others", "baseline"} & {*required_inputs}
        self._other_images = CrossImageFixations(samples if uses_other_images else [])
        counts = [len(sample.fixations.xy) for sample in samples if sample.fixations]
        self._mean_fixation_count = sum(counts) / max(len(counts), 1)

    def load_inputs(self, sample: Sample) -> MeasureInputs:
        """Load the required inputs that `sample` has: its pixels and ground truth."""
        inputs: MeasureInputs = {}
        if "pixels" in self._required:
            inputs["pixels"] = read_image(sample.image_path)
        if "density" in self._required and (density := sample.density()) is not None:
            label = f"ground-truth density of {sample.name}"
            inputs["density"] = ValidatedMap.from_array(density, label)
        if sample.fixations:
            inputs["fixations"] = sample.fixations.xy
            if self._other_images and "others" in self._required:
                inputs["others"] = self._other_images.get_negatives(sample)
            if self._other_images and "baseline" in self._required:
                inputs["baseline"] = self._other_images.compute_centre_prior(sample)
        return inputs

    def score_provider(
        self,
        provider: MapProvider,
        names: list[str],
        sample: Sample,
        inputs: MeasureInputs,
        density_sum: Array | None = None,
    ) -> Scores:
        """Get the map of `sample` from `provider`, and compute the measures `names`."""
        pixels = inputs.get("pixels")
        if SCANPATH_LABELS.keys().isdisjoint(names):
            values = provider.get_map(sample, pixels)
            return self.score_map(values, names, sample, inputs, density_sum)
        prediction = provider.predict(sample, pixels) if provider.predict else None
        values = get_grid_density(prediction) if prediction else provider.get_map(sample, pixels)
        scores = self.score_map(values, names, sample, inputs, density_sum)
        if not prediction:
            density = ValidatedMap.from_array(values).to_density()
            prediction = build_prediction(inputs["pixels"], density)
        return scores | score_scanpaths(sample, prediction)

    def score_map(
        self,
        values: Array,
        names: list[str],
        sample: Sample,
        inputs: MeasureInputs,
        density_sum: Array | None = None,
    ) -> Scores:
        """Compute metrics and own-map measures. `density_sum` is from `averages.sum_densities`."""
        predicted, sigma = ValidatedMap.from_array(values, size=sample.frame), sample.sigma or 0
        scores = self._compute_metrics(predicted, names, inputs)
        available = {*inputs, "map", "average", *(["sigma"] if sigma else [])}
        blur_map = cache(lambda: ValidatedMap.from_array(own_maps.for_cc_and_kl(predicted, sigma)))
        map_factories: dict[str, Callable[[], MapLike]] = {
            "sim": lambda: own_maps.for_sim(predicted, sigma, self._mean_fixation_count),
            "auc_borji": lambda: own_maps.for_auc(predicted),
            "auc_shuffled": lambda: own_maps.for_shuffled_auc(
                predicted, subtract_density(np.asarray(density_sum), values, sample)
            ),
            "cc": blur_map,
            "kl": blur_map,
        }
        for metric, name in OWN_MAP_MEASURES.items():
            if name in names and MEASURES[name].required_inputs <= available:
                own_map = ValidatedMap.from_array(map_factories[metric]())
                if own_map_scores := self._compute_metrics(own_map, [metric], inputs):
                    scores[name] = own_map_scores[metric]
        return scores

    def score_subjects(self, names: list[str], sample: Sample, inputs: MeasureInputs) -> Scores:
        """Compute the human ceiling: the mean score of predicting each subject from the others."""
        shared = {key: inputs[key] for key in ("others", "baseline") if key in inputs}
        prior = None
        if "baseline" in shared:  # Resize it once, not for every subject.
            baseline = ValidatedMap.from_array(shared["baseline"], "baseline", sample.frame)
            shared["baseline"], prior = baseline, baseline.values
        rows = []
        for density, fixations in leave_one_subject_out(sample, prior):
            predicted = ValidatedMap.from_array(density)
            subject_inputs = {"fixations": fixations.xy}
            rows.append(self._compute_metrics(predicted, names, shared | subject_inputs))
        if not rows:
            return {}
        return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}

    def _compute_metrics(
        self, predicted: ValidatedMap, names: list[str], inputs: MeasureInputs
    ) -> Scores:
        scores: Scores = {}
        for name in names:
            # MIT's information gain subtracts the minimum, which puts a zero in a true density.
            convention = "tuebingen" if name == "info_gain" else self._convention
            if name in METRICS and (required := MEASURES[name].required_inputs) <= inputs.keys():
                truth = {key: inputs[key] for key in required}
                with suppress(UndefinedScoreError):  # The result's notes count these.
                    scores |= metrics.score(predicted, names=[name], convention=convention, **truth)
        return scores

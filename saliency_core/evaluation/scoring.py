"""The evaluation loop: from a data set and sources of maps to per-image scores."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from saliency_core.base.journal import Journal, open_journal
from saliency_core.base.names import make_unique
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.data import Dataset, Sample
from saliency_core.data.clips import VIDEO_LAYOUT
from saliency_core.data.hashes import hash_ground_truth, hash_stimuli
from saliency_core.errors import SaliencyError, translate_errors
from saliency_core.evaluation.averages import cache_maps_on_disk, sum_densities
from saliency_core.evaluation.clips import STILL_IMAGE_INPUTS, open_clip_maps, score_clip
from saliency_core.evaluation.intervals import bootstrap_interval
from saliency_core.evaluation.map_function import MapFunction
from saliency_core.evaluation.measures import (
    MEASURES,
    OWN_MAP_MEASURES,
    SCANPATH_LABELS,
    validate_measure_names,
)
from saliency_core.evaluation.results import Provenance, Result, collect_attributes
from saliency_core.evaluation.scorer import Scorer, Scores, find_available_inputs
from saliency_core.evaluation.sources import (
    HUMAN,
    MapProvider,
    MapSource,
    compute_result_origin,
    open_maps,
    resolve_source,
)
from saliency_core.metrics import METRICS, Convention
from saliency_core.metrics.inputs import is_mit
from saliency_core.models.prediction import Model
from saliency_core.types import Array
from saliency_core.validation import check_study

_HUMAN_CEILING_INPUTS = {"subjects", "sigma"}


@dataclass
class _EvaluationJob:
    """The evaluation of one source."""

    provenance: Provenance
    names: list[str]
    provider: MapProvider | None  # None for the human ceiling.
    reads_pixels: bool
    origin: str
    # False for a function: its hash covers one map, so earlier scores may be of other code.
    is_resumable: bool
    density_sum: Array | None = None

    @property
    def key(self) -> object:
        return [self.provenance.model_dump(mode="json"), self.names]


def evaluate(
    dataset: Dataset,
    source: MapSource,
    *,
    names: Iterable[str] | None = None,
    convention: Convention = "mit",
    centre_bias: float = 1.0,
    own_maps: bool = False,
    scanpaths: bool = False,
    resume_in: str | Path | None = None,
    before_scoring: Callable[[list[Result]], None] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Result:
    """Score one source of saliency maps on every image or clip that has ground truth.

    Args:
        dataset: The data set, as from `open_dataset(path).held_out()`.
        source: A model, or its name, directory or Hub id; a function from an RGB uint8 array of
            shape (height, width, 3) to a non-negative map of any size; a `MapFolder`; or "human"
            for the leave-one-subject-out ceiling. A function is called on one image at a time.
        names: The metrics, such as ["nss", "cc"]. By default, all that the ground truth allows.
        convention: The benchmark whose definitions apply: "mit" or "tuebingen".
        centre_bias: The weight of a model's centre bias: 1 as trained, 0 for none.
        own_maps: Also score, as METRIC_own, the map that is optimal for each metric.
        scanpaths: Also score next-fixation prediction, as next_bits and next_gain.
        resume_in: A directory for partial results, from which an interrupted call resumes. A
            function is always scored from the start.
        before_scoring: Called first with the results, whose scores are empty. It may raise.
        progress: Wraps the iteration over the images, to report progress.

    Returns:
        The per-image scores, with their means, 95% intervals and provenance.

    Raises:
        SaliencyError: If the data set or a map fails validation, a metric is unknown, or the
            ground truth or source does not allow a requested metric or option.
    """
    return evaluate_all(
        dataset,
        [source],
        names=names,
        convention=convention,
        centre_bias=centre_bias,
        own_maps=own_maps,
        scanpaths=scanpaths,
        resume_in=resume_in,
        before_scoring=before_scoring,
        progress=progress,
    )[0]


def evaluate_all(
    dataset: Dataset,
    sources: Sequence[MapSource],
    *,
    names: Iterable[str] | None = None,
    convention: Convention = "mit",
    centre_bias: float = 1.0,
    own_maps: bool = False,
    scanpaths: bool = False,
    resume_in: str | Path | None = None,
    before_scoring: Callable[[list[Result]], None] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[Result]:
    """Score several sources in one pass, loading each image and its ground truth only once.

    Args:
        dataset: The data set, as from `open_dataset(path).held_out()`.
        sources: Models or their names, functions, `MapFolder`s or "human", as for `evaluate`.
        names: The metrics. By default, all that the ground truth allows. Beside other sources,
            "human" gets only those that are based on fixations.
        convention: The benchmark whose definitions apply: "mit" or "tuebingen".
        centre_bias: The weight of each model's centre bias: 1 as trained, 0 for none.
        own_maps: Also score, as METRIC_own, the map that is optimal for each metric.
        scanpaths: Also score next-fixation prediction, as next_bits and next_gain.
        resume_in: A directory for partial results, from which an interrupted call resumes. A
            function is always scored from the start.
        before_scoring: Called first with the results, whose scores are empty. It may raise.
        progress: Wraps the iteration over the images, to report progress.

    Returns:
        A result for each source, in order.

    Raises:
        SaliencyError: As for `evaluate`.
    """
    is_mit(convention)
    if isinstance(sources, str) or not isinstance(sources, Iterable) or not sources:
        raise SaliencyError("`sources` must be a list of at least one source.")
    if HUMAN in sources and centre_bias != 1:
        raise SaliencyError(
            "The human ceiling has no separate centre bias, so `centre_bias` must be 1, not "
            f"{centre_bias:g}."
        )
    requested = None if names is None else validate_measure_names(names)
    samples = [sample for sample in dataset if sample.has_ground_truth]
    if not samples:
        raise SaliencyError(f"Data set {dataset.name} has no ground truth to score against.")
    notes = check_study(dataset)
    is_video = dataset.layout == VIDEO_LAYOUT
    if is_video and scanpaths:
        raise SaliencyError("`scanpaths=True` works only on still images, not on video.")
    available = find_available_inputs(samples) - (STILL_IMAGE_INPUTS if is_video else frozenset())
    measures = _select_measures(dataset, requested, available)
    if own_maps:
        variants = [OWN_MAP_MEASURES[name] for name in measures if name in OWN_MAP_MEASURES]
        if unsupported := _find_unsupported(variants, available):
            notes = [*notes, f"the ground truth does not allow {', '.join(unsupported)}"]
        measures = list(dict.fromkeys(n for n in measures + variants if n not in unsupported))
    if scanpaths:
        scanpath_measures = _select_measures(dataset, list(SCANPATH_LABELS), available)
        measures = list(dict.fromkeys(measures + scanpath_measures))

    jobs: list[_EvaluationJob] = []
    dataset_fields = _describe_dataset(dataset, samples)
    open_provider = open_clip_maps if is_video else open_maps
    for source in [resolve_source(source) for source in sources]:
        provider = None if isinstance(source, str) else open_provider(source, samples, centre_bias)
        name = provider.name if provider else HUMAN
        if is_function := isinstance(source, MapFunction):
            taken_names = {job.provenance.model for job in jobs}
            name = make_unique(name, taken_names.__contains__, "{name}-{number}")
        provenance = Provenance(
            model=name,
            weights_hash=provider.content_hash if provider else None,
            centre_bias=centre_bias,
            log_density=bool(provider and provider.is_log_density),
            convention=convention,
            notes=(*notes, *(provider.notes if provider else ())),
            **dataset_fields,
        )
        job_names = measures
        if not provider:
            mandatory = requested if len(sources) == 1 else None
            job_names = _select_human_measures(dataset, mandatory, measures, available)
        reads_pixels = isinstance(source, Model | MapFunction)
        origin = compute_result_origin(dataset, source, provenance.weights_hash)
        jobs.append(
            _EvaluationJob(provenance, job_names, provider, reads_pixels, origin, not is_function)
        )
    images, attributes = [sample.name for sample in samples], collect_attributes(samples)
    empty_results = [
        Result(job.provenance, images, {}, {}, origin=job.origin, attributes=attributes)
        for job in jobs
    ]
    if before_scoring:
        before_scoring(empty_results)

    rows = _run_jobs(jobs, samples, Path(resume_in) if resume_in else None, progress)
    return [
        _add_scores(result, job.names, job_rows, requested)
        for result, job, job_rows in zip(empty_results, jobs, zip(*rows, strict=True), strict=True)
    ]


def _describe_dataset(dataset: Dataset, samples: list[Sample]) -> dict[str, Any]:
    return {
        "dataset": dataset.name,
        "layout": dataset.layout,
        "split": dataset.split,
        "ground_truth_hash": hash_ground_truth(samples),
        "stimuli_hash": hash_stimuli(samples),
        "sigma": next((sample.sigma for sample in samples if sample.sigma), None),
        "study_options": dataset.options,
    }


def _find_unsupported(names: list[str], available: set[str]) -> list[str]:
    return [name for name in names if not MEASURES[name].required_inputs <= available]


def _select_measures(
    dataset: Dataset, requested: list[str] | None, available: set[str]
) -> list[str]:
    """Return `requested`, which must all be supported, or by default the supported metrics."""
    names = list(METRICS) if requested is None else requested
    unsupported = _find_unsupported(names, available)
    if unsupported == names or (requested and unsupported):
        raise _make_unsupported_error(dataset.name, unsupported)
    return [name for name in names if name not in unsupported]


def _select_human_measures(
    dataset: Dataset, mandatory: list[str] | None, names: list[str], available: set[str]
) -> list[str]:
    """Return the fixation-based measures in `names`. Raise if that omits a `mandatory` one."""
    if not available >= _HUMAN_CEILING_INPUTS:
        reason = ": the human ceiling requires fixations with subject ids and a sigma"
        raise _make_unsupported_error(dataset.name, names, reason)
    subjects = (sample.fixations.subjects for sample in dataset if sample.fixations)
    if not any(ids is not None and len(np.unique(ids)) > 1 for ids in subjects):
        raise SaliencyError(
            "The human ceiling ('human') needs at least two viewers of an image, because it "
            f"predicts each from the others. {dataset.name} has only one"
            + (" after the filters." if dataset.options.keys() & {"viewers", "where"} else ".")
        )
    unsupported = [name for name in names if MEASURES[name].required_inputs & {"density", "map"}]
    if unsupported == names or {*unsupported} & {*(mandatory or ())}:
        raise SaliencyError(
            f"The human ceiling has only fixation-based metrics, not {unsupported[0]}."
        )
    return [name for name in names if name not in unsupported]


def _make_unsupported_error(dataset: str, names: list[str], reason: str = "") -> SaliencyError:
    return SaliencyError(
        f"The ground truth of {dataset} does not allow {', '.join(names)}{reason}."
    )


def _run_jobs(
    jobs: list[_EvaluationJob],
    samples: list[Sample],
    resume_in: Path | None,
    progress: ProgressCallback,
) -> list[list[Scores]]:
    """Return the scores, indexed by sample and then by job."""
    required = {key for job in jobs for name in job.names for key in MEASURES[name].required_inputs}
    if any(job.provider is None for job in jobs):
        required.add("baseline")
    reads_pixels = any(job.reads_pixels for job in jobs)
    with ExitStack() as stack:
        directories = [resume_in if job.is_resumable else None for job in jobs]
        journals = [
            stack.enter_context(open_journal(directory, job.key))
            for job, directory in zip(jobs, directories, strict=True)
        ]
        if "average" in required:  # A first pass: scoring any map requires the sum of all.
            for job, directory in zip(jobs, directories, strict=True):
                if job.provider and job.reads_pixels:
                    cached = cache_maps_on_disk(job.provider, directory, job.key)
                    job.provider = stack.enter_context(cached)
            providers = [job.provider for job in jobs if job.provider]
            sums = sum_densities(providers, samples, reads_pixels, progress)
            for job, density_sum in zip((j for j in jobs if j.provider), sums, strict=True):
                job.density_sum = density_sum
        elif reads_pixels and jobs[0].provenance.layout != VIDEO_LAYOUT:
            required.add("pixels")
        scorer = Scorer(samples, required, jobs[0].provenance.convention)
        rows = parallel_map(partial(_score_sample, scorer, jobs, journals), samples)
        return list(progress(rows, "Scoring", len(samples)))


def _score_sample(
    scorer: Scorer, jobs: list[_EvaluationJob], journals: list[Journal], sample: Sample
) -> list[Scores]:
    """Return each job's scores for `sample`, from its journal if they are recorded there."""
    get_inputs = cache(partial(scorer.load_inputs, sample))

    def compute_scores(job: _EvaluationJob) -> Scores:
        if job.provenance.layout == VIDEO_LAYOUT:
            return score_clip(scorer, job.provider, job.names, sample)
        if job.provider is None:
            return scorer.score_subjects(job.names, sample, get_inputs())
        return scorer.score_provider(job.provider, job.names, sample, get_inputs(), job.density_sum)

    row = []
    for job, journal in zip(jobs, journals, strict=True):
        if (scores := journal.get(sample.name)) is None:
            with translate_errors(f"Image {sample.name}"):
                scores = compute_scores(job)
            journal.add(sample.name, scores)
        row.append(scores)
    return row


def _add_scores(
    result: Result, names: list[str], rows: Sequence[Scores], requested: list[str] | None
) -> Result:
    scored = [name for name in names if any(name in row for row in rows)]
    unscored = [name for name in names if name not in scored]
    if not scored or {*unscored} & {*(requested or ())}:
        raise _make_unsupported_error(result.provenance.dataset, unscored)
    notes, noun = list(result.provenance.notes), result.provenance.item_noun
    for name in scored:
        if missing_count := sum(name not in row for row in rows):
            notes.append(f"{name} leaves out {missing_count} {noun} with too little ground truth")
    # Papers report these as means over fixations, not over images.
    if scanpath_rows := [row for row in rows if "next_count" in row]:
        counts = [row["next_count"] for row in scanpath_rows]
        bits, gain = (
            np.average([row[name] for row in scanpath_rows], weights=counts)
            for name in SCANPATH_LABELS
        )
        notes.append(
            f"as a mean over all {sum(counts)} fixations, next_bits is {bits:.4f} and next_gain "
            f"{gain:.4f}"
        )
    columns = {name: np.array([row.get(name, np.nan) for row in rows]) for name in scored}
    intervals = {name: bootstrap_interval(values) for name, values in columns.items()}
    provenance = result.provenance.replaced(notes=notes)
    return replace(result, provenance=provenance, scores=columns, interval=intervals)

"""Fitting a model's sharpness, blur and centre bias to a data set, with the network frozen."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saliency_core import metrics
from saliency_core.base.files import check_writable
from saliency_core.base.images import get_size, read_image, scale_to_area
from saliency_core.base.parallel import parallel_map
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.data import Dataset, Sample
from saliency_core.data.sample import count_points
from saliency_core.errors import SaliencyError
from saliency_core.metrics.objective import TargetMaps
from saliency_core.models import storage
from saliency_core.models.cards import format_adapted_card
from saliency_core.models.loading import load
from saliency_core.models.prediction import compute_image_grid
from saliency_core.models.tiling import ScreenTiling, blend_tiles
from saliency_core.models.viewing import Viewing, priority_to_density
from saliency_core.types import Array, Size
from saliency_core.validation import check_study, require_image_dataset

MIN_IMAGES, MAX_IMAGES = 10, 200  # More images do not improve six parameters.
_FOLD_COUNT = 5
_CC_WEIGHT = 4  # Below this, the likelihood yields maps sharper than the usual one-degree blur.
FITTING_AREA = 64 * 48
_IS_BLUR = np.array(list(Viewing.model_fields)) == "blur"
_LOWER_BOUNDS = Viewing(
    sharpness=0.2, blur=0.003, centre_x=0.01, centre_y=0.01, centre_shape=0.2, centre_height=0.4
)
_UPPER_BOUNDS = Viewing(
    sharpness=3, blur=0.2, centre_x=30, centre_y=30, centre_shape=3, centre_height=1.6
)


@dataclass(frozen=True, eq=False)
class ViewingObservation:
    """One image's log priorities and ground truth, from which a `Viewing` is fitted."""

    priorities: Array  # Tiles x h x w.
    tile_grid_size: Size  # About FITTING_AREA cells.
    ground_truth: Array  # The whole image's density, at the resolution of `tile_grid_size`.
    fixations: Array  # N x 2, as fractions of the image size. May be empty.
    weight: float = 1.0
    # Overrides the fitted blur, so that a data set's arbitrary smoothing does not affect the fit.
    fixed_blur: float | None = None
    tile_weights: Array | None = None  # None means uniform.


def fit_viewing(observations: Sequence[ViewingObservation], initial_viewing: Viewing) -> Viewing:
    """Return the viewing that minimises the weighted mean of KL - 4 CC.

    KL uses the fixations where they are known. That maximises their likelihood and keeps attention
    shares calibrated, whereas blurred maps would bias the shares towards uniform.
    """
    from scipy.optimize import minimize

    batches = defaultdict(list)
    for observation in observations:
        shapes = observation.priorities.shape, observation.ground_truth.shape
        batches[shapes, observation.tile_grid_size, observation.fixed_blur].append(observation)
    batch_losses = [_create_batch_loss(batch) for batch in batches.values()]
    total_weight = sum(observation.weight for observation in observations)

    def compute_loss(vector: Array) -> float:
        return sum(batch_loss(vector) for batch_loss in batch_losses) / total_weight

    bounds = np.column_stack([_LOWER_BOUNDS.to_vector(), _UPPER_BOUNDS.to_vector()]).astype(float)
    initial_vector = initial_viewing.to_vector().clip(*bounds.T)
    options = {"ftol": 5e-6, "eps": 1e-4}
    return Viewing.from_vector(
        minimize(compute_loss, initial_vector, bounds=bounds, options=options).x
    )


def _create_batch_loss(batch: list[ViewingObservation]) -> Callable[[Array], float]:
    """Return the vectorised weighted loss of observations with equal shapes and `fixed_blur`."""
    first, size = batch[0], get_size(batch[0].ground_truth)
    priorities = np.array([item.priorities for item in batch], dtype=float)
    weights = np.array([item.weight for item in batch])
    uniform = np.ones(len(first.priorities))
    tile_weights = np.array(
        [uniform if item.tile_weights is None else item.tile_weights for item in batch]
    )[..., None, None]
    fixation_maps = [
        count_points(item.fixations, size) if len(item.fixations) else item.ground_truth
        for item in batch
    ]
    kl_targets = TargetMaps(np.array(fixation_maps, float))
    cc_targets = TargetMaps(np.array([item.ground_truth for item in batch], float))

    def compute_loss(vector: Array) -> float:
        if first.fixed_blur:
            vector = np.where(_IS_BLUR, np.log(first.fixed_blur), vector)
        tile_densities = priority_to_density(priorities, vector, first.tile_grid_size)
        density = blend_tiles(tile_weights * tile_densities, size[1])
        density /= density.sum(axis=(-2, -1), keepdims=True)
        return float(weights @ (kl_targets.kl(density) - _CC_WEIGHT * cc_targets.cc(density)))

    return compute_loss


@dataclass(frozen=True)
class AdaptationResult:
    """The fitted parameters and the scores of an adaptation.

    Attributes:
        viewing: The parameters fitted to all of the images.
        image_count: The number of images used.
        before: The original model's mean score, by metric name.
        after: The cross-validated mean score, by metric name.
        notes: Warnings from the validation of the data set.
    """

    viewing: Viewing
    image_count: int
    before: dict[str, float]
    after: dict[str, float]
    notes: list[str]


def adapt(
    dataset: Dataset,
    model: str | Path,
    output: str | Path,
    progress: ProgressCallback = ignore_progress,
) -> AdaptationResult:
    """Write a copy of a model with its sharpness, blur and centre bias fitted to a data set.

    Args:
        dataset: Images with ground truth. At most 200 are used, and none from the test split.
        model: A bundled model's name, a model directory or a Hub id.
        output: The directory for the adapted model.
        progress: Receives the prediction and cross-validation steps.

    Returns:
        The fitted parameters, and scores before and after from five-fold cross-validation.

    Raises:
        SaliencyError: If `model` has no viewing parameters, `output` already contains a model, or
            `dataset` fails validation, has fewer than 10 usable images or has a constant map.
    """
    output = Path(output)
    model_directory = storage.resolve_model_directory(model)
    config = storage.read_config(model_directory)
    if (initial_viewing := config.viewing) is None:
        raise SaliencyError(
            f"Model '{model}' has no separate sharpness, blur and centre bias to fit."
        )
    storage.check_no_model_files(output)
    require_image_dataset(dataset)
    notes = check_study(dataset)
    usable_samples = [sample for sample in dataset if sample.has_density and sample.split != "test"]
    if len(usable_samples) < MIN_IMAGES:
        raise SaliencyError(
            f"Adaptation needs {MIN_IMAGES} images with maps, or with fixations and a sigma, "
            f"outside the test split, but {dataset.name} has {len(usable_samples)}."
        )
    order = np.random.default_rng(0).permutation(len(usable_samples))
    samples = [usable_samples[index] for index in order[:MAX_IMAGES]]
    loaded_model = load(model_directory, threads=1)
    check_writable(output)

    def predict_sample(sample: Sample) -> tuple[ViewingObservation, ScreenTiling]:
        pixels = read_image(sample.image_path)
        tiling = ScreenTiling.from_image_size(get_size(pixels))
        tile_grid_size = scale_to_area(tiling.tile_size, FITTING_AREA)
        ground_truth = sample.density((tile_grid_size[0], tiling.count_grid_rows(FITTING_AREA)))
        if ground_truth is None or not np.ptp(ground_truth) > 0:
            raise SaliencyError(f"The ground truth of {sample.name} is constant or not finite.")
        priorities = loaded_model.predict_tiles(pixels, tiling)
        fixations, weights = sample.relative_fixations(), tiling.compute_tile_weights(pixels)
        return ViewingObservation(
            priorities, tile_grid_size, ground_truth, fixations, tile_weights=weights
        ), tiling

    results = progress(parallel_map(predict_sample, samples), "Predicting", len(samples))
    observations, tilings = zip(*results, strict=True)
    fold_viewings = [
        fit_viewing(
            [
                observation
                for index, observation in enumerate(observations)
                if index % _FOLD_COUNT != fold
            ],
            initial_viewing,
        )
        for fold in progress(range(_FOLD_COUNT), "Cross-validating", _FOLD_COUNT)
    ]

    def score_sample(index: int) -> list[dict[str, float]]:
        viewings = initial_viewing, fold_viewings[index % _FOLD_COUNT]
        priorities, weights = observations[index].priorities, observations[index].tile_weights
        grids = [
            compute_image_grid(priorities, tilings[index], viewing, weights) for viewing in viewings
        ]
        return _score_grids(samples[index], grids)

    before, after = zip(*parallel_map(score_sample, range(len(samples))), strict=True)
    result = AdaptationResult(
        fit_viewing(observations, initial_viewing),
        len(samples),
        _average_scores(before),
        _average_scores(after),
        notes,
    )
    card = format_adapted_card(
        loaded_model.name,
        dataset.name,
        result.image_count,
        result.before,
        result.after,
        model_directory,
    )
    files = storage.read_model_files(model_directory) | {storage.CARD_FILE: card}
    storage.write_model_directory(output, config.replaced(viewing=result.viewing), files)
    return result


def _score_grids(sample: Sample, grids: list[Array]) -> list[dict[str, float]]:
    fixations, density = sample.fixations.xy if sample.fixations else None, sample.density()
    return [metrics.score(grid, fixations=fixations, density=density) for grid in grids]


def _average_scores(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    names = [name for name in metrics.METRICS if any(name in row for row in rows)]
    return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}

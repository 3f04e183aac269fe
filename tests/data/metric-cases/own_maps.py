"""Write own-maps.csv: pysaliency's scores for each metric's own map. Needs the `benchmark` extra.

The models are composed as in the MIT/Tuebingen benchmark's code. `expected_sim` is the mean
SIM of pysaliency's optimised map against ground truth drawn from the density itself.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

CASES_DIRECTORY = Path(__file__).parent
CASES = "smooth", "eight-bit", "portrait"
SIGMA, FIXATION_COUNT = 4, 40


def read_case(case):
    """Return the density, an average density, the ground truth, the fixations and the negatives."""
    predicted, average, ground_truth = (
        np.asarray(Image.open(CASES_DIRECTORY / f"{case}.{part}.png"), float)
        for part in ("prediction", "baseline", "density")
    )
    # The benchmark orders tied pixels arbitrarily, and rejects zeros in a density.
    noise = np.random.default_rng(0).uniform(0.001, 0.002, (2, *ground_truth.shape))
    maps = np.array([predicted / predicted.max(), average / average.max()]) + noise
    points = (
        np.loadtxt(CASES_DIRECTORY / f"{case}.{part}.csv", int, delimiter=",", skiprows=1)
        for part in ("fixations", "others")
    )
    return *(maps / maps.sum(axis=(1, 2), keepdims=True)), ground_truth, *points


def compute_expected_sim(values, density):
    counts = (
        np.random.default_rng(1).multinomial(FIXATION_COUNT, density.ravel(), 300).astype(float)
    )
    truths = gaussian_filter(counts.reshape(-1, *density.shape), (0, SIGMA, SIGMA), mode="constant")
    truths /= truths.sum(axis=(1, 2), keepdims=True)
    return np.minimum(truths, values / values.sum()).sum(axis=(1, 2)).mean()


def main():
    np.trapz = np.trapezoid  # noqa: NPY201 - pysaliency 0.2.22 imports it.
    import pysaliency
    from pysaliency import metrics, roc
    from pysaliency import saliency_map_models as maps

    class FixedDensityModel(pysaliency.Model):
        def __init__(self, values):
            super().__init__()
            self.values = values

        def _log_density(self, stimulus):
            return np.log(self.values)

    lines = [
        "case,rank_at_fixations,shuffled_rank_at_fixations,auc_shuffled,cc,kl,sim,expected_sim"
    ]
    for case in CASES:
        density, average, ground_truth, fixations, others = read_case(case)
        model, (x, y) = FixedDensityModel(density), fixations.T
        density_model = maps.DensitySaliencyMapModel(model)
        derived = (
            maps.EqualizedSaliencyMapModel(density_model),
            maps.EqualizedSaliencyMapModel(
                pysaliency.models.ShuffledAUCSaliencyMapModel(model, FixedDensityModel(average))
            ),
            maps.BluringSaliencyMapModel(density_model, kernel_size=SIGMA, mode="constant"),
            pysaliency.SIMSaliencyMapModel(
                model,
                kernel_size=SIGMA,
                fixation_count=FIXATION_COUNT,
                initial_learning_rate=1e-5,  # The default suits maps of a hundred times the area.
                minimum_learning_rate=1e-7,
                min_iter=10,
                max_iter=25,
                learning_rate_decay_scheme="validation_loss",
                verbose=False,
            ),
        )
        ranks, shuffled, blurred, sparse = (
            map_model.saliency_map(ground_truth) for map_model in derived
        )
        scores = [
            ranks[y, x].mean(),
            shuffled[y, x].mean(),
            roc.general_roc(shuffled[y, x], shuffled[others[:, 1], others[:, 0]])[0],
            metrics.CC(blurred, ground_truth),
            metrics.MIT_KLDiv(blurred, ground_truth),
            metrics.SIM(sparse, ground_truth),
            compute_expected_sim(sparse, density),
        ]
        lines.append(",".join([case, *(f"{score:.6f}" for score in scores)]))
    (CASES_DIRECTORY / "own-maps.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

"""How often the target of a search array of 30 to 48 items ranks in the top two by attention."""

from pathlib import Path

import numpy as np

import saliency_core
from benchmarks.timing import Measurements
from saliency_core import Model, analysis
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import region_shares
from saliency_core.training.data.pop_out import (
    TARGET_FEATURES,
    TargetFeature,
    generate_search_array,
)

_ARRAY_COUNT = 30  # For each target feature.
_SEED = 1  # The training images use seed 0.


def run_suite(temp_directory: Path, data: Path) -> Measurements:
    for name in ("fast", "accurate", "accurate-open"):
        model, shares = saliency_core.load(name), []
        for feature in TARGET_FEATURES:
            shares.append(
                np.mean([compute_target_rank(model, feature, i) < 2 for i in range(_ARRAY_COUNT)])
            )
            yield f"{name}, odd {feature} in the top two", 100 * shares[-1], "%"
        yield f"{name}, any odd item in the top two", 100 * np.mean(shares), "%"
        white = model.predict(np.full((480, 640, 3), 255, np.uint8))
        yield f"{name}, focus of a blank picture", analysis.focus_score(white), "score"


def compute_target_rank(model: Model, feature: TargetFeature, array_index: int) -> int:
    """Return how many items get more attention than the target, in boxes of equal size."""
    rng = np.random.default_rng([_SEED, TARGET_FEATURES.index(feature), array_index])
    pixels, items = generate_search_array(rng, feature, int(rng.integers(30, 49)))
    side = 0.8 * np.sqrt(pixels[..., 0].size / len(items))
    boxes = [Region("", x - side / 2, y - side / 2, side, side) for x, y, _ in items]
    shares = np.array([share.attention for share in region_shares(model.predict(pixels), boxes)])
    return int((shares > shares[np.argmax([item.weight for item in items])]).sum())

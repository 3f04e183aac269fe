"""Differences in the regions' shares of fixations between two conditions of a study."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from saliency_app.outputs.observed import ObservedGaze
from saliency_core import SaliencyError
from saliency_core.data import Sample
from saliency_core.evaluation.intervals import (
    SubjectTotals,
    adjust_p_values,
    blank_undefined,
    estimate_share,
    estimate_share_difference,
)
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import RegionIndex, make_region_names_unique

_ALL_IMAGES = ""


def compare_conditions(
    conditions: Mapping[str, Sequence[Sample]], regions: Sequence[Region]
) -> list[dict[str, object]]:
    """Compare two conditions on each image that both have, and pooled over all images.

    Args:
        conditions: The samples of condition A and of condition B, by name.
        regions: Boxes in image pixels. Regions with one name are pooled over the images.

    Returns:
        The rows of differences.csv. A pooled row has an empty `image`.

    Raises:
        SaliencyError: If no region has fixations in both conditions.
    """
    index = RegionIndex(regions)
    first, second = (_count_fixations(samples, index) for samples in conditions.values())
    image_counts = Counter(name for image, name in first.keys() | second.keys() if image)
    estimates = {
        (image, name): estimate_share_difference(totals, second[image, name])
        for (image, name), totals in first.items()
        if (image, name) in second and (image or image_counts[name] > 1)
    }
    first_name, second_name = conditions
    if not estimates:
        raise SaliencyError(f"No region is in both conditions, '{first_name}' and '{second_name}'.")
    adjusted = adjust_p_values({key: estimate.p_value for key, estimate in estimates.items()})
    columns = "difference", "difference_low", "difference_high", "p_value"
    rows = (
        {"image": key[0], "name": key[1], "condition_a": first_name, "condition_b": second_name}
        | {"observed_a": estimate_share(first[key]).mean}
        | {"observed_b": estimate_share(second[key]).mean}
        | {"viewers_a": len(first[key]), "viewers_b": len(second[key])}
        | dict(zip(columns, estimate, strict=True))
        | {"p_holm": adjusted[key]}
        for key, estimate in estimates.items()
    )
    return [blank_undefined(row) for row in rows]


def _count_fixations(
    samples: Sequence[Sample], index: RegionIndex
) -> dict[tuple[str, str], SubjectTotals]:
    """Return the subjects' fixation counts by image and region name, with the pooled ones last."""
    by_image: dict[tuple[str, str], SubjectTotals] = {}
    pooled: dict[tuple[str, str], dict[str, tuple[float, float]]] = defaultdict(dict)
    for observed in map(ObservedGaze, samples):
        for region in make_region_names_unique(observed.select_regions(index)):
            by_image[observed.sample.name, region.name] = totals = observed.sum_by_subject(region)
            sums = pooled[_ALL_IMAGES, region.name]
            for subject, (inside, total) in totals.items():
                previous_inside, previous_total = sums.get(subject, (0, 0))
                sums[subject] = previous_inside + inside, previous_total + total
    return {**by_image, **pooled}

"""The fixation filters of `open_dataset`."""

import pytest

from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from tests.support.recorded_study import write_recorded_study


@pytest.mark.parametrize(
    ("filters", "xs"),
    [
        ({"viewers": "ann, cy"}, [100, 201, 202, 204]),
        ({"where": ["Task=search"]}, [103, 198]),
        ({"where": ["task=search,free", "subject=di"]}, [97]),
        ({"from_ms": 150, "to_ms": 500}, [201, 198]),
        ({"skip_first": 1}, [201, 202, 198]),
        ({"first": 1}, [100, 103, 204, 97]),
        ({"skip_first": 1, "first": 1, "viewers": ["ann"]}, [201]),
    ],
)
def test_filters_select_fixations(tmp_path, filters, xs):
    assert (
        open_dataset(write_recorded_study(tmp_path), **filters)[0].fixations.xy[:, 0].tolist() == xs
    )


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"viewers": "eve"}, "no subject 'eve'. Choose from"),
        ({"where": ["mood=sad"]}, "one of the columns .*task"),
        ({"where": ["task=serch"]}, "its values are free, search"),
        ({"from_ms": 900}, "leave no fixation"),
    ],
)
def test_invalid_filter_is_rejected(tmp_path, filters, message):
    with pytest.raises(SaliencyError, match=message):
        open_dataset(write_recorded_study(tmp_path), **filters)


def test_time_window_requires_start_times(study):
    with pytest.raises(SaliencyError, match="no start times"):
        open_dataset(study, to_ms=500)

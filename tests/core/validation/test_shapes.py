import numpy as np
import pytest

from saliency_core.data import open_dataset
from saliency_core.validation import check_study
from tests.support.disc_study import (
    format_table,
    get_validation_error,
    make_density,
    write_image_list,
    write_maps,
    write_study,
)


def test_frame_must_match_image_aspect_ratio(tmp_path):
    study = write_study(tmp_path, format_table(lambda xy: xy * (2, 1.5)))
    assert "images.csv" not in get_validation_error(study)
    write_image_list(study, "width,height", "640,360")
    assert '`screen="640x360"` with `placement`' in get_validation_error(study)
    assert "another aspect ratio" in get_validation_error(
        study, screen="640x360", placement="centre"
    )
    assert check_study(open_dataset(study, placement="stretch")) == []


@pytest.mark.parametrize(
    ("transform", "suffix", "message"),
    [
        (lambda xy: make_density(xy, 0.01) > 0, ".png", "marks single fixations"),
        (lambda xy: make_density(xy, 0.01) > 0, ".jpg", "marks single fixations"),
        (lambda xy: make_density(xy // 4 * 4, 0.01), ".npy", "marks single fixations"),
        (lambda xy: make_density(xy) > 1, ".png", "binary map or mask"),
        (lambda xy: make_density(xy).max() - make_density(xy), ".png", "inverted"),
        (lambda xy: np.log(make_density(xy) / 9000 + 1e-9), ".npy", "logarithms"),
        (lambda xy: make_density(xy).T, ".png", "rows and columns seem to be swapped"),
    ],
    ids=range(7),
)
def test_stored_maps_must_be_densities(tmp_path, transform, suffix, message):
    write_maps(study := write_study(tmp_path), transform, suffix)
    assert message in get_validation_error(study)
    reblurred = open_dataset(study, sigma=30)
    assert check_study(reblurred) == ["10 stored maps were replaced by blurred fixations"]
    np.testing.assert_allclose(reblurred[0].density(), make_density(reblurred[0].fixations.xy, 30))


@pytest.mark.parametrize(
    ("transform", "note"),
    [
        (lambda xy: make_density(xy, 3), None),
        (lambda xy: make_density(xy, size=(32, 24)), None),
        (lambda xy: make_density(xy, size=(64, 64)), "stretched"),
        (lambda xy: make_density(xy)[::-1], "do not agree with the fixations"),
    ],
    ids=range(4),
)
def test_unusual_densities_are_accepted(tmp_path, transform, note):
    write_maps(study := write_study(tmp_path), transform)
    assert [note in actual for actual in check_study(open_dataset(study))] == [True] * bool(note)

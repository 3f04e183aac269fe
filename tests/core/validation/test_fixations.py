import re

import numpy as np
import pytest

from devtools.faulty_studies import (
    COORDINATE_FAULTS,
    DATASETS_WITH_FIXATIONS,
    apply_fault,
    draw_subsets,
    is_rejected,
)
from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from saliency_core.evaluation import evaluate
from saliency_core.validation import check_study
from tests.support.disc_study import (
    CENTRES,
    GAZE,
    SIZE,
    assert_has_expected_fixations,
    format_table,
    format_table_with_column,
    get_validation_error,
    write_study,
)
from tests.support.media import make_disc_image, write_video

TRANSFORMS = {
    "in fractions": lambda xy: xy / SIZE,
    "in fractions and measured from the bottom": lambda xy: (xy / SIZE) * (1, -1) + (0, 1),
    "percentages": lambda xy: 100 * xy / SIZE,
    "measured from the bottom": lambda xy: xy * (1, -1) + (0, 240),
    "measured from the centre, upwards": lambda xy: (xy - SIZE / 2) * (1, -1),
    "measured from the centre, upwards and in the range": lambda xy: (2 * xy / SIZE - 1) * (1, -1),
    "swapped": lambda xy: xy[::-1],
}
GEOMETRY_TRANSFORMS = {
    "smaller": lambda xy: xy * 0.6,
    "larger": lambda xy: xy * 1.3,
    "centred on a common screen": lambda xy: xy + np.array([800, 420]),
    "fitted to a common screen": lambda xy: xy * 4.5 + (240, 0),
    "centred": lambda xy: xy + np.array([45, 34]),
    "scaled and offset": lambda xy: xy * 2 + (500, 100),
}


@pytest.mark.parametrize("name", GEOMETRY_TRANSFORMS)
def test_wrong_geometry_error_offers_no_fitted_size(tmp_path, name):
    message = get_validation_error(write_study(tmp_path, format_table(GEOMETRY_TRANSFORMS[name])))
    hint = message.partition("fits the images better")[2]
    assert "the true `screen` and `placement`, from the experiment's script" in hint
    assert not re.search(r"\d", hint)


@pytest.mark.parametrize("description", TRANSFORMS)
def test_wrong_coordinate_system_error_suggests_correct_options(tmp_path, description):
    study = write_study(tmp_path, format_table(TRANSFORMS[description]))
    message = get_validation_error(study)
    assert f"if x and y are {description}" in message
    suggested_options = re.findall(
        r'`(\w+)="(.+?)"`', message.partition("If x and y are correct")[0]
    )
    corrected = open_dataset(study, **dict(suggested_options))
    assert_has_expected_fixations(corrected)
    assert check_study(corrected) == []


def test_declared_coordinate_system_is_accepted_with_warning(tmp_path):
    study = write_study(
        tmp_path, format_table(TRANSFORMS["measured from the bottom"]), origin="top-left"
    )
    (note,) = check_study(open_dataset(study))
    assert note.startswith("x and y were read as declared")
    assert '`origin="bottom-left"`' in note
    assert "lie outside" in get_validation_error(study, screen="1920x1080", placement="centre")


def test_small_study_gets_warning_instead_of_error(tmp_path):
    study = write_study(tmp_path, format_table(TRANSFORMS["measured from the bottom"], GAZE[:32]))
    assert "x and y were read unchanged, but" in check_study(open_dataset(study))[-1]


def test_declared_screen_recovers_frame_coordinates(tmp_path):
    study = write_study(tmp_path, format_table(GEOMETRY_TRANSFORMS["centred"]))
    assert_has_expected_fixations(open_dataset(study, screen="410x308", placement="centre"))
    assert_has_expected_fixations(open_dataset(study, placement="45,34"))


def test_rescaled_images_of_mixed_sizes_suggest_image_list(tmp_path):
    study = write_study(tmp_path, format_table(lambda xy: xy * 1.6))
    make_disc_image(CENTRES[0], (240, 240)).save(study / "images/p0.png")
    assert "images.csv" in get_validation_error(study)


@pytest.mark.parametrize("extent", [20, 200])
def test_gaze_unrelated_to_content_gets_warning(tmp_path, extent):
    random = np.random.default_rng(0)
    study = write_study(
        tmp_path, format_table(lambda xy: SIZE / 2 + random.uniform(-extent / 2, extent / 2, 2))
    )
    (note,) = check_study(open_dataset(study))
    assert "is unrelated to the image content" in note


def test_outlier_subject_or_image_is_reported(tmp_path):
    mixed = [(image, subject, xy / SIZE if subject == "v2" else xy) for image, subject, xy in GAZE]
    assert "fractions for subject v2" in get_validation_error(
        write_study(tmp_path, format_table(gaze=mixed))
    )
    moved = [(image, subject, xy + 400 * (image == "p3")) for image, subject, xy in GAZE]
    notes = check_study(open_dataset(write_study(tmp_path, format_table(gaze=moved))))
    assert notes[0].startswith("16 of 160 fixations lie outside")
    assert "for image p3:" in notes[1]
    shifted = [
        (image, subject, xy + np.array([40, 0]) * (subject == "v1")) for image, subject, xy in GAZE
    ]
    (note,) = check_study(open_dataset(write_study(tmp_path, format_table(gaze=shifted))))
    assert note.startswith("the gaze of subject v1 is consistently offset")


def test_raw_samples_without_timestamps_are_rejected(tmp_path):
    random = np.random.default_rng(0)
    samples = [(*row, xy + random.normal(0, 1, 2)) for *row, xy in GAZE for _ in range(12)]
    assert "`time_column`" in get_validation_error(
        write_study(tmp_path, format_table(gaze=samples))
    )
    timed = format_table_with_column(
        "duration_ms", [200 + row // 12 for row in range(len(samples))], samples
    )
    assert "keep one row for each fixation" in get_validation_error(write_study(tmp_path, timed))


def test_mismatched_image_names_are_rejected(tmp_path):
    moved = [(f"p{(int(image[1]) + 1) % 5}", *row) for image, *row in GAZE[:80]]
    message = get_validation_error(write_study(tmp_path, format_table(gaze=moved)))
    number, best_number = re.search(r"the gaze on p(.) fits p(.) far better", message).groups()
    assert int(number) == (int(best_number) + 1) % 5


def test_video_study_is_validated(tmp_path):
    (tmp_path / "videos").mkdir()
    write_video(tmp_path / "videos/a.mp4", range(0, 2000, 100), audio_codec=None)
    gaze = np.random.default_rng(0).normal((80, 170), 6, (20, 2))
    rows = "".join(f"a,{subject},{x:.1f},{y:.1f},0,2000\n" for subject, (x, y) in enumerate(gaze))
    (tmp_path / "fixations.csv").write_text(f"video,subject,x,y,start_ms,duration_ms\n{rows}")
    assert "fits the images better if" in get_validation_error(tmp_path, sigma=9)
    corrected = open_dataset(tmp_path, sigma=9, origin="bottom-left")
    assert check_study(corrected) == []
    with pytest.raises(SaliencyError, match="only on still"):
        evaluate(corrected, "human", scanpaths=True)


def test_subsets_of_real_studies_pass_unless_flipped(real_data):
    studies = [open_dataset(real_data / name).subset("val") for name in DATASETS_WITH_FIXATIONS[2:]]
    assert not any(map(is_rejected, draw_subsets(studies, 3, 2, 2)))
    flipped = (
        apply_fault(part, COORDINATE_FAULTS["from the bottom"])
        for part in draw_subsets(studies, 6, 5, 1)
    )
    assert all(map(is_rejected, flipped))

"""Imports of the small synthetic exports in tests/data/studies, and the import's options."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from saliency_core import SaliencyError
from saliency_core.base.files import write_files
from saliency_core.data import open_dataset
from saliency_core.importing import import_study
from saliency_core.validation import check_study
from tests.support.dataset_files import write_image
from tests.support.paths import ROOT

CASES = ROOT / "tests/data/studies"
VISUAL_ANGLE = {"sigma_degrees": 1, "screen_width_cm": 50, "distance_cm": 60}
SIGMA_SCREEN_PIXELS = 40.21  # One degree at 60 cm is 1.0472 cm, of 50 cm and 1,920 pixels.


@pytest.fixture
def import_case(tmp_path):
    def run(export, **options):
        stimuli, output = CASES / Path(export).parts[0] / "pictures", tmp_path / "study"
        summary = import_study(CASES / export, stimuli, output, sigma=20, overwrite=True, **options)
        return open_dataset(output), " ".join(summary.notes)

    return run


@pytest.fixture
def import_files(tmp_path):
    write_image(tmp_path / "stimuli/cat.png")

    def run(files, **options):
        write_files({tmp_path / "raw" / name: text for name, text in files.items()})
        paths = (tmp_path / name for name in ("raw", "stimuli", "study"))
        return import_study(*paths, overwrite=True, **options)

    return run


def get_starts(study):
    return {sample.name: sample.fixations.start_ms.tolist() for sample in study}


@pytest.mark.parametrize(
    ("export", "images", "starts", "note"),
    [
        ("asc-gaze-after-trial-end/P01.asc", "cat dog", [8, 268, 528], "6 rows of P01.asc precede"),
        ("asc-synctime/P01.asc", "cat dog", [20, 280, 540], "from the message 'SYNCTIME'"),
        ("data-viewer-interest-period/report.txt", "cat", [10, 300, 600], ""),
    ],
)
def test_times_count_from_stimulus_onset(import_case, export, images, starts, note):
    study, notes = import_case(export)
    assert get_starts(study) == dict.fromkeys(images.split(), starts)
    assert note in notes


@pytest.mark.parametrize("name", ["P01.txt", "P01.asc.gz"])
def test_asc_is_recognised_by_content(import_case, name):
    (sample,), _ = import_case(f"asc-named-otherwise/{name}")
    assert sample.fixations.subjects.tolist() == ["P01"] * 3


@pytest.mark.parametrize("image_column", [None, "picture"])
def test_opensesame_variables_name_image_and_condition(import_case, image_column):
    study, _ = import_case("asc-opensesame-var/P01.asc", image_column=image_column)
    filtered = open_dataset(study.path, where=["task=free"])
    starts = [8, 268, 528, 788, 1048, 1308]  # From start_trial.
    assert get_starts(filtered) == {"cat": starts, "dog": starts}


def test_import_doubt_stays_with_study_until_geometry_is_declared(import_case):
    export = "gazepoint-doubt-lost/P01_fixations.csv"
    study, _ = import_case(export)
    assert "at import: each image was assumed to fill" in " ".join(check_study(study))
    study, _ = import_case(export, screen="560x350", placement="centre")
    assert "assumed to fill" not in " ".join(check_study(study))


def test_no_screen_size_is_suggested(import_case):
    try:
        _, message = import_case("suggested-screen-inflates-score/f.csv")
    except SaliencyError as error:
        message = str(error)
    assert "the true `screen` and `placement`" in message
    assert not re.search(r"\d+x\d+", message)


def test_offset_subject_is_reported_in_small_study(import_case):
    assert "subject P4 is consistently offset" in import_case("one-viewer-other-screen/f.csv")[1]


def test_json_in_cell_is_rejected_with_cause(import_case):
    with pytest.raises(SaliencyError, match="JSON inside a cell"):
        import_case("jspsych-webgazer/P01.csv")


def test_pupil_cloud_exports_are_read(import_case):
    (sample,), notes = import_case("pupil-cloud-folder/export")
    assert len(sample.fixations.xy) == 6
    assert "skipped: surface_positions.csv" in notes
    (sample,), _ = import_case("pupil-cloud-reference-image/fixations.csv")
    assert [len(scanpath.xy) for scanpath in sample.fixations.split_scanpaths()] == [3, 3]
    assert sample.fixations.xy[0].tolist() == [106.5, 136.5]


def test_stimulus_map_resolves_url_and_shape_mismatch_is_rejected(import_case, tmp_path):
    export, stimulus_map = "tobii-web-address/export.tsv", tmp_path / "map.csv"
    with pytest.raises(SaliencyError, match="pass `stimulus_map`"):
        import_case(export)
    stimulus_map.write_text("stimulus,image\nhttp://shop.example/,shop.png\n")
    with pytest.raises(SaliencyError, match="640x1440, but the file's media is 640x480"):
        import_case(export, stimulus_map=stimulus_map)
    for placement, y_scale in (("0,0", 1), ("stretch", 3)):
        (sample,), _ = import_case(export, stimulus_map=stimulus_map, placement=placement)
        assert sample.fixations.xy[:2].tolist() == [[100, 80 * y_scale], [190, 150 * y_scale]]
    stimulus_map.write_text("stimulus,image\nhttp://shop.example/,basket.png\n")
    with pytest.raises(SaliencyError, match=r"line 2: 'basket\.png' does not match"):
        import_case(export, stimulus_map=stimulus_map)


def test_personal_columns_are_copied_only_on_request(import_files):
    table = "image,subject,x,y,[Age]Value,Geschlecht,group,usage\n"
    files = {"a.csv": table + "cat,a,9,9,31,w,A,1\ncat,a,20,9,31,w,A,2\ncat,b,9,20,31,m,B,1\n"}
    summary = import_files(files)
    assert summary.conditions == ["group", "usage"]
    assert "not copied: [Age]Value, Geschlecht" in " ".join(summary.notes)
    assert import_files(files, keep_columns="geschlecht").conditions[0] == "Geschlecht"
    with pytest.raises(SaliencyError, match="No column is named height"):
        import_files(files, keep_columns=["height"])


def test_notes_of_several_files_are_merged(import_files):
    files = {f"{name}.csv": f"image,x,y\ncat,9,9\n{name}_slide,1,1\n" for name in "ab"}
    (note,) = (note for note in import_files(files).notes if "match no image" in note)
    assert note.startswith("2 rows of the 2 exports match no image ('a_slide', 'b_slide')")


def test_sigma_in_degrees_follows_each_displayed_size(import_files, tmp_path):
    files = {"a.csv": "image,x,y\ncat,960,540\n"}
    import_files(files, screen="1920x1080", placement="centre", **VISUAL_ANGLE)
    assert json.loads((tmp_path / "study/dataset.json").read_text())["sigma"] == SIGMA_SCREEN_PIXELS

    write_image(tmp_path / "stimuli/dog.png", (200, 540))
    files["a.csv"] += "dog,960,540\n"
    import_files(files, screen="1920x1080", placement="fit", **VISUAL_ANGLE)
    sigmas = [sample.sigma for sample in open_dataset(tmp_path / "study")]
    np.testing.assert_allclose(sigmas, np.array([48, 540]) / 1080 * SIGMA_SCREEN_PIXELS, atol=0.01)
    stretched = open_dataset(tmp_path / "study", placement="stretch", **VISUAL_ANGLE)
    assert stretched[1].sigma == pytest.approx(SIGMA_SCREEN_PIXELS * 200 / 1920, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (VISUAL_ANGLE, "needs the images' size on the screen"),
        ({"distance_cm": 60}, "together"),
        (VISUAL_ANGLE | {"sigma": 3}, "not both"),
    ],
)
def test_incomplete_visual_angle_is_rejected(import_files, options, message):
    with pytest.raises(SaliencyError, match=message):
        import_files({"a.csv": "image,x,y\ncat,9,9\n"}, **options)

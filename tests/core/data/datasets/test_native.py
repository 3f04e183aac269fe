import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from tests.support.dataset_files import get_points_by_image, write_image
from tests.support.disc_study import (
    assert_has_expected_fixations,
    format_table,
    get_validation_error,
    make_density,
    write_image_list,
    write_maps,
    write_study,
)

VALID_TABLE = "image,subject,x,y\n007,a,10.5,20\n007,b,30,5.25\ncafé,a,1,2\n"
EXPECTED = {"007": [[10.5, 20], [30, 5.25]], "café": [[1, 2]]}


def open_study(directory, table, **options):
    for name in EXPECTED:
        write_image(directory / f"images/{name}.png")
    (directory / "fixations.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return open_dataset(directory, **options)


@pytest.mark.parametrize(
    "table",
    [
        VALID_TABLE,
        VALID_TABLE.encode("utf-8-sig"),
        VALID_TABLE.encode("cp1252"),
        VALID_TABLE.replace(",", "\t").encode("utf-16"),
        VALID_TABLE.replace("\n", "\r\n"),
        VALID_TABLE.replace("\n", "\r"),
        VALID_TABLE.replace(",", ";").replace(".", ","),
        VALID_TABLE.replace("10.5", '"10,5"').replace("5.25", '"5,25"'),
        VALID_TABLE.replace(",", " , "),
        "Study 4, exported\n\n" + VALID_TABLE.replace("\n", "\n,,,\n\n"),
        VALID_TABLE.replace("007", "7"),
        VALID_TABLE.replace("007", "C:\\stimuli\\007.PNG").replace("café", "CAFE\u0301.jpg"),
        VALID_TABLE.replace("café", "image,subject,x,y\ncafé"),
        "Y|Duration|X|Image\n20|9|10.5|007\n5.25|9|30|007\n2|9|1|café",
    ],
    ids=range(14),
)
def test_table_encodings_and_dialects_are_parsed(tmp_path, table):
    assert get_points_by_image(open_study(tmp_path, table)) == EXPECTED


def test_column_options_select_custom_headers(tmp_path):
    table = VALID_TABLE.replace("image,subject,x,y", "Stimulus,Who,Gaze X,Gaze Y")
    with pytest.raises(SaliencyError, match="no header row with the columns image, x, y"):
        open_study(tmp_path, table)
    dataset = open_dataset(
        tmp_path,
        image_column="stimulus",
        subject_column="who",
        x_column="gaze x",
        y_column="gaze y",
    )
    assert get_points_by_image(dataset) == EXPECTED
    assert dataset[0].fixations.subjects.tolist() == ["a", "b"]


def test_ambiguous_number_requires_decimal_option(tmp_path):
    with pytest.raises(SaliencyError, match=r"line 2: '1,024' may be.*decimal"):
        open_study(tmp_path, "image;x;y\n007;1,024;9\n")
    for decimal, x in ((",", 1.024), (".", 1024)):
        assert open_dataset(tmp_path, decimal=decimal)[0].recorded_fixations.xy.tolist() == [[x, 9]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("image,x,y\nnine,1,1", r"No usable rows: 1 rows .* match no image \('nine'\)"),
        (VALID_TABLE + "007,a,left,1", "line 5: x is 'left'"),
        (VALID_TABLE + "007,a,1,5,2,5", "line 5: 6 cells"),
        ("image,x,x,y\n007,1,2,3", "Two columns"),
        ("image,x,y\n", "No row has coordinates"),
        ("", "The file is empty."),
    ],
)
def test_invalid_table_reports_cause(tmp_path, table, message):
    with pytest.raises(SaliencyError, match=message):
        open_study(tmp_path, table)


def test_rows_without_coordinates_are_counted(tmp_path):
    dataset = open_study(tmp_path, VALID_TABLE + "007,a,,\n007,a,NaN,3\n", sigma=3)
    assert get_points_by_image(dataset) == EXPECTED
    assert dataset.notes == ("2 rows of fixations.csv have no coordinates and were dropped",)


@given(
    position=st.integers(0, len(VALID_TABLE)),
    inserted=st.binary(max_size=6),
    deleted_count=st.integers(0, 6),
)
def test_corrupt_table_parses_or_raises_saliency_error(
    tmp_path_factory, position, inserted, deleted_count
):
    table = (
        VALID_TABLE.encode()[:position]
        + inserted
        + VALID_TABLE.encode()[position + deleted_count :]
    )
    try:
        points = get_points_by_image(open_study(tmp_path_factory.mktemp("fuzz"), table))
    except SaliencyError as error:
        assert "fixations.csv" in str(error)
    else:
        assert points.keys() <= EXPECTED.keys()


def test_image_list_sets_frames_and_splits(tmp_path):
    (tmp_path / "images.csv").write_text(
        "image,split,width,height\n007,Validation,128,96\ncafé,train,,\n"
    )
    dataset = open_study(tmp_path, VALID_TABLE, sigma=5)
    assert [sample.frame for sample in dataset] == [(128, 96), (64, 48)]
    (sample,) = dataset.held_out()
    counts = np.zeros((96, 128))
    counts[[20, 5], [10, 30]] = 1
    expected = gaussian_filter(counts, 5, mode="constant", truncate=8)
    np.testing.assert_allclose(
        sample.density() / sample.density().sum(), expected / expected.sum(), atol=1e-8
    )


def test_smi_events_are_read_as_fixation_table(tmp_path):
    text = (
        "[BeGaze]\nSubject:\tP1\n\nTable Header for Fixations:\n"
        "Event Type,Trial,Number,Start,End,Duration,Location X,Location Y,Image\n\n"
        "Table Header for Saccades:\nEvent Type,Trial,Number,Start,End,Duration,A,B,C,D,E\n\n"
        "Fixation L,1,1,0,200,200,50.5,60,p0.png\nSaccade L,1,1,200,230,30,1,2,3,4,5\n"
        "Fixation L,1,2,230,500,270,70.5,40,p0.png\n"
    )
    dataset = open_dataset(
        write_study(tmp_path, text), x_column="Location X", y_column="Location Y"
    )
    assert dataset[0].fixations.xy.tolist() == [[50.5, 60], [70.5, 40]]


def test_renamed_fixation_table_is_read_or_reported(tmp_path):
    study = write_study(tmp_path, format_table().replace(",", "\t"))
    renamed = (study / "fixations.csv").rename(study / "Fixations.TSV")
    assert_has_expected_fixations(open_dataset(study))
    renamed.rename(study / "all fixations.csv")
    assert "Save it as fixations.csv" in get_validation_error(study)


def test_unknown_split_is_rejected(tmp_path):
    write_image_list(study := write_study(tmp_path), "split", "holdout")
    assert "Unknown split 'holdout'" in get_validation_error(study)


def test_maps_matching_no_image_are_rejected(tmp_path):
    write_maps(study := write_study(tmp_path), make_density, "_fixMap.png")
    assert "No image matches p0_fixMap.png" in get_validation_error(study)


def test_other_columns_of_image_list_become_attributes(tmp_path):
    (tmp_path / "images.csv").write_text("image,Category\n007,poster\ncafé,\n", "utf-8")
    attributes = [sample.attributes for sample in open_study(tmp_path, VALID_TABLE)]
    assert attributes == [{"Category": "poster"}, {"Category": ""}]


@pytest.mark.parametrize(
    ("filters", "missing"), [({"first": 1}, "subject column"), ({"to_ms": 9}, "start times")]
)
def test_filter_checks_every_image(tmp_path, filters, missing):
    table = "image,subject,x,y,start_ms\n007,a,1,2,0\ncafé,,1,2,\n"
    with pytest.raises(SaliencyError, match=f"no {missing}.* for 1 of 2 images"):
        open_study(tmp_path, table, **filters)

"""File containers, time columns and error causes of gaze tables."""

import gzip

import pytest

from saliency_core import SaliencyError
from tests.support.gaze_files import get_timeline, make_workbook, read_content

GAZE_SHEET = [["image", "x", "y"], ["cat", 1.024, 7]]


def test_workbook_sheet_with_gaze_is_read(tmp_path):
    workbook = make_workbook({"Notes": [["Recorded in room 4"]], "Data": GAZE_SHEET})
    assert read_content(tmp_path / "a.xlsx", workbook).columns["xy"].tolist() == [[1.024, 7]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (make_workbook({"P1": GAZE_SHEET, "P2": GAZE_SHEET}), {}, "sheets P1, P2 each contain"),
        (gzip.compress(b"image,x,y\ncat,1,2\n")[:-9], {}, "Corrupt gzip"),
        ("pic,gx,gy\ncat,1,2", {}, "Its columns seem to be pic, gx, gy"),
        ("image,x,y\ncat,1,2", {"time_column": "t"}, "`time_column` 't' is not a column"),
        ("id,fixation x [px],fixation y [px]\n1,2,3", {}, "scene camera"),
        ("image,x,y\ncat,1,2", {"onset_message": "go"}, "takes no `onset_message`"),
        ("image,x,y,e\ncat,1,2,3", {"end_column": "e"}, "need `time_column`"),
    ],
    ids=range(7),
)
def test_error_names_cause(tmp_path, content, options, message):
    with pytest.raises(SaliencyError, match=message):
        read_content(tmp_path / "a.csv", content, **options)


@pytest.mark.parametrize("units", ["[px],[px],[s],[s]", "-,-,seconds,seconds"])
def test_units_row_and_end_column_are_read(tmp_path, units):
    text = f"image,x,y,from,to\n,{units}\ncat,1,2,0.5,0.75\n"
    rows = read_content(tmp_path / "a.csv", text, time_column="from", end_column="to")
    assert (get_timeline(rows), rows.columns["duration_ms"].tolist()) == ([("cat", 500)], [250])


def test_onset_and_offset_columns_bound_trial(tmp_path):
    text = "image,x,y,t,on,off\n" + "".join(f"cat,{t},2,{t},400,900\n" for t in (100, 500, 950))
    options = {"time_column": "t", "onset_column": "on", "offset_column": "off"}
    assert get_timeline(read_content(tmp_path / "a.csv", text, **options)) == [("cat", 100)]


@pytest.mark.parametrize(
    ("times", "unit"),
    [([0, 0.25, 0.6], "s"), ([0, 250_000, 600_000], "us"), (range(0, 800_000, 800), "us")],
)
def test_implausible_time_unit_is_rejected(tmp_path, times, unit):
    text = "image,x,y,t\n" + "".join(f"cat,{x + 1},2,{time}\n" for x, time in enumerate(times))
    with pytest.raises(SaliencyError, match=f'implausible as ms.*time_unit="{unit}"'):
        read_content(tmp_path / "a.csv", text, time_column="t")
    rows = read_content(tmp_path / "a.csv", text, time_column="t", time_unit=unit)
    assert 600 <= rows.columns["start_ms"][-1] < 800


def test_pupil_cloud_times_count_from_section_start(tmp_path):
    (tmp_path / "sections.csv").write_text(
        "section id,section start time [ns],section end time [ns]\ns,5000000000,6000000000\n"
    )
    text = (
        "section id,start timestamp [ns],fixation x [normalized],fixation y [normalized]\n"
        "s,5300000000,0.5,0.5\ns,6300000000,0.2,0.5\n"
    )
    assert get_timeline(read_content(tmp_path / "cat.csv", text)) == [("cat", 300)]


def test_imotions_samples_merge_into_fixations(tmp_path):
    header = (
        "Name,Age,StimulusName,FixationSeq,FixationX,FixationY,FixationStart,FixationDuration\n"
    )
    text = header + "p,31,cat,1,5,6,40,200\n" * 2 + "p,31,cat,,,,,\np,31,cat,2,9,6,300,150\n"
    assert get_timeline(read_content(tmp_path / "a.txt", text)) == [("cat", 40), ("cat", 300)]

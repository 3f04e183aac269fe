"""`saliency gaze`, and the filters that it shares with `evaluate`."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from saliency_core.data.simulated import write_simulated_export
from tests.support.helpers import read_directory_contents
from tests.support.recorded_study import FIXATION_TABLE, write_recorded_study


@pytest.fixture
def recorded_study(tmp_path):
    return write_recorded_study(tmp_path)


def test_gaze_is_drawn_in_stored_image_coordinates(saliency, recorded_study):
    assert saliency("gaze", recorded_study, "-o", "out").returncode == 0
    paths = [f"a.scanpaths/{subject}.jpg" for subject in ("_bob", "ann", "cy", "di")]
    images = ["a.heatmap.jpg", "a.points.jpg", *paths]
    assert set(read_directory_contents(Path("out"))) == {*images, "gaze.json"}
    original = np.asarray(Image.open(recorded_study / "images/a.png"), int)
    for name in ("a.heatmap.jpg", "a.points.jpg", "a.scanpaths/di.jpg"):
        changed = np.abs(np.asarray(Image.open(f"out/{name}")) - original).max(axis=2) > 40
        assert changed[385:400, 187:202].any()
        assert not changed[:, 520:].any()


def test_regions_get_observed_and_predicted_shares(saliency, recorded_study):
    run = saliency("gaze", recorded_study, "-o", "out", "--regions", "boxes.csv", "-m", "itti")
    (row,) = csv.DictReader(Path("out/regions.csv").read_text().splitlines())
    expected = {"observed": 4 / 7, "time_share": 2 / 3, "viewer_share": 0.75, "first_look_ms": 150}
    assert {key: float(row[key]) for key in expected} == pytest.approx(expected, abs=1e-5)
    assert float(row["predicted"]) > 3 * float(row["area"])
    assert "57.1%" in run.stdout
    assert Image.open("out/a.observed-predicted.jpg").size == (1612, 600)


def test_region_shares_have_intervals_over_viewers(saliency, recorded_study):
    command = "gaze", recorded_study, "--regions", "boxes.csv", "--outputs", "points"
    saliency(*command, "-o", "all")
    (row,) = csv.DictReader(Path("all/regions.csv").read_text().splitlines())
    # The four viewers have 2 of 3, 1 of 2, 1 of 1 and 0 of 1 fixations in the region.
    standard_error = np.sqrt(4 / 3 * (4 + 1 + 9 + 16) / 49) / 7
    assert float(row["observed_low"]) == pytest.approx(4 / 7 - 3.18245 * standard_error, abs=1e-4)
    wilson = float(row["viewer_share_low"]), float(row["viewer_share_high"])
    assert wilson == pytest.approx((0.3006, 0.9544), abs=1e-4)
    saliency(*command, "-o", "one", "--viewers", "ann")
    (row,) = csv.DictReader(Path("one/regions.csv").read_text().splitlines())
    assert row["observed_low"] == row["viewer_share_high"] == ""


def test_compare_gives_paired_difference_between_conditions(saliency, recorded_study):
    shutil.copy(recorded_study / "images/a.png", recorded_study / "images/b.png")
    (recorded_study / "images.csv").write_text(
        "image,width,height,design\na,400,300,old\nb,400,300,new\n"
    )
    inside_counts = {"free": [5, 7, 6, 9], "search": [2, 3, 4, 4]}
    rows = (
        f"{image},v{subject},{task},{(200 if index < count else 90) + index},{100 + subject}\n"
        for image in "ab"
        for task, counts in inside_counts.items()
        for subject, count in enumerate(counts)
        for index in range(10)
    )
    (recorded_study / "fixations.csv").write_text("image,subject,task,x,y\n" + "".join(rows))
    command = "gaze", recorded_study, "-o", "out", "--outputs", "points", "--regions", "boxes.csv"
    run = saliency(*command, "--compare", "task=free,search")
    assert "+35.0%" in run.stdout, run.stderr
    rows = list(csv.DictReader(Path("out/differences.csv").read_text().splitlines()))
    assert [row["image"] for row in rows] == ["a", "b", ""]
    test = stats.ttest_rel(*np.divide(list(inside_counts.values()), 10))
    columns = "difference_low", "difference_high", "p_value", "p_holm"
    expected = *test.confidence_interval(), test.pvalue, 3 * test.pvalue
    assert [float(rows[2][column]) for column in columns] == pytest.approx(expected, rel=1e-4)

    assert saliency(*command, "--compare", "design=old,new").returncode == 0
    (row,) = csv.DictReader(Path("out/differences.csv").read_text().splitlines())
    assert (row["image"], float(row["difference"])) == ("", 0)
    for value, cause in (
        ("task=free", "two values"),
        ("task=free,recall", "recall"),
        ("mood=a,b", "mood"),
    ):
        run = saliency(*command, "--compare", value)
        assert run.returncode == 1 and cause in run.stderr
    assert "needs --regions" in saliency(*command[:4], "--compare", "task=free,search").stderr


def test_filters_change_result_and_are_recorded(saliency, recorded_study):
    filters = ["--where", "task=free", "--skip-first", "1"]
    command = "evaluate", recorded_study, "-m", "centre", "--metrics", "nss,cc", "--json"
    filtered = json.loads(saliency(*command, *filters).stdout)
    assert saliency("gaze", recorded_study, "-o", "out", *filters).returncode == 0
    assert "choose another directory" in saliency("gaze", recorded_study, "-o", "out").stderr
    for record in (filtered, json.loads(Path("out/gaze.json").read_text())):
        assert record["study_options"] == {"where": ["task=free"], "skip_first": 1}
    assert json.loads(saliency(*command).stdout)["mean"] != filtered["mean"]
    lines = FIXATION_TABLE.splitlines(keepends=True)
    (recorded_study / "fixations.csv").write_text("".join([lines[0], *lines[2:4]]))
    assert json.loads(saliency(*command).stdout)["mean"] == filtered["mean"]


def test_study_without_fixations_has_only_heatmaps(saliency, recorded_study):
    (recorded_study / "fixations.csv").unlink()
    (recorded_study / "maps").mkdir()
    np.save(recorded_study / "maps/a.npy", np.outer(np.hanning(30), np.hanning(40)))
    assert (
        "lacks fixations"
        in saliency("gaze", recorded_study, "-o", "o", "--outputs", "points").stderr
    )
    saliency("gaze", recorded_study, "-o", "out")
    assert set(read_directory_contents(Path("out"))) == {"a.heatmap.jpg", "gaze.json"}


def test_commands_in_researchers_doc_run(saliency, tmp_path):
    page = (Path(__file__).parents[3] / "docs/researchers.md").read_text(encoding="utf-8")
    write_simulated_export(tmp_path / "raw", image_count=3)
    lines = page.replace("\\\n", "").splitlines()
    commands = [line.split()[1:] for line in lines if line.startswith("saliency ")]
    runs = [saliency(*command) for command in commands]
    assert [run.returncode for run in runs] == [0] * len(runs)
    assert Path("results/tables/study.tex").exists()


@pytest.mark.parametrize("keep_manifest", [True, False])
def test_studies_with_one_directory_name_never_mix(saliency, recorded_study, keep_manifest):
    other = shutil.copytree(recorded_study, Path("other/study"))
    (other / "fixations.csv").write_text(FIXATION_TABLE.replace("ann", "eve"))
    assert saliency("gaze", recorded_study, "-o", "out").returncode == 0
    if not keep_manifest:
        for manifest in list(Path("out").rglob(".saliency-files.jsonl")):
            manifest.unlink()
    before = read_directory_contents(Path("out"))
    run = saliency("gaze", other, "-o", "out")
    assert (run.returncode, "--overwrite" in run.stderr) == (1, True)
    assert read_directory_contents(Path("out")) == before
    assert saliency("gaze", other, "-o", "out", "--overwrite").returncode == 0
    assert saliency("gaze", other, "-o", "fresh").returncode == 0
    assert read_directory_contents(Path("out")) == read_directory_contents(Path("fresh"))


def test_drawings_of_a_changed_study_are_deleted(saliency, recorded_study):
    assert saliency("gaze", recorded_study, "-o", "out", "--regions", "boxes.csv").returncode == 0
    Path("out/notes.jpg").write_text("mine")
    (recorded_study / "fixations.csv").write_text(FIXATION_TABLE.replace("ann", "eve"))
    assert saliency("gaze", recorded_study, "-o", "out", "--outputs", "points").returncode == 0
    assert list(read_directory_contents(Path("out"))) == ["a.points.jpg", "gaze.json", "notes.jpg"]

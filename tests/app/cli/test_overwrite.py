"""Without --overwrite, a command replaces only its own unchanged result for the same input."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from saliency_core.base.manifest import MANIFEST_NAME, OutputManifest
from saliency_core.data import open_dataset
from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation import Result
from tests.support.helpers import read_directory_contents
from tests.support.media import save_disc, write_video
from tests.support.paths import ROOT

# Each command, and one of its results. The inputs are those of the fixture `inputs`.
COMMANDS = [
    ("predict v1/images -m centre -o out --outputs density,summary", "out/000.summary.csv"),
    ("predict v1/images -m centre -o maps --table out/all.csv", "out/all.csv"),
    ("predict v1/clip.mov -m centre -o out", "out/clip.overlay.mp4"),
    ("compare v1/images/000.png v1/images/001.png -m centre -o out/ab.html", "out/ab.html"),
    ("import v1/study/fixations.csv --stimuli v1/images -o out", "out/fixations.csv"),
    ("gaze v1/study -o out", "out/000.scanpaths/0.jpg"),
    ("evaluate v1/study -m centre -o out", "out/scores/study/centre.csv"),
    ("evaluate v1/study -m centre -o out --name mine", "out/scores/study/mine.json"),
    ("evaluate v1/mit -m centre -o out --name mine", "out/submissions/mine.zip"),
]
for_each_command = pytest.mark.parametrize(("command", "result"), COMMANDS)


@pytest.fixture
def inputs(tmp_path):
    """v1/ and v2/ hold files with the same names and different content."""
    for version, size in (("v1", (96, 64)), ("v2", (80, 72))):
        study = write_simulated_study(tmp_path / version / "study", 3, size)
        shutil.copytree(study / "images", tmp_path / version / "images")
        shutil.copytree(study / "images", tmp_path / version / "mit/BenchmarkIMAGES")
        write_video(tmp_path / version / "clip.mov", [0], size, audio_codec=None)


def assert_rejected(saliency, *arguments):
    before = read_directory_contents(Path())
    run = saliency(*arguments)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1), run.stderr
    assert "--overwrite" in run.stderr
    assert read_directory_contents(Path()) == before
    return run


def assert_succeeds(saliency, *arguments):
    run = saliency(*arguments)
    assert run.returncode == 0, run.stderr


@for_each_command
def test_result_of_another_input_needs_overwrite(saliency, inputs, command, result):
    assert_succeeds(saliency, *command.split())
    first = read_directory_contents(Path("out"))
    other_command = command.replace("v1", "v2").split()
    assert_rejected(saliency, *other_command)
    assert_succeeds(saliency, *other_command, "--overwrite")
    second = read_directory_contents(Path("out"))
    assert second.keys() == first.keys()
    assert Path(result).read_bytes() != first[result.removeprefix("out/")]


@for_each_command
def test_result_of_the_same_input_path_is_replaced(saliency, inputs, command, result):
    assert_succeeds(saliency, *command.split())
    first = Path(result).read_bytes()
    if command.startswith("import"):  # A changed stimulus needs --overwrite.
        with Path("v1/study/fixations.csv").open("a") as table:
            table.write("000,new,40,30\n")
    else:
        shutil.copytree("v2", "v1", dirs_exist_ok=True)
    assert_succeeds(saliency, *command.split())
    assert Path(result).read_bytes() != first


@for_each_command
def test_edited_result_is_rejected_before_predicting(saliency, inputs, predicted, command, result):
    assert_succeeds(saliency, *command.split())
    first = read_directory_contents(Path("out"))
    Path(result).write_bytes(Path(result).read_bytes() + b"\n")
    predicted.clear()
    assert Path(result).name in assert_rejected(saliency, *command.split()).stderr
    assert predicted == []
    assert_succeeds(saliency, *command.split(), "--overwrite")
    assert read_directory_contents(Path("out")) == first


@for_each_command
def test_user_file_at_output_path_is_rejected(saliency, inputs, command, result):
    Path(result).parent.mkdir(parents=True)
    Path(result).write_text("mine")
    assert Path(result).name in assert_rejected(saliency, *command.split()).stderr


@for_each_command
@pytest.mark.parametrize("keep_manifest", [True, False])
def test_crlf_checkout_is_no_conflict(saliency, inputs, command, result, keep_manifest):
    assert_succeeds(saliency, *command.split())
    first = read_directory_contents(Path("out"))
    for path in list(Path("out").rglob("*")):
        if path.name == MANIFEST_NAME and not keep_manifest:
            path.unlink()
        elif path.suffix in (".csv", ".json", ".jsonl", ".html"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert_succeeds(saliency, *command.split())
    assert read_directory_contents(Path("out")).keys() == first.keys()
    assert OutputManifest().is_result(Path(result))


def test_copied_maps_are_never_scored_in_place_of_new_ones(saliency, study):
    options = study / "images", "--outputs", "density", "-o"
    assert_succeeds(saliency, "predict", "-m", "centre", *options, "first")
    shutil.copytree("first", "maps", ignore=shutil.ignore_patterns(MANIFEST_NAME))
    evaluate = "evaluate", study, "--metrics", "nss"
    assert_succeeds(saliency, *evaluate, "--predictions", "maps")
    assert_rejected(saliency, "predict", "-m", "itti", *options, "maps")
    assert_succeeds(saliency, "predict", "-m", "itti", *options, "maps", "--overwrite")
    assert_succeeds(saliency, *evaluate, "--predictions", "maps", "-m", "itti")
    stored, direct = (Result.load(Path(f"results/scores/study/{n}.csv")) for n in ("maps", "itti"))
    assert stored.mean == pytest.approx(direct.mean, rel=1e-2)


def test_table_of_a_directory_is_replaced_after_an_image_is_added(saliency, tmp_path):
    command = "predict", "in", "-m", "centre", "-o", "out", "--table", "all.csv"
    for name in ("a.png", "b.png"):
        save_disc(tmp_path / "in" / name)
        assert_succeeds(saliency, *command)
    assert len(Path("all.csv").read_text().splitlines()) == 3


def test_table_command_replaces_edited_file_only_with_overwrite(saliency, inputs):
    assert_succeeds(saliency, "evaluate", "v1/study", "-m", "centre")
    assert_succeeds(saliency, "table", "results", "--no-figure")
    Path("results/tables/study.md").write_text("mine")
    assert_rejected(saliency, "table", "results")
    assert_succeeds(saliency, "table", "results", "--overwrite")
    assert "centre" in Path("results/tables/study.md").read_text("utf-8")


@pytest.mark.parametrize("command", ["export fast -o out", "adapt study -o out"])
def test_model_directory_is_replaced_only_with_overwrite(saliency, study, command):
    shutil.copytree(ROOT / "tests/stored/run/model", "out")
    assert_rejected(saliency, *command.split())
    assert_succeeds(saliency, *command.split(), "--overwrite")
    assert_succeeds(saliency, *command.split())
    assert_succeeds(saliency, "predict", study / "images/000.png", "-m", "out", "-o", "maps")


def test_two_sources_with_one_name_need_names(saliency, inputs):
    for version in ("v1", "v2"):
        assert_succeeds(saliency, "predict", "v1/images", "-m", "itti", "-o", f"{version}/maps")
    run = saliency("evaluate", "v1/study", "--predictions", "v1/maps", "--predictions", "v2/maps")
    assert (run.returncode, "--name" in run.stderr) == (1, True)


@pytest.mark.parametrize("first_output", ["p", "p/out"])
@pytest.mark.parametrize("pattern", ["p", "p/*"])
def test_earlier_results_are_skipped_after_output_changes(
    saliency, tmp_path, pattern, first_output
):
    save_disc(tmp_path / "p/a.jpg")
    for output in (first_output, "second"):
        paths = [path for path in sorted(tmp_path.glob(pattern)) if path.name != MANIFEST_NAME]
        assert_succeeds(saliency, "predict", *paths, "-m", "centre", "-o", output)
    assert list(read_directory_contents(tmp_path / "second")) == ["a.overlay.jpg", "a.png"]


@pytest.mark.parametrize("output", ["p", "p/out"])
@pytest.mark.parametrize("pattern", ["p", "p/*"])
def test_results_are_excluded_from_inputs(saliency, tmp_path, pattern, output):
    save_disc(tmp_path / "p/a.jpg")
    save_disc(tmp_path / "p/mine.overlay.jpg")
    for _ in range(2):
        inputs = [path for path in sorted(tmp_path.glob(pattern)) if path.name != MANIFEST_NAME]
        assert saliency("predict", *inputs, "-o", output, "--outputs", "map,crop").returncode == 0
        assert sorted(Path(name).name for name in read_directory_contents(tmp_path)) == [
            *("a.crop.jpg", "a.jpg", "a.png"),
            *("mine.overlay.crop.jpg", "mine.overlay.jpg", "mine.overlay.png"),
        ]
    crop = tmp_path / output / "a.crop.jpg"
    assert saliency("predict", "p/a.jpg", crop, "-o", "other").returncode == 0
    assert "a.crop.png" in read_directory_contents(tmp_path / "other")


def test_inputs_are_never_replaced(saliency, tmp_path):
    saliency("predict", save_disc(tmp_path / "a.jpg"), "-o", ".")
    before = read_directory_contents(tmp_path)
    assert "became a_png.png" in saliency("predict", "a.png", "-o", ".", "--overwrite").stderr
    assert saliency("compare", "a.jpg", "a.png", "-o", "a.png", "--overwrite").returncode == 1
    assert before.items() < read_directory_contents(tmp_path).items()


def test_predictions_are_excluded_from_ground_truth(saliency, study):
    (study / "maps").mkdir()
    Image.linear_gradient("L").save(study / "maps/000.bmp")
    Image.linear_gradient("L").save(study / "maps/001.jpg")
    before = [sample.density().tobytes() for sample in open_dataset(study)]
    assert saliency("predict", study / "images", "-o", study / "maps").returncode == 0
    after = open_dataset(study)
    assert [sample.density().tobytes() for sample in after] == before
    assert after.notes == ("24 files in maps/ are predictions and were skipped",)


def test_scores_of_another_model_without_a_manifest_need_overwrite(saliency, study, tmp_path):
    shutil.copytree(ROOT / "tests/stored/scores", tmp_path / "results/scores")
    command = "evaluate", study, "-m", "centre", "--name", "run"
    assert_rejected(saliency, *command)
    assert_succeeds(saliency, *command, "--overwrite")
    assert Result.load(tmp_path / "results/scores/study/run.csv").provenance.model == "centre"

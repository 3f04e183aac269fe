"""Every given option either has an effect or is rejected."""

from pathlib import Path

import pytest

from tests.support.helpers import read_directory_contents
from tests.support.media import save_disc, write_video


@pytest.fixture
def input_files(study, tmp_path):
    save_disc(tmp_path / "a.png")
    save_disc(tmp_path / "mit/BenchmarkIMAGES/i1.jpg")
    save_disc(tmp_path / "bare/images/a.png")
    write_video(tmp_path / "clip.mp4", [0], audio_codec=None)
    (tmp_path / "r.csv").write_text("name,x,y,width,height\nleft,0,0,160,240\n")
    (tmp_path / "r.json").write_text('[{"name": "a", "x": 0, "y": 0, "width": 9, "height": 9}]')


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict clip.mp4 -o out --regions r.csv --crop 1 --keep left", "images have --keep"),
        ("predict clip.mp4 -o out --outputs report --among designs", "Only images have --among"),
        ("predict clip.mp4 -o out --table t.csv", "Only images have --table"),
        ("predict clip.mp4 -o out --outputs overlay,gaze-plot", "Only images have gaze-plot"),
        ("predict a.png -o out --seed 3", "--seed applies only to the outputs scanpaths"),
        ("predict a.png -o out --outputs ,", "--outputs"),
        ("predict a.png -o out --outputs spotlight --colour-map turbo", "--colour-map"),
        ("predict a.png -o out --outputs map,contours --opacity 0.5", "--opacity"),
        ("predict a.png -o out --decimal ,", "--decimal"),
        ("predict a.png -o out --table out/a.png", "another output"),
        ("compare a.png a.png -o ab.html --regions r.json --decimal ,", "--decimal"),
        ("evaluate study --predictions study/images --centre-bias 0", "--centre-bias"),
        ("evaluate study -m human --centre-bias 0", "--centre-bias"),
        ("evaluate study -m fast --log-density", "--log-density"),
        ("evaluate mit -m fast --metrics nss", "--metrics"),
        ("evaluate mit -m fast --convention tuebingen", "--convention"),
        ("evaluate mit -m fast --sigma 9", "no fixations"),
        ("evaluate mit -m fast --x-column across", "takes no --x-column"),
        ("evaluate study -m fast --sigma 0", "sigma"),
        ("adapt bare --sigma 9", "no fixations"),
        ("adapt bare --x-column across", "takes no --x-column"),
        ("adapt bare --decimal ,", "takes no --decimal"),
        ("train fine-tune --dataset study --data .", "--data "),
        ("ablate --dataset study --data .", "--data "),
        ("dashboard --data absent", "absent: No such directory"),
    ],
)
def test_ineffective_option_is_rejected(
    saliency, input_files, tmp_path, predicted, command, message
):
    before = read_directory_contents(tmp_path)
    run = saliency(*command.split())
    assert (run.returncode, run.stderr.count("\n"), predicted) == (1, 1, [])
    assert message in run.stderr
    assert read_directory_contents(tmp_path) == before


def test_video_in_mixed_batch_gets_requested_views(saliency, input_files):
    options = "--outputs", "map,overlay,summary", "--crop", "1:1"
    run = saliency("predict", "a.png", "clip.mp4", "-o", "out", *options)
    assert run.returncode == 0
    assert "clip.mp4: A video has no summary" in run.stderr
    assert list(read_directory_contents(Path("out"))) == [
        *("a.crop.jpg", "a.overlay.jpg", "a.png", "a.summary.csv"),
        *("clip.crop.mp4", "clip.map.mp4", "clip.overlay.mp4"),
    ]


def test_screen_height_applies_to_video(saliency, input_files):
    assert saliency("predict", "clip.mp4", "-o", "whole").returncode == 0
    assert saliency("predict", "clip.mp4", "-o", "split", "--screen-height", 120).returncode == 0
    assert saliency("predict", "clip.mp4", "-o", "again").returncode == 0
    complete, split, again = (
        Path(name, "clip.overlay.mp4").read_bytes() for name in ("whole", "split", "again")
    )
    assert again == complete != split


@pytest.mark.parametrize(
    "command",
    [
        ["evaluate", "study", "--model", "fast"],
        ["adapt", "study"],
        ["export", "fast"],
        ["train", "fine-tune", "--dataset", "study"],
        ["ablate", "--dataset", "study"],
    ],
    ids=lambda command: command[0],
)
def test_unwritable_directory_is_rejected_before_computation(saliency, study, command):
    run = saliency(*command, "-o", "study/dataset.json/out")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert "Cannot write to this directory" in run.stderr

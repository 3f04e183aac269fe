"""`saliency predict`."""

import csv
import io
import os
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from saliency_app.outputs.image_outputs import OUTPUTS
from saliency_core import gaze, regions, render
from saliency_core.base.files import csv_text
from saliency_core.base.images import encode_image
from saliency_core.data.simulated import write_simulated_study
from saliency_core.regions import read_regions
from tests.support.faults import count_journal_entries, kill_command_when, mock_disk
from tests.support.helpers import read_directory_contents, run_python
from tests.support.image_variants import assert_is_map_of, save_image_variants
from tests.support.media import make_disc_image, save_disc, write_video


def list_file_names(directory):
    return sorted(read_directory_contents(directory))


def test_map_is_exif_oriented_and_proportional_to_density(saliency, tmp_path, fast):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = save_disc(tmp_path / "my photo.v2.JPG", exif=exif)
    assert saliency("predict", photo, "-o", "out").returncode == 0
    assert list_file_names(tmp_path / "out") == ["my photo.v2.overlay.jpg", "my photo.v2.png"]
    grey, density = np.asarray(Image.open("out/my photo.v2.png")), fast.predict(photo).density
    assert grey.shape == (320, 240)
    assert np.abs(grey - 255 * density / density.max()).max() < 0.51


def test_image_variants_match_map_of_rgb_copy(saliency, tmp_path, fast):
    images = save_image_variants(tmp_path / "in")
    assert saliency("predict", "in", "-o", "out").returncode == 0
    for path, clean in images.items():
        assert_is_map_of(f"out/{path.stem}.png", clean, fast)


def test_every_output_is_written(saliency, tmp_path):
    (tmp_path / "regions.csv").write_text("name,x,y,width,height\n=cmd(),40,30,80,80\n")
    run = saliency(
        "predict",
        save_disc(tmp_path / "-a.png"),
        "-o",
        "out",
        "--outputs",
        ",".join(OUTPUTS),
        "--regions",
        "regions.csv",
        "--crop",
        "1:2",
        "--table",
        "all.csv",
    )
    assert run.returncode == 0
    assert list_file_names(tmp_path / "out") == sorted(
        f"-a{output.suffix}" for output in OUTPUTS.values()
    )
    np.testing.assert_allclose(np.exp(np.load("out/-a.log.npy")), np.load("out/-a.npy"), rtol=1e-5)
    assert Image.open("out/-a.crop.jpg").size == (120, 240)
    (region,), (summary,) = (
        csv.DictReader((tmp_path / n).read_text().splitlines())
        for n in ("out/-a.regions.csv", "all.csv")
    )
    assert (region["name"], summary["file"]) == ("'=cmd()", "'-a.png")
    assert float(region["attention"]) == pytest.approx(
        np.load("out/-a.npy")[30:110, 40:120].sum(), abs=1e-4
    )


def test_inputs_with_same_stem_get_unique_outputs(saliency, tmp_path):
    for name in ("in/a.jpg", "in/A.png", "in/a_jpg.bmp", "in/sub/a.png", "in/.hidden/b.png"):
        save_disc(tmp_path / name)
    other = save_disc(tmp_path / "other/a.jpg", (240, 160))
    for _ in range(2):  # Results inside the input directory must not become inputs.
        assert saliency("predict", "in", other, "-o", "in/out", "--outputs", "map").returncode == 0
        assert list_file_names(tmp_path / "in/out") == [
            "A.png",
            "a_jpg.png",
            "a_jpg_2.png",
            "a_jpg_3.png",
            "sub/a.png",
        ]
    assert np.asarray(Image.open("in/out/a_jpg_3.png"))[160, 240] > 200


def test_invalid_file_is_reported_and_batch_continues(saliency, tmp_path):
    save_disc(tmp_path / "in/good.png")
    (tmp_path / "in/bad.jpg").write_text("hello")
    run = saliency("predict", "in", "absent.png", "-o", "out")
    bad, absent, total = run.stderr.splitlines()
    assert run.returncode == 1
    assert "bad.jpg: Not a JPEG" in bad
    assert "absent.png: No such file" in absent
    assert "1 of 3" in total
    assert list_file_names(tmp_path / "out") == ["good.overlay.jpg", "good.png"]


def test_unwritable_directory_is_rejected(saliency, tmp_path):
    run = saliency("predict", save_disc(tmp_path / "a.png"), "-o", "a.png/out")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "Cannot write to this directory" in run.stderr


def test_batch_supports_regions_and_document_pages(saliency, tmp_path):
    save_disc(tmp_path / "in/a.png")
    save_disc(tmp_path / "in/b.png", (240, 160))
    save_disc(tmp_path / "in/sub/deck.pdf", append_images=[make_disc_image((9, 9))], save_all=True)
    rows = "picture,name,x,y,width,height\na.png,disc,40,30,80,80\nB,Disc ,200,120,80,80\n"
    (tmp_path / "r.csv").write_text(rows)
    options = "--regions", "r.csv", "--table", "all.csv", "--outputs", "map,region-file"
    run = saliency("predict", "in", "-o", "out", *options)
    assert (run.returncode, run.stderr.count("has no regions")) == (0, 2)
    assert list_file_names(tmp_path / "out/sub") == ["deck-page-1.png", "deck-page-2.png"]
    assert [region.x for region in read_regions(tmp_path / "out/b.regions.json")] == [200]
    a, b, _, page = csv.DictReader((tmp_path / "all.csv").read_text().splitlines())
    assert (page["file"], page["region_disc_attention"]) == ("deck.pdf, page 2", "")
    for row in (a, b):
        for ordered_keys in (("low", "attention", "high"), ("seen_1s", "seen_3s", "seen_5s")):
            first, second, third = (float(row[f"region_disc_{key}"]) for key in ordered_keys)
            assert 0.3 < first <= second <= third <= 1


def test_every_crop_contains_kept_region(saliency, tmp_path):
    image = make_disc_image((40, 120))
    image.paste("lime", (290, 110, 310, 130))
    image.save(tmp_path / "a.png")
    (tmp_path / "r.csv").write_text("name,x,y,width,height\nlogo,290,110,20,20\n")
    command = "predict", "a.png", "-o", "out", "--crop", "1:1,9:16", "--regions", "r.csv", "--keep"
    assert saliency(*command, "Logo").returncode == 0
    for name, width in (("1x1", 240), ("9x16", 135)):
        crop = np.asarray(Image.open(f"out/a.crop-{name}.jpg"))
        assert crop.shape == (240, width, 3)
        assert (crop[..., 1] > 200).sum() == pytest.approx(400, abs=40)
    assert "no region 'lgoo'" in saliency(*command, "lgoo").stderr


def test_unencodable_names_are_escaped_on_stdout(tmp_path):
    (tmp_path / "regions.csv").write_text("name,x,y,width,height\n写真,0,0,160,240\n", "utf-8")
    command = (
        "compare",
        save_disc(tmp_path / "a.png"),
        "a.png",
        "-o",
        "ab.html",
        "--regions",
        "regions.csv",
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = run_python(
        "-m", "saliency_app", *command, cwd=tmp_path, env=environment, encoding="cp1252"
    )
    assert (run.returncode, "\\u5199" in run.stdout) == (0, True)


def test_page_exceeding_jpeg_limit_is_rejected_before_predicting(saliency, tmp_path, predicted):
    Image.new("RGB", (20, 65_501), "white").save(tmp_path / "page.png")
    run = saliency("predict", "page.png", "-o", "out", "--crop", "1:1")
    assert (run.returncode, predicted, list_file_names(tmp_path / "out")) == (1, [], [])
    assert "JPEG cannot hold its overlay, with" in run.stderr
    options = "--outputs", "map,crop", "--screen-height", 0
    assert saliency("predict", "page.png", "-o", "out", *options).returncode == 0


def test_non_ascii_table_has_byte_order_mark(saliency, tmp_path):
    (tmp_path / "r.csv").write_text("name,x,y,width,height\nΛογότυπο,0,0,160,240\n", "utf-8")
    image = save_disc(tmp_path / "写真.png")
    saliency("predict", image, "-o", "out", "--regions", "r.csv", "--table", "all.csv")
    assert (tmp_path / "all.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")
    assert "\n写真.png," in (tmp_path / "all.csv").read_text("utf-8")
    assert [r.name for r in read_regions(tmp_path / "out/写真.regions.csv")] == ["Λογότυπο"]


def test_directory_search_detects_videos(saliency, tmp_path):
    still = save_disc(tmp_path / "in/still.gif")
    save_disc(
        still.with_name("moving.gif"), append_images=[make_disc_image((200, 99))], duration=100
    )
    for name in ("a.ts", "b.m2ts", "c.flv"):
        write_video(still.with_name(name), [0, 100], (64, 48), "libx264", audio_codec=None)
    for name in ("app.ts", "module.mts"):
        still.with_name(name).write_text("export const answer: number = 42;\n")
    run = saliency("predict", "in", "-o", "out")
    assert run.returncode == 0, run.stderr
    assert list_file_names(tmp_path / "out") == [
        *(f"{stem}.overlay.mp4" for stem in "abc"),
        *("moving.overlay.jpg", "moving.overlay.mp4", "moving.png"),
        *("still.overlay.jpg", "still.png"),
    ]
    with av.open("out/moving.overlay.mp4") as file:
        assert len(list(file.decode(video=0))) == 2


def test_gaze_outputs_match_python_api(saliency, tmp_path, fast):
    image = save_disc(tmp_path / "a.png")
    prediction, outputs = fast.predict(image), "scanpaths,first-glance,longer-look,gaze-plot"
    saliency("predict", image, "-o", "out", "--outputs", outputs, "--seed", 7, "--viewers", 3)
    rows = gaze.scanpath_rows(gaze.scanpaths(prediction, viewers=3, seed=7), "a")
    assert (tmp_path / "out/a.scanpaths.csv").read_text() == csv_text(rows)
    for name, pixels in (
        ("first-glance", render.heatmap(gaze.first_glance(prediction))),
        ("longer-look", render.heatmap(gaze.longer_look(prediction))),
        ("gaze-plot", gaze.plot(prediction)),
    ):
        saved = np.asarray(Image.open(f"out/a.{name}.jpg"), float)
        expected = np.asarray(Image.open(io.BytesIO(encode_image(pixels, ".jpg"))))
        assert np.abs(saved - expected).mean() < 0.1


def test_video_regions_have_time_ranges(saliency, tmp_path):
    write_video(tmp_path / "clip.mp4", [0, 100, 200], audio_codec=None)
    rows = "name,x,y,width,height,start\ndisc,40,30,80,80,0\nlate,0,0,9,9,60\n"
    (tmp_path / "r.csv").write_text(rows)
    run = saliency("predict", "clip.mp4", "-o", "out", "--regions", "r.csv", "--crop", "1:1,9:16")
    assert "Region 'late' is on no frame" in run.stderr
    assert list_file_names(tmp_path / "out") == [
        f"clip.{suffix}"
        for suffix in ("crop-1x1.mp4", "crop-9x16.mp4", "overlay.mp4", "regions.csv")
    ]


@pytest.mark.parametrize("command", ["predict study/images -m centre", "gaze study"])
def test_matching_image_specific_regions_is_linear(saliency, tmp_path, monkeypatch, command):
    normalised_paths, normalise_path = [], regions.normalise_path
    monkeypatch.setattr(
        regions,
        "normalise_path",
        lambda path: normalised_paths.append(path) or normalise_path(path),
    )
    call_counts = []
    for image_count in (4, 16):
        monkeypatch.chdir(
            write_simulated_study(tmp_path / f"{image_count}/study", image_count).parent
        )
        rows = "".join(f"box,0,0,9,9,{index:03}.png\n" for index in range(image_count))
        Path("r.csv").write_text(f"name,x,y,width,height,picture\n{rows}")
        normalised_paths.clear()
        assert saliency(*command.split(), "-o", "out", "--regions", "r.csv").returncode == 0
        call_counts.append(len(normalised_paths))
    assert 0 < call_counts[1] <= 4 * call_counts[0]


def test_killed_batch_resumes(saliency, tmp_path, predicted):
    images = write_simulated_study(tmp_path / "study", 300) / "images"
    command = "predict", images, "-o", "out", "--table", "out/all.csv"
    kill_command_when(lambda: count_journal_entries(tmp_path / "out") > 20, *command, cwd=tmp_path)
    # A job is repeated if its input or output has changed since.
    (images / "000.png").write_bytes((images / "001.png").read_bytes())
    (tmp_path / "out/002.png").unlink()
    done = count_journal_entries(tmp_path / "out")
    assert saliency(*command).returncode == 0
    assert len(predicted) - (300 - done) in (2, 3)  # The last line may be cut short.
    saliency("predict", images, "-o", "whole", "--table", "whole/all.csv")
    assert read_directory_contents(tmp_path / "out") == read_directory_contents(tmp_path / "whole")


def test_full_disk_stops_batch_with_one_error_line(saliency, study, monkeypatch):
    set_disk_capacity = mock_disk(monkeypatch)
    set_disk_capacity(5)
    failed = saliency("predict", study / "images", "-o", "out")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "No space left" in failed.stderr

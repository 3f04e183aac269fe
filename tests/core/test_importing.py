import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from saliency_core.base.files import write_files
from saliency_core.data import open_dataset
from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableOptions
from saliency_core.data.trackers import read_gaze_rows
from saliency_core.importing import import_study
from tests.support import tracker_exports as exports
from tests.support.helpers import read_directory_contents
from tests.support.media import save_disc

PLAIN_OPTIONS = "--x-column gx --y-column gy --subject-column who --time-column t --time-unit s"
# Exporter: (required options, a fragment expected in the output).
FORMATS = {
    exports.export_pro_lab: ("", "90 rows of export.tsv are not fixations"),
    exports.export_pro_lab_normalised: ("", "6 rows of export.tsv match no image"),
    exports.export_studio: ("", "216 rows of export.tsv repeat a fixation"),
    exports.export_data_viewer: (
        "--screen 1024x768 --placement centre",
        "24 rows of report.xls are of",
    ),
    exports.export_asc: ("", "6 rows of the 2 exports precede the stimulus onset"),
    exports.export_asc_samples: ("", "fixations were detected"),
    exports.export_gazepoint: ("", "24 rows of the 4 exports repeat a viewing"),
    exports.export_pupil: ("", "were skipped: surface_events.csv"),
    exports.export_smi_events: ("", "24 rows of the 2 exports are of the second eye"),
    exports.export_smi_statistics: (
        "",
        "24 rows of Event Statistics - Single.txt are not fixations",
    ),
    exports.export_smi_samples: ("--placement centre", "90 rows of the 2 exports are at (0, 0)"),
    exports.export_coco: ("", "Read COCO-FreeView"),
    exports.export_plain_samples: (
        f"{PLAIN_OPTIONS} --origin centre",
        "taken from the column 'Stim'",
    ),
}
WITHOUT_CONDITIONS = (
    exports.export_gazepoint,
    exports.export_pupil,
    exports.export_smi_events,
    exports.export_smi_samples,
)


@pytest.fixture
def run_import(saliency, tmp_path):
    exports.write_stimuli(tmp_path / "stimuli")

    def run(files, options=""):
        write_files({tmp_path / "raw" / name: content for name, content in files.items()})
        given = Path("raw", *files) if len(files) == 1 else "raw"
        return saliency("import", given, "--stimuli", "stimuli", "-o", "study", *options.split())

    return run


@pytest.mark.parametrize("export", FORMATS, ids=lambda export: export.__name__)
def test_import_round_trips_every_format(run_import, export):
    options, note = FORMATS[export]
    run = run_import(export(), f"--sigma 10 {options}")
    assert "24 fixations of 2 viewers on 3 pictures" in run.stdout, run.stderr
    assert note in run.stdout + run.stderr
    study = open_dataset("study")
    assert study[0].sigma == 10
    assert all(note.startswith("at import: ") for note in study.notes)
    scanpaths = {
        (sample.name, scanpath.subjects[0]): scanpath
        for sample in study
        for scanpath in sample.fixations.split_scanpaths()
    }
    for viewing in exports.VIEWINGS:
        scanpath = scanpaths[viewing.image, viewing.subject]
        np.testing.assert_allclose(scanpath.xy, viewing.xy, atol=0.35)
        assert scanpath.duration_ms.tolist() == [exports.DURATION] * 4
        if export is not exports.export_coco:
            assert scanpath.start_ms.tolist() == list(exports.STARTS)
    if export not in WITHOUT_CONDITIONS:
        searched = open_dataset("study", where=["task=search"])
        assert [sample.name for sample in searched if sample.fixations] == ["dog"]
    if export is exports.export_coco:
        assert [sample.name for sample in study.held_out()] == ["owl"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (exports.export_data_viewer(), "", "the true --screen and --placement"),
        (exports.export_smi_samples(), "", "The screen is 1024x768, but not every image"),
        (exports.export_pro_lab_normalised(), "--screen 800x600", "already relative to the image"),
        (exports.export_plain_samples(), "", "--x-column and --y-column"),
        (
            exports.export_plain_samples(),
            PLAIN_OPTIONS.removesuffix(" --time-unit s"),
            "--time-unit",
        ),
        (exports.export_plain_samples(), "--x-column gx --y-column gy", "measured from the centre"),
        (exports.export_studio(), "--dispersion 9", "takes no --dispersion"),
        (exports.export_coco(), "--x-column X", "takes no --x-column"),
        ({"a.csv": "x,y\n1,2"}, "", "No column contains image names"),
        ({"a.csv": "x,y,a,b\n1,2,cat,dog"}, "", "The columns a, b all contain image names"),
        ({"a.csv": "image,x,y\nemu,1,2"}, "", "match no image ('emu')"),
        ({"a.csv": "image,x,y,d\ncat,1,2,0.25"}, "--duration-column d", "--time-unit s"),
        ({"a.csv": "id,norm_pos_x,norm_pos_y\n1,0.5,0.5"}, "", "scene camera, not of an image"),
        ({"a.xlsx": b"PK\x03\x04"}, "", "Not a readable workbook"),
        ({"a.edf": b"SR"}, "", "Convert it"),
        ({"a.asc": "START 1\nEFIX L 5 9"}, "", "line 2: Malformed"),
        ({"a.json": "[1]"}, "", "Expected a list of scanpaths"),
    ],
    ids=range(17),
)
def test_invalid_export_reports_cause_and_writes_nothing(run_import, files, options, message):
    run = run_import(files, options)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert message in run.stderr
    assert not Path("study").exists()


def test_subject_and_image_are_inferred_from_file_name(run_import):
    table = "x,y,mood\n60,50,-1\n70,55,=A1\n"
    assert run_import({"P 1_cat.csv": table, "P2/cat.csv": table}).returncode == 0
    (sample,) = open_dataset("study", where=["mood=-1"])
    assert sample.fixations.subjects.tolist() == ["P 1", "P2"]
    assert ",'=A1" in Path("study/fixations.csv").read_text()


def test_repeated_image_yields_two_viewings(run_import):
    (text,) = exports.export_studio().values()
    run_import({"export.tsv": text.replace("owl.png", "cat.png")})
    scanpaths = open_dataset("study")[0].fixations.split_scanpaths()
    assert [scanpath.start_ms.tolist() for scanpath in scanpaths] == [list(exports.STARTS)] * 4


def test_reimport_replaces_only_unedited_outputs(run_import, saliency):
    assert run_import(exports.export_coco()).returncode == 0
    assert run_import(exports.export_studio(), "--overwrite").returncode == 0
    assert json.loads(Path("study/dataset.json").read_text())["format"] == 2
    assert open_dataset("study").splits == []
    assert saliency("predict", "study/images", "-o", "maps", "--outputs", "map").returncode == 0
    assert len(read_directory_contents(Path("maps"))) == 3
    for name in ("images/cat.png", "fixations.csv"):
        save_disc(Path("study", name), format="PNG")
        before = read_directory_contents(Path("study"))
        assert name in run_import(exports.export_studio()).stderr
        assert read_directory_contents(Path("study")) == before


def test_subject_is_inferred_from_directory_name(run_import):
    run_import({f"P{number}/data.csv": f"image,x,y\ncat,6{number},50\n" for number in (1, 2)})
    assert open_dataset("study")[0].fixations.subjects.tolist() == ["P1", "P2"]


def test_gazepoint_keeps_onset_times_and_drops_duplicate_viewings(run_import):
    header, _, *rows = exports.export_gazepoint()["ann_fixations.csv"].splitlines(keepends=True)
    assert run_import({"ann_fixations.csv": "".join([header, *rows[:4]])}).returncode == 0
    assert open_dataset("study")[0].fixations.start_ms.tolist() == list(exports.STARTS)
    shutil.rmtree("study")
    files = {"ann_all_gaze.csv": "".join([header, *rows[:3]]), "notes.txt": "Ann was tired."}
    run = run_import(files)
    assert run.returncode == 0
    assert "repeat a viewing" in run.stderr, run.stderr
    assert open_dataset("study")[0].fixations.start_ms.tolist() == list(exports.STARTS)


def test_surface_without_image_is_skipped(saliency, tmp_path):
    save_disc(tmp_path / "stimuli/cat.png", exports.DISCS["cat"])
    write_files({tmp_path / "raw" / name: text for name, text in exports.export_pupil().items()})
    for _ in range(2):  # In the second run, the study is inside the export directory.
        run = saliency("import", "raw", "--stimuli", "stimuli", "-o", "raw/study")
        assert "8 fixations of 2 viewers on 1 picture\n" in run.stdout
        assert "were skipped: dog, owl" in run.stderr


def test_tobii_glasses_use_snapshot_coordinates(run_import):
    header = "Fixation point X,Fixation point Y,Mapped fixation X [cat],Mapped fixation Y [cat]"
    run_import({"a.csv": f"{header}\n900,600,,\n910,610,60,50\n"})
    assert open_dataset("study")[0].fixations.xy.tolist() == [[60, 50]]
    two_snapshots = {
        "a.csv": f"{header},Mapped fixation X [dog],Mapped fixation Y [dog]\n9,6,1,2,250,70\n"
    }
    assert "several snapshots" in run_import(two_snapshots).stderr
    options = TableOptions(x_column="Mapped fixation X [dog]", y_column="Mapped fixation Y [dog]")
    rows = read_gaze_rows(Path("raw/a.csv"), NameIndex(exports.DISCS), options)
    assert (rows.columns["image"].tolist(), rows.columns["xy"].tolist()) == (["dog"], [[250, 70]])


def test_snapshot_fixations_ignore_scene_camera_events(run_import):
    header = (
        "Eye movement type,Eye movement type index,Mapped fixation X [cat],Mapped fixation Y [cat]"
    )
    rows = ["Fixation,7,60,50", "Fixation,7,80,44", "Saccade,3,80,44", "Fixation,8,80,44"]
    run_import({"a.csv": "\n".join([header, *np.repeat(rows, 3)])})
    assert open_dataset("study")[0].fixations.xy.tolist() == [[60, 50], [80, 44]]


def test_directory_names_image_and_files_without_gaze_are_skipped(run_import):
    header = "recording id,fixation detected on surface,fixation x [normalized],"
    header += "fixation y [normalized]\n"
    files = {"cat/fixations.csv": header + "r1,true,0.2,0.25\nr1,false,,\n", "cat/blinks.csv": ""}
    run = run_import(files | {"dog/fixations.csv": header})
    assert "Read Pupil Cloud: 1 fixation of 1 viewer on 1 picture" in run.stdout
    assert "have no gaze in a known format and were skipped: fixations.csv" in run.stderr
    (sample,) = open_dataset("study")
    assert (sample.name, sample.fixations.xy.tolist()) == ("cat", [[64, 60]])


@pytest.mark.parametrize(
    ("export", "name"),
    [(exports.export_studio, "[Campaign]Value"), (exports.export_smi_statistics, "Grammar")],
)
def test_condition_resembling_technical_column_is_kept(run_import, export, name):
    files = {file: text.replace("task", name) for file, text in export().items()}
    assert f"Columns kept for --where: {name}\n" in run_import(files).stderr


@pytest.mark.parametrize("options", ["", "--image-column shown"])
def test_asc_trial_variable_overrides_screen_capture(run_import, options):
    text = (
        "MSG 1 DISPLAY_COORDS 0 0 1023 767\nMSG 2 TRIALID 1\nSTART 100 LEFT\n"
        "MSG 100 !V IMGLOAD FILL ../runtime/images/8812.png\nEFIX L 140 339 200 412.0 314.0 9\n"
        "MSG 400 !V TRIAL_VAR shown cat.png\n"
    )
    run_import({"ann.asc": text}, f"--placement centre {options}")
    fixations = open_dataset("study")[0].fixations
    assert (fixations.xy.tolist(), fixations.start_ms.tolist()) == ([[60, 50]], [40])


def test_pdf_stimulus_is_imported(run_import, saliency):
    save_disc(Path("stimuli/leaflet.pdf"))
    run_import({"a.csv": "image,x,y\nleaflet.pdf,0.25,0.3\n"}, "--units fractions")
    (sample,) = open_dataset("study")
    np.testing.assert_allclose(sample.relative_fixations(), [[0.25, 0.3]], atol=0.01)
    assert saliency("gaze", "study", "-o", "out").returncode == 0


def test_condition_header_is_escaped_against_formulas_and_reads_back(run_import):
    assert (
        run_import({"a.csv": "image,x,y,@SUM(A1)\ncat,60,50,yes\ncat,70,55,no\n"}).returncode == 0
    )
    assert Path("study/fixations.csv").read_text().splitlines()[0].endswith(",'@SUM(A1)")
    assert open_dataset("study", where=["@SUM(A1)=no"])[0].fixations.xy.tolist() == [[70, 55]]


@pytest.mark.parametrize("second_name", ["first.csv", "second.csv"])
def test_second_import_never_drops_viewers_without_overwrite(run_import, second_name):
    def get_subjects():
        return open_dataset("study")[0].fixations.subjects.tolist()

    assert run_import({"first.csv": "image,subject,x,y\ncat,ann,60,50\n"}).returncode == 0
    second = {second_name: "image,subject,x,y\ncat,bob,62,52\n"}
    run = run_import(second)
    assert (run.returncode, get_subjects()) == (1, ["ann"])
    assert "gaze of ann" in run.stderr and "--overwrite" in run.stderr
    assert (run_import(second, "--overwrite").returncode, get_subjects()) == (0, ["bob"])


def test_import_study_accepts_string_paths(tmp_path):
    exports.write_stimuli(tmp_path / "stimuli")
    write_files({tmp_path / "export.csv": "image,x,y\ncat,60,50\n"})
    paths = (str(tmp_path / name) for name in ("export.csv", "stimuli", "study"))
    assert import_study(*paths).fixations == 1

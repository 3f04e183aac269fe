from dataclasses import replace

import pytest

import saliency_core
from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from saliency_core.evaluation import MapFolder, Result, evaluate
from tests.support.map_directories import write_ground_truth_maps


def test_result_with_other_options_gets_a_numbered_name(saliency, study, tmp_path):
    for bias in (1, 0, 1):
        saliency("evaluate", study, "--model", "fast", "--centre-bias", bias)
    saved = sorted((tmp_path / "results/scores/study").glob("*.csv"))
    assert {path.stem: Result.load(path).provenance.centre_bias for path in saved} == {
        "fast": 1,
        "fast-2": 0,
    }
    saved[0].write_text(saved[0].read_text()[:300])
    with pytest.raises(SaliencyError, match="incomplete table"):
        Result.load(saved[0])


def test_each_set_of_input_options_gets_a_separate_result(saliency, study, tmp_path):
    maps = write_ground_truth_maps(study, tmp_path / "maps")
    command = "evaluate", study, "--predictions", maps, "--maps-as-given"
    for options in ([], ["--log-density"], ["--sigma=9"], ["--subject-column=x"]) * 2:
        assert saliency(*command, "--metrics", "auc_judd", *options).returncode == 0
    saved = [Result.load(path).provenance for path in (tmp_path / "results").rglob("*.csv")]
    assert sorted((p.log_density, p.sigma, list(p.study_options)) for p in saved) == [
        (False, 4, []),
        (False, 4, ["subject_column"]),
        (False, 9, ["sigma"]),
        (True, 4, []),
    ]


def test_save_replaces_a_result_only_for_the_same_origin(study, tmp_path):
    result = evaluate(open_dataset(study), saliency_core.load("centre"), names=["nss"])
    other = replace(result, scores={"nss": result.scores["nss"] + 0.01})
    assert result.save(tmp_path) == other.save(tmp_path)
    with pytest.raises(SaliencyError, match="overwrite"):
        replace(result, origin="another input").save(tmp_path)
    assert Result.load(tmp_path / "scores/study/centre.csv").mean == pytest.approx(other.mean, 1e-5)


def test_additional_metrics_merge_into_the_saved_result(saliency, study, tmp_path):
    for metric_names in ("nss,cc", "kl", "nss"):
        saliency("evaluate", study, "-m", "centre", "--metrics", metric_names)
    (saved,) = tmp_path.glob("results/scores/study/*.csv")
    expected = evaluate(
        open_dataset(study), saliency_core.load("centre"), names=["nss", "cc", "kl"]
    )
    assert Result.load(saved).mean == pytest.approx(expected.mean, rel=1e-5)


def test_non_ascii_image_names_round_trip(study, tmp_path):
    (study / "images/000.png").rename(study / "images/写真.png")
    (study / "fixations.csv").write_text("image,x,y\n写真,5,5\n", "utf-8")
    table = evaluate(open_dataset(study), saliency_core.load("centre")).save(tmp_path)
    assert table.read_bytes().startswith(b"\xef\xbb\xbfimage,")
    assert Result.load(table).images == ["写真"]


def test_paths_may_be_strings(study, tmp_path):
    maps = MapFolder(str(write_ground_truth_maps(study, tmp_path / "maps")))
    result = evaluate(open_dataset(study), maps, names=["nss"], resume_in=str(tmp_path))
    table = result.save(str(tmp_path / "results"))
    assert Result.load(str(table)).mean == pytest.approx(result.mean, rel=1e-5)

import json
from dataclasses import replace

import numpy as np
import pytest

from saliency_core import SaliencyError, metrics
from saliency_core.base.images import read_image
from saliency_core.data import Sample, open_dataset
from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation import MapFolder, Result, evaluate, evaluate_all, scorer, scoring
from saliency_core.evaluation.centre_prior import CrossImageFixations
from saliency_core.evaluation.scanpaths import score_scanpaths
from saliency_core.metrics import own_maps
from tests.support.map_directories import write_ground_truth_maps
from tests.support.media import make_disc_image


def test_per_image_scores_match_the_metric_functions(study, fast):
    dataset = open_dataset(study)
    result, sample = evaluate(dataset, fast), dataset[3]
    expected = metrics.score(
        fast.predict(sample.image_path).density,
        fixations=sample.fixations.xy,
        density=sample.density(),
    )
    assert {name: result.scores[name][3] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("encoding", ["uint8", "uint16", "log"])
def test_map_encodings_give_the_same_scores(study, tmp_path, encoding):
    dataset = open_dataset(study)
    exact = evaluate(dataset, MapFolder(write_ground_truth_maps(study, tmp_path / "exact"))).mean
    other = evaluate(
        dataset,
        MapFolder(write_ground_truth_maps(study, tmp_path / "other", encoding), encoding == "log"),
    )
    assert exact["cc"] == pytest.approx(1)
    assert exact["info_gain"] > 2
    assert other.mean == pytest.approx(exact, abs=0.08 if encoding == "uint8" else 1e-3)


def test_notes_count_excluded_images_and_fixations(study, fast):
    table = study / "fixations.csv"
    rows = [row for row in table.read_text().splitlines() if row[:3] not in ("000", "001")]
    table.write_text("\n".join([*rows, "001,0,500,500"]))
    result = evaluate(open_dataset(study), fast, names=["nss"])
    assert (result.summary["images"], result.summary["count"]) == (11, {"nss": 10})
    assert result.provenance.notes == (
        "1 images have no ground truth and were skipped",
        "1 of 151 fixations lie outside the frame and were dropped",
        "nss leaves out 1 images with too little ground truth",
    )


def test_swapped_axes_are_rejected(tmp_path, fast):
    study = write_simulated_study(tmp_path, size=(200, 64))
    with pytest.raises(SaliencyError, match="swapped"):
        evaluate(open_dataset(study, x_column="y", y_column="x"), fast)


def test_human_ceiling_excludes_the_scored_subject(study):
    assert evaluate(open_dataset(study), "human").mean["nss"] > 4
    (study / "fixations.csv").write_text("image,subject,x,y\n000,a,5,5\n000,b,90,60\n")
    assert evaluate(open_dataset(study), "human").mean["nss"] < 0


def test_multiple_sources_share_one_pass_and_match_separate_runs(
    saliency, study, tmp_path, monkeypatch
):
    maps, decoded, blurred = write_ground_truth_maps(study, tmp_path / "maps"), [], []
    monkeypatch.setattr(scorer, "read_image", lambda p: decoded.append(p) or read_image(p))
    monkeypatch.setattr(scoring, "check_study", lambda dataset: [])
    density = Sample.density
    monkeypatch.setattr(Sample, "density", lambda s: blurred.append(s.name) or density(s))
    sources = ["-m", "fast"], ["-m", "centre"], ["-m", "human"], ["--predictions", maps]
    run = saliency("evaluate", study, "-m", "fast,centre", *sources[2], *sources[3], "--json")
    assert len(decoded) == len(blurred) == 12
    separate = [json.loads(saliency("evaluate", study, *s, "--json").stdout) for s in sources]
    assert json.loads(run.stdout)["results"] == separate
    assert len(list(tmp_path.glob("results/scores/study/*.csv"))) == 4
    assert "2 in all" in saliency("evaluate", study, "-m", "fast,itti", "--name", "a").stderr


def test_unrequested_ground_truth_is_not_computed(study, fast, monkeypatch):
    monkeypatch.setattr(scoring, "check_study", lambda dataset: [])
    monkeypatch.delattr(Sample, "density")
    monkeypatch.delattr(CrossImageFixations, "_compute_held_out_likelihood")
    assert list(evaluate(open_dataset(study), fast, names=["nss"]).mean) == ["nss"]


def test_unsupported_metrics_are_rejected_before_prediction(study, fast, predicted, monkeypatch):
    monkeypatch.setattr(scoring, "check_study", lambda dataset: [])
    (study / "dataset.json").unlink()
    with pytest.raises(SaliencyError, match="does not allow cc"):
        evaluate(open_dataset(study), fast, names=["nss", "cc"])
    with pytest.raises(SaliencyError, match="subject ids and a sigma"):
        evaluate_all(open_dataset(study), [fast, "human"])
    assert predicted == []


def test_own_map_scores_are_added_to_the_density_scores(
    study, tmp_path, fast, predicted, monkeypatch
):
    monkeypatch.setattr(scoring, "check_study", lambda dataset: [])
    dataset = open_dataset(study)
    result = evaluate(dataset, fast, own_maps=True, resume_in=tmp_path / "results")
    assert len(predicted) == 12
    assert list((tmp_path / "results").iterdir()) == []
    assert evaluate(dataset, fast).mean.items() < result.mean.items()
    first, *others = (fast.predict(sample.image_path).density for sample in dataset)
    points, truth = dataset[0].fixations.xy, dataset[0].density()
    expected = {
        "auc_borji_own": metrics.auc_borji(own_maps.for_auc(first), points),
        "auc_shuffled_own": metrics.auc_shuffled(
            own_maps.for_shuffled_auc(first, np.mean(others, axis=0)),
            points,
            CrossImageFixations(dataset.samples).get_negatives(dataset[0]),
        ),
        "cc_own": metrics.cc(own_maps.for_cc_and_kl(first, 4), truth),
        "kl_own": metrics.kl(own_maps.for_cc_and_kl(first, 4), truth),
        "sim_own": metrics.sim(own_maps.for_sim(first, 4, 15), truth),
    }
    saved = Result.load(result.save(tmp_path))
    assert {name: saved.scores[name][0] for name in expected} == pytest.approx(expected, abs=5e-3)


def test_scanpath_scores_of_a_long_page_use_its_fold(tmp_path, fast):
    (tmp_path / "study/images").mkdir(parents=True)
    (tmp_path / "maps").mkdir()
    make_disc_image((200, 100), (400, 2400), 30).save(tmp_path / "study/images/page.png")
    points = [(200, 110), (60, 700), (340, 150), (330, 780), (50, 200), (200, 600)]
    rows = "".join(f"page,ann,{x},{y}\n" for x, y in points)
    (tmp_path / "study/fixations.csv").write_text(f"image,subject,x,y\n{rows}")
    dataset = open_dataset(tmp_path / "study", origin="top-left")
    prediction = fast.predict(dataset[0].image_path)
    np.save(tmp_path / "maps/page.npy", prediction.grid)
    expected = score_scanpaths(dataset[0], prediction)["next_gain"]
    without_fold = score_scanpaths(dataset[0], replace(prediction, fold=None))["next_gain"]
    model_gain, directory_gain = (
        evaluate(dataset, source, names=["nss"], scanpaths=True).mean["next_gain"]
        for source in (fast, MapFolder(tmp_path / "maps", as_given=True))
    )
    assert abs(without_fold - expected) > 1e-3  # Far above the next tolerance.
    assert model_gain == pytest.approx(expected, abs=1e-5)
    # A stored map has no separate first screen, so its top rows are used as one.
    top = prediction.grid[None, : round(prediction.fold * len(prediction.grid))]
    from_top = score_scanpaths(dataset[0], replace(prediction, first_screen_view_grids=top))[
        "next_gain"
    ]
    assert directory_gain == pytest.approx(from_top, abs=0.01)

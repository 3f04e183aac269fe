import pytest

import saliency_core
from saliency_core.adaptation import adapt
from saliency_core.data import open_dataset
from saliency_core.data.simulated import write_simulated_study
from saliency_core.evaluation import evaluate


def test_adaptation_improves_held_out_scores(saliency, tmp_path):
    study = write_simulated_study(tmp_path / "study", 18)
    splits = "".join(f"{i:03},{'train' if i < 10 else 'test'}\n" for i in range(18))
    (study / "images.csv").write_text(f"image,split\n{splits}")
    assert "on 10 images" in saliency("adapt", study, "-o", "mine").stdout
    before, after = (
        evaluate(open_dataset(study).subset("test"), saliency_core.load(name), names=["kl"]).mean
        for name in ("fast", "mine")
    )
    assert after["kl"] < before["kl"] - 0.05


def test_adaptation_reports_cross_validated_scores(study, tmp_path, fast):
    # One image has a corner fixation, which only a fit that includes that image can model.
    rows = [row for row in (study / "fixations.csv").read_text().splitlines() if row[:3] != "000"]
    (study / "fixations.csv").write_text("\n".join([*rows, "000,0,2,2"]))
    dataset = open_dataset(study)
    report = adapt(dataset, "fast", tmp_path / "mine")
    before, fitted = (
        evaluate(dataset, model, names=["kl"]).mean["kl"]
        for model in (fast, saliency_core.load(tmp_path / "mine"))
    )
    assert report.before["kl"] == pytest.approx(before, abs=1e-3)
    assert report.after["kl"] > fitted + 0.01

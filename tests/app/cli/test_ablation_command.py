import json
import shutil

import pytest

from tests.support.helpers import TINY_RECIPE, read_directory_contents
from tests.support.paths import ROOT
from tests.support.training import read_csv_rows

SHORT_RECIPE = TINY_RECIPE.replace("epochs = 8", "epochs = 1")


def test_ablation_resumes_and_writes_tables(saliency, study, tmp_path):
    (tmp_path / "small.toml").write_text(
        'seeds = [0, 1]\nscenarios = ["S1", "S13"]\nvariants.half.fraction = 0.5\n'
        f"[base]{SHORT_RECIPE}"
    )
    command = "ablate", "small.toml", "--data", tmp_path
    assert saliency(*command).returncode == 0
    table = read_csv_rows(tmp_path / "results/ablation/runs.csv")
    assert [(row["scenario"], row["variant"], row["seed"]) for row in table[:4]] == [
        ("S1", "table-8", "0"),
        ("S13", "table-8", "0"),
        ("S13", "half", "0"),
        ("S1", "table-8", "1"),
    ]
    assert int(table[0]["flops"]) < int(table[1]["flops"])
    assert table[0]["nss"] != table[3]["nss"]
    (tmp_path / "results/ablation/runs/S1-table-8-1.json").unlink()
    assert saliency(*command).returncode == 0
    resumed_table = read_csv_rows(tmp_path / "results/ablation/runs.csv")
    assert [row["nss"] for row in resumed_table] == [row["nss"] for row in table]
    retrained = [
        new["seconds"] != old["seconds"] for new, old in zip(resumed_table, table, strict=True)
    ]
    assert retrained == [False, False, False, True, False, False]


@pytest.fixture
def single_run_command(study, tmp_path):
    (tmp_path / "one.toml").write_text(f'seeds = [0]\nscenarios = ["S1"]\n[base]{SHORT_RECIPE}')
    return "ablate", "one.toml", "--data", tmp_path


def test_ablation_rejects_conflicting_records_without_modifying_output(
    saliency, single_run_command, study, tmp_path
):
    assert saliency(*single_run_command).returncode == 0
    output = tmp_path / "results/ablation"
    record, fixations = output / "runs/S1-table-8-0.json", study / "fixations.csv"
    saved = json.loads(record.read_text())
    for path, content, message in [
        (study / "images/000.png", (study / "images/001.png").read_bytes(), "on other data"),
        (fixations, fixations.read_bytes() + b"000,0,1,1\n", "on other data"),
        (study / "dataset.json", b'{"sigma": 9}', "on other data"),
        (record, json.dumps(saved | {"format": 2}).encode(), "newer release"),
        (output / "runs.csv", b"my own table", "runs.csv exists"),
    ]:
        original = path.read_bytes()
        path.write_bytes(content)
        before, run = read_directory_contents(output), saliency(*single_run_command)
        assert (run.returncode, read_directory_contents(output)) == (1, before)
        assert message in run.stderr
        path.write_bytes(original)


def test_ablation_in_source_checkout_keeps_bundled_results(saliency, single_run_command, tmp_path):
    (tmp_path / "saliency_core").mkdir()
    (tmp_path / "saliency_core/__init__.py").touch()
    bundled = shutil.copytree(ROOT / "results/ablation", tmp_path / "results/ablation")
    assert saliency(*single_run_command).returncode == 0
    assert len(read_csv_rows(tmp_path / "runs/results/ablation/runs.csv")) == 1
    assert read_directory_contents(bundled) == read_directory_contents(ROOT / "results/ablation")

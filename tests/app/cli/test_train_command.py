"""`saliency train` and `saliency ablate`."""

import pytest
import torch

from saliency_core.evaluation.folder import read_results
from tests.support.faults import kill_command_when, mock_disk
from tests.support.helpers import TINY_RECIPE, read_directory_contents


def test_resumed_ablation_matches_uninterrupted_run(saliency, study, tmp_path):
    (tmp_path / "a.toml").write_text(f'seeds = [0, 1]\nscenarios = ["S1"]\n[base]{TINY_RECIPE}')
    command = "ablate", "a.toml", "--data", tmp_path
    kill_command_when(
        lambda: any(tmp_path.glob("runs/ablation/S1-table-8-1-*/last.pt")), *command, cwd=tmp_path
    )
    assert saliency(*command).returncode == 0
    saliency(*command, "-o", "whole")
    resumed, complete = (read_results(tmp_path / name) for name in ("results", "whole"))
    assert resumed.problems == []
    assert resumed.ablation["ablation"].cc.tolist() == complete.ablation["ablation"].cc.tolist()


@pytest.mark.parametrize("file_capacity", [0, 4, 8])
def test_training_resumes_after_full_disk(saliency, study, tmp_path, monkeypatch, file_capacity):
    set_disk_capacity = mock_disk(monkeypatch)
    (tmp_path / "tiny.toml").write_text(TINY_RECIPE)
    command = "train", "tiny.toml", "--data", tmp_path, "--epochs", 3
    saliency(*command, "-o", "whole")
    set_disk_capacity(file_capacity)
    failed = saliency(*command, "-o", "run")
    assert failed.returncode == 1
    assert failed.stderr.count("\n") == 1
    assert "No space left" in failed.stderr
    assert "partial" not in failed.stderr
    set_disk_capacity(None)
    assert saliency(*command, "-o", "run").returncode == 0
    assert read_directory_contents(tmp_path / "run/model") == read_directory_contents(
        tmp_path / "whole/model"
    )
    assert torch.load(tmp_path / "run/last.pt")["position"]["epoch"] == 3

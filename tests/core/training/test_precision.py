from unittest.mock import Mock

import pytest
import torch
from timm.optim import muon

from saliency_core.data import open_dataset
from saliency_core.training.loop import fit_model
from saliency_core.training.module import TrainingModule, build_optimiser
from saliency_core.training.precision import Float32DepthwiseMode, Float32Muon


@pytest.mark.parametrize("is_fast", [False, True])
def test_muon_uses_bfloat16_only_with_hardware_support(recipe, monkeypatch, is_fast):
    original_function = muon.zeropower_via_newtonschulz
    module, addmm = TrainingModule(recipe), Mock(wraps=torch.addmm)
    monkeypatch.setattr("saliency_core.training.module.has_fast_bfloat16", lambda _: is_fast)
    monkeypatch.setattr(torch, "addmm", addmm)
    for parameter in module.parameters():
        parameter.grad = torch.ones_like(parameter)
    build_optimiser(recipe.optimiser.replaced(name="muon"), module).step()
    dtypes = {call.args[0].dtype for call in addmm.call_args_list}
    assert dtypes == {torch.bfloat16 if is_fast else torch.float32}
    assert muon.zeropower_via_newtonschulz is original_function


def test_muon_ignores_negligible_momentum():
    weights = torch.nn.Parameter(torch.zeros(4, 8))
    weights.grad = torch.rand(4, 8) * torch.tensor([[1], [1], [1], [1e-15]])
    Float32Muon([weights]).step()
    assert weights[:3].all()
    assert not weights[3].any()


def test_only_strided_depthwise_convolutions_bypass_cpu_autocast():
    inputs = torch.rand(1, 4, 8, 8)
    for groups, stride, expected in (
        (4, 2, torch.float32),
        (4, 1, torch.bfloat16),
        (1, 2, torch.bfloat16),
    ):
        layer = torch.nn.Conv2d(4, 4, 3, stride, groups=groups)
        with torch.autocast("cpu", torch.bfloat16), Float32DepthwiseMode():
            assert layer(inputs).dtype == expected


def test_runs_in_one_process_use_their_own_precision(study, recipe, tmp_path):
    losses = {}
    for precision in ("no", "bf16", "fp16"):
        *_, state = fit_model(
            recipe.replaced(epochs=1, precision=precision),
            [open_dataset(study)],
            tmp_path / precision,
            tmp_path / "cache",
        )
        losses[precision] = state.curves[0]["train_loss"]
    assert losses["bf16"] != losses["no"]
    assert losses == pytest.approx(dict.fromkeys(losses, losses["no"]), rel=0.05)

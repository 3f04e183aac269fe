import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import torch

from saliency_core.models.runtime.torch_runtime import select_device, wrap_for_numpy


@pytest.mark.parametrize("has_kernels", [True, False])
def test_gpu_is_selected_only_if_torch_has_kernels_for_it(monkeypatch, has_kernels):
    def add(tensor, other):
        if not has_kernels:
            raise torch.AcceleratorError("CUDA error: no kernel image is available")
        return tensor

    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.empty(size))
    monkeypatch.setattr(torch.Tensor, "add", add)
    assert select_device().type == ("cuda" if has_kernels else "cpu")


@pytest.mark.parametrize(("device", "is_concurrent"), [("mps", False), ("cpu", True)])
def test_mps_inference_is_serialised_across_models(monkeypatch, device, is_concurrent):
    barrier, arrivals = threading.Barrier(2), []

    class BarrierModule(torch.nn.Module):
        def forward(self, pixels):
            with suppress(threading.BrokenBarrierError):
                arrivals.append(barrier.wait(timeout=60 if is_concurrent else 0.5))
            return pixels

    monkeypatch.setattr(torch, "tensor", lambda values, device: torch.from_numpy(values))
    models = [wrap_for_numpy(BarrierModule(), torch.device(device)) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda model: model(np.zeros(1)), models))
    assert bool(arrivals) == is_concurrent

"""Inference in torch."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from saliency_core.errors import SaliencyError, get_first_line
from saliency_core.models import build_network
from saliency_core.models.config import NetworkConfig
from saliency_core.models.networks.network import SaliencyNetwork
from saliency_core.types import Array

# Torch's backend for Apple's GPUs crashes when two threads use it (pytorch issue 197805).
_MPS_LOCK = threading.Lock()


def select_device() -> torch.device:
    """Return the accelerator if this torch build has kernels for it, and otherwise the CPU."""
    if device := torch.accelerator.current_accelerator(check_available=True):
        with suppress(RuntimeError), _lock_device(device):
            # Allocation succeeds on any GPU; only a kernel launch detects an unsupported one.
            torch.ones(1, device=device).add(1).cpu()
            return device
    return torch.device("cpu")


def _lock_device(device: torch.device) -> AbstractContextManager[object]:
    return _MPS_LOCK if device.type == "mps" else nullcontext()


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def load_network(config: NetworkConfig, weights_path: Path) -> SaliencyNetwork:
    try:
        network = build_network(config)
        network.load_state_dict(load_file(weights_path))
    except (SafetensorError, RuntimeError) as error:
        cause = get_first_line(error)
        raise SaliencyError(
            f"{weights_path}: Invalid weights, or a mismatch with the config ({cause})."
        ) from error
    return network.eval()


class InferenceModule(nn.Module):
    """Backbone and network together: uint8 N x H x W x 3 to log priorities, N x h x w."""

    def __init__(self, network: SaliencyNetwork) -> None:
        super().__init__()
        self.backbone = network.build_backbone()
        self.network = network
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        priority: Tensor = self.network(self.backbone(pixels)).mean(1)
        return priority


def prepare_for_inference(module: nn.Module, device: torch.device) -> nn.Module:
    """Move `module` to `device` in eval mode, using bfloat16 where it is fast and tolerated."""
    with _lock_device(device):
        module.to(device).eval()
    for submodule in module.modules() if has_fast_bfloat16(device) else ():
        if getattr(submodule, "tolerates_bfloat16", False):
            submodule.bfloat16()
    return module


def wrap_for_numpy(module: nn.Module, device: torch.device) -> Callable[[Array], Array]:
    """Return `module` as a function from one H x W x 3 array to one float32 array."""
    prepare_for_inference(module, device)

    @torch.inference_mode()
    def run_module(pixels: Array) -> Array:
        with _lock_device(device):
            output: Tensor = module(torch.tensor(pixels, device=device)[None])[0]
            return output.float().cpu().numpy()

    return run_module

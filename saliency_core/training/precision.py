"""Mixed precision, and the operations that must stay in float32 to be fast."""

from collections.abc import Callable
from typing import Any

import torch
from timm.optim import muon
from torch.overrides import TorchFunctionMode

from saliency_core.models.runtime.torch_runtime import has_fast_bfloat16
from saliency_core.training.recipe import Precision

_NEGLIGIBLE_MOMENTUM = 1e-7  # Relative to the matrix's largest element.


def select_autocast_dtype(precision: Precision, device: torch.device) -> torch.dtype | None:
    """Return the autocast dtype for `precision`, or None for float32. A CPU ignores "fp16"."""
    if precision == "auto":
        fallback: Precision = "fp16" if device.type == "cuda" else "no"
        precision = "bf16" if has_fast_bfloat16(device) else fallback
    if precision == "fp16" and device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if precision == "bf16" else None


class Float32DepthwiseMode(TorchFunctionMode):
    """A context that exempts strided depthwise convolutions from CPU autocast.

    Their backward pass on a CPU is ten times slower in bfloat16 than in float32.
    """

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        match args:
            case (inputs, _, _, [*stride], _, _, groups) if (
                func is torch.conv2d and groups > 1 and max(stride) > 1
            ):
                with torch.autocast("cpu", enabled=False):
                    return func(inputs.float(), *args[1:]).to(inputs.dtype)
        return func(*args, **kwargs or {})


class Float32Muon(muon.Muon):
    """Muon that orthogonalises in float32. Emulated bfloat16 makes a step 40 times slower."""

    def step(self, closure: Any = None) -> Any:
        # timm's optimiser has no dtype option, so replace its function during this step only.
        orthogonalise: Callable[..., torch.Tensor] = muon.zeropower_via_newtonschulz

        def orthogonalise_in_float32(*args: Any, **kwargs: Any) -> torch.Tensor:
            matrix, *other_args = args
            # A dead channel's momentum decays into denormal products, which are very slow on a CPU.
            is_negligible = matrix.abs() < _NEGLIGIBLE_MOMENTUM * matrix.abs().max()
            matrix = matrix.masked_fill(is_negligible, 0)
            return orthogonalise(matrix, *other_args, **kwargs | {"dtype": torch.float32})

        muon.zeropower_via_newtonschulz = orthogonalise_in_float32
        try:
            return super().step(closure)
        finally:
            muon.zeropower_via_newtonschulz = orthogonalise

"""Pretrained timm models, used as backbones and encoders."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from saliency_core.errors import SaliencyError
from saliency_core.models.config import NetworkConfig, ReadoutConfig
from saliency_core.models.networks.layers import Normalise
from saliency_core.models.pretrained_weights import fetch_pretrained_weights


class FrozenBackbone(nn.Module):
    """Map pixels to the patch features of `config.layers`, N x h x w x (layers * channels)."""

    tolerates_bfloat16 = True  # It dominates the run time, and readouts train on bfloat16 output.

    def __init__(self, config: ReadoutConfig) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.transformer = create_pretrained_model(
            config.backbone, dynamic_img_size=True
        ).requires_grad_(False)
        self.blocks = [layer - 1 for layer in config.layers]

    def forward(self, pixels: Tensor) -> Tensor:
        layers = self.transformer.forward_intermediates(
            self.normalise(pixels), indices=self.blocks, stop_early=True, intermediates_only=True
        )
        return torch.cat(
            [
                functional.layer_norm(layer.permute(0, 2, 3, 1), [layer.shape[1]])
                for layer in layers
            ],
            dim=-1,
        )


def create_pretrained_model(name: str, **timm_options: Any) -> Any:
    """Create the timm model `name` with pretrained weights from the Hub or its cache."""
    import timm

    overlay = {"file": str(fetch_pretrained_weights(_get_hub_repository(name)))}
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **timm_options)


def get_backbone_repository(config: NetworkConfig) -> str | None:
    """Return the Hub repository of the frozen backbone, or None if the network has none."""
    return _get_hub_repository(config.backbone) if isinstance(config, ReadoutConfig) else None


def _get_hub_repository(name: str) -> str:
    import timm

    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:
        config = None
    if config is None or not config.hf_hub_id:
        raise SaliencyError(f"timm has no pretrained model named '{name}'.")
    return config.hf_hub_id

"""The `accurate` architecture: small readouts trained on a frozen vision transformer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from saliency_core.models.config import ReadoutConfig
from saliency_core.models.networks.network import SaliencyNetwork
from saliency_core.models.networks.pretrained import FrozenBackbone


class ReadoutNetwork(SaliencyNetwork):
    """An ensemble of independent readouts, each with 2 x 2 log priorities per patch."""

    def __init__(self, config: ReadoutConfig) -> None:
        super().__init__()
        self.config = config
        in_channels = config.backbone_channels * len(config.layers)
        # A single projection for all members reads the large feature tensor only once.
        self.projection = nn.Linear(in_channels, config.channels * config.members)
        self.dropout = nn.Dropout(config.dropout)
        self.members = nn.ModuleList(_ReadoutMember(config.channels) for _ in range(config.members))

    def build_backbone(self) -> nn.Module:
        return FrozenBackbone(self.config)

    def compute_hints(self, inputs: Tensor) -> Tensor:
        projected: Tensor = self.projection(inputs.float())
        return projected

    def forward(self, features: Tensor) -> Tensor:
        projected = self.dropout(functional.gelu(self.compute_hints(features)))
        chunks = projected.chunk(len(self.members), dim=-1)
        return torch.cat(
            [member(chunk) for member, chunk in zip(self.members, chunks, strict=True)], dim=1
        )


class _ReadoutMember(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.context = nn.Linear(channels, channels)
        self.convs = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation)
            for dilation in (1, 2, 1)
        )
        self.head = nn.Conv2d(channels, 4, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        features = features + self.context(features.mean((1, 2), keepdim=True))
        features = features.permute(0, 3, 1, 2)
        for conv in self.convs:
            features = features + functional.gelu(conv(features))
        return functional.pixel_shuffle(self.head(features), 2)

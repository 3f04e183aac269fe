"""The `fast` architecture: a mobile encoder and a light top-down decoder, with output stride 8."""

import math

import timm
import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn import functional

from saliency_core.models.config import StudentConfig
from saliency_core.models.networks.layers import Normalise, build_conv_block
from saliency_core.models.networks.network import SaliencyNetwork
from saliency_core.models.networks.pretrained import create_pretrained_model


class StudentNetwork(SaliencyNetwork):
    def __init__(self, config: StudentConfig) -> None:
        super().__init__()
        self.config = config
        channels = config.channels
        self.normalise = Normalise()
        self.encoder = timm.create_model(config.encoder, features_only=True, out_indices=(2, 3, 4))
        widths = self.encoder.feature_info.channels()  # type: ignore[union-attr,operator]
        self.laterals = nn.ModuleList(build_conv_block(width, channels, 1) for width in widths)
        self.context = nn.Conv2d(widths[-1], channels, 1)
        self.decoder = nn.ModuleList(
            [
                nn.Sequential(
                    build_conv_block(channels, channels, 3, groups=channels),
                    build_conv_block(channels, channels, 1),
                ),
                build_conv_block(channels, channels, 3),
                build_conv_block(channels, channels, 3),
            ]
        )
        head_count = math.gcd(channels, 4)
        self.attention = nn.Sequential(
            *(
                Block(channels, head_count, mlp_ratio=2, qkv_bias=True)
                for _ in range(config.attention)
            )
        )
        self.head = nn.Conv2d(channels, 1, 1)

    def load_pretrained_encoder(self) -> None:
        pretrained_encoder = create_pretrained_model(
            self.config.encoder, features_only=True, out_indices=(2, 3, 4)
        )
        self.encoder.load_state_dict(pretrained_encoder.state_dict())

    @property
    def feature_channels(self) -> int:
        return self.config.channels

    def forward(self, pixels: Tensor) -> Tensor:
        return self.forward_with_features(pixels)[0]

    def forward_with_features(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.encoder(self.normalise(pixels))
        features = self.context(levels[-1].mean((2, 3), keepdim=True))
        decoded: list[Tensor] = []
        for level in (2, 1, 0):
            if decoded:
                features = functional.interpolate(features, scale_factor=2, mode="bilinear")
            features = self.decoder[level](features + self.laterals[level](levels[level]))
            if level == 2 and self.attention:
                features = self.attention(features.flatten(2).mT).mT.reshape(features.shape)
            decoded.append(features)
        # Half precision would cause visible banding in the map.
        with torch.autocast(pixels.device.type, enabled=False):
            priority: Tensor = self.head(features.float())
        return priority, decoded[1]

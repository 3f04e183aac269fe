"""The network of Ghariba, Shehata and McGuire 2020, Tables 1 and 2, and the scenarios of Table 8.

docs/paper.md lists the details that the paper omits, and the choices made for them.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from saliency_core.models.config import PaperConfig
from saliency_core.models.networks.layers import Normalise, build_conv_block
from saliency_core.models.networks.network import SaliencyNetwork

# Convolution stages, inception modules, residual modules.
SCENARIOS = {
    "S1": (2, 0, 0),
    "S2": (3, 0, 0),
    "S3": (4, 0, 0),
    "S4": (5, 0, 0),
    "S5": (3, 1, 0),
    "S6": (3, 2, 0),
    "S7": (3, 3, 0),
    "S8": (3, 0, 1),
    "S9": (3, 0, 2),
    "S10": (3, 0, 3),
    "S11": (3, 1, 1),
    "S12": (3, 2, 1),
    "S13": (3, 3, 1),
}
_STAGE_CHANNELS = (64, 128, 256, 256, 256)


class PaperNetwork(SaliencyNetwork):
    """The paper's encoder-decoder network, with random weights.

    Args:
        config: The numbers of stages and modules, and the channel multiplier.
    """

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        widths = [max(2, round(count * config.width)) for count in _STAGE_CHANNELS[: config.stages]]
        first_width, last_width = widths[0], widths[-1]
        self.normalise = Normalise()

        self.encoder = nn.Sequential(build_conv_block(3, first_width, 3))
        self.encoder.extend(ResidualModule(first_width) for _ in range(config.residual_modules))
        for in_channels, out_channels in itertools.pairwise(widths):
            self.encoder.extend([build_conv_block(in_channels, out_channels, 3), nn.MaxPool2d(2)])

        self.decoder = nn.Sequential(
            *(InceptionModule(last_width) for _ in range(config.inception_modules))
        )
        for stage in range(config.stages - 1, 1, -1):
            width = widths[stage]
            self.decoder.append(_build_upsampling_block(width, width))
            self.decoder.append(build_conv_block(width, width, 3))
            self.decoder.append(build_conv_block(width, widths[stage - 1], 3))
        self.decoder.append(_build_upsampling_block(widths[1], first_width))
        self.head = nn.Conv2d(first_width, 2, 3, padding=1)

    def forward(self, pixels: Tensor) -> Tensor:
        """Compute the log probability of the foreground class.

        Args:
            pixels: uint8 RGB, N x H x W x 3. H and W are multiples of `config.stride`.

        Returns:
            float32 log probabilities, N x 1 x H x W.
        """
        logits = self.head(self.decoder(self.encoder(self.normalise(pixels)))).float()
        # Equals the two-class log softmax, and stays accurate for probabilities near 1.
        return functional.logsigmoid(logits[:, 1:] - logits[:, :1])

    def layer_names(self) -> list[str]:
        """Return one description per layer, in the order and wording of Table 1."""
        return [
            *map(_describe_layer, [*self.encoder, *self.decoder, self.head]),
            "Pixel classification",
        ]


def _describe_layer(layer: nn.Module) -> str:
    if isinstance(layer, nn.MaxPool2d):
        return "Max pooling 2×2"
    *_, last_conv = (
        module for module in layer.modules() if isinstance(module, nn.Conv2d | nn.ConvTranspose2d)
    )
    if isinstance(layer, InceptionModule | ResidualModule):
        return f"{type(layer).__name__.removesuffix('Module')} module, {last_conv.out_channels}"
    kind = "Transposed convolution" if last_conv.transposed else "Convolution"
    return f"{kind} 3×3, {last_conv.out_channels}"


class ResidualModule(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.stack = nn.Sequential(
            build_conv_block(channels, channels // 2, 1),
            build_conv_block(channels // 2, channels, 3),
            build_conv_block(channels, channels, 1),
        )
        self.shortcut = build_conv_block(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        return torch.add(self.stack(features), self.shortcut(features))


class InceptionModule(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(*(build_conv_block(channels, channels, kernel) for kernel in kernels))
            for kernels in ((1, 3), (1, 5), (1,))
        )
        # Table 2 concatenates three branches of 256 channels, yet outputs 256.
        self.projection = build_conv_block(3 * channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        projected: Tensor = self.projection(
            torch.cat([branch(features) for branch in self.branches], dim=1)
        )
        return projected


def _build_upsampling_block(in_channels: int, out_channels: int) -> nn.Sequential:
    conv = nn.ConvTranspose2d(
        in_channels, out_channels, 3, stride=2, padding=1, output_padding=1, bias=False
    )
    return nn.Sequential(conv, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))

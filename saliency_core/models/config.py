"""The schema of a model directory's config.json. This module must not import torch."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from saliency_core.base.images import get_size, resize_array, scale_to_area
from saliency_core.base.settings import Settings
from saliency_core.models.viewing import Viewing
from saliency_core.types import Array, Size

# A timm model name. Prefixes such as hf-hub: and local-dir: could reach pickled weights.
TimmName = Annotated[str, Field(pattern=r"^\w+(\.[\w-]+)?$")]


class ArchitectureConfig(Settings):
    """The properties of an architecture that training needs before the network is built."""

    has_classes: ClassVar[bool] = False  # The output is the log probability of a foreground class.
    has_encoder: ClassVar[bool] = False  # The encoder can be pretrained, and trained on hints.
    # The number of shifted views for `steady=True`. It is odd, so that the views also differ in
    # their offset within the cells of finer layers.
    steady_view_count: ClassVar[int] = 21

    @property
    def frozen_features(self) -> tuple[object, ...]:
        """The values that determine the frozen backbone's output; empty without a backbone."""
        return ()

    @property
    def hint_channels(self) -> int:
        """The channel count of the hint features that this network provides as a teacher."""
        return 0


class PaperConfig(ArchitectureConfig):
    """The configuration of `PaperNetwork`. The defaults are the paper's scenario S13.

    Args:
        stages: Number of convolution stages in the encoder, from 2 to 5.
        inception_modules: Number of inception modules at the bottleneck, from 0 to 8.
        residual_modules: Number of residual modules after the first stage, from 0 to 8.
        width: Multiplier of every channel count, above 0 and at most 4.
    """

    has_classes = True

    architecture: Literal["paper"] = "paper"
    stages: int = Field(default=3, ge=2, le=5)
    inception_modules: int = Field(default=3, ge=0, le=8)
    residual_modules: int = Field(default=1, ge=0, le=8)
    width: float = Field(default=1.0, gt=0, le=4)

    @property
    def stride(self) -> int:
        return 1 << (self.stages - 1)


class ReadoutConfig(ArchitectureConfig):
    steady_view_count = 5  # Each view costs a backbone forward pass.

    architecture: Literal["readout"] = "readout"
    backbone: TimmName
    layers: tuple[PositiveInt, ...]  # One-based indices of transformer blocks.
    backbone_channels: PositiveInt
    channels: PositiveInt = 64
    members: PositiveInt = 1
    dropout: float = Field(default=0.2, ge=0, lt=1)
    stride: PositiveInt = 14  # The backbone's patch size.

    @property
    def frozen_features(self) -> tuple[object, ...]:
        return self.backbone, self.layers

    @property
    def hint_channels(self) -> int:
        return self.channels * self.members


class StudentConfig(ArchitectureConfig):
    has_encoder = True

    architecture: Literal["student"] = "student"
    encoder: TimmName
    channels: PositiveInt = 48
    attention: NonNegativeInt = 0  # Number of transformer blocks on the coarsest feature map.
    stride: ClassVar[int] = 32


NetworkConfig = Annotated[
    PaperConfig | ReadoutConfig | StudentConfig, Field(discriminator="architecture")
]


class Preprocessing(Settings):
    """The network's input size in pixels. Colour normalisation is part of the network."""

    width: int = Field(ge=8, le=4096)
    height: int = Field(ge=8, le=4096)
    keep_aspect: bool = True  # If true, width x height only sets the area.
    multiple: PositiveInt = 1

    def get_input_size(self, image_size: Size, area_scale: float = 1.0) -> Size:
        """Return the input (width, height) for `image_size`, with its area times `area_scale`."""
        fixed_size = self.width, self.height
        area = area_scale * self.width * self.height
        if self.keep_aspect:
            return scale_to_area(image_size, area, self.multiple)
        return fixed_size if area_scale == 1 else scale_to_area(fixed_size, area, self.multiple)

    def resize_image(self, pixels: Array, area_scale: float = 1.0) -> Array:
        """Resize an image to the input size. Training and inference must both use this."""
        return resize_array(pixels, self.get_input_size(get_size(pixels), area_scale))


class ModelConfig(Settings):
    format: Literal[1] = 1
    network: NetworkConfig
    preprocessing: Preprocessing
    # The priority maps at these multiples of the input area are averaged.
    scales: tuple[Annotated[PositiveFloat, Field(le=16)], ...] = Field(default=(1.0,), min_length=1)
    viewing: Viewing | None = None  # If None, the network's output is the saliency map.
    dataset_viewing: dict[str, Viewing] = {}

    @property
    def outputs_class_probability(self) -> bool:
        return self.network.has_classes and not self.viewing

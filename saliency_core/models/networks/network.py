"""The base class of every architecture."""

from torch import Tensor, nn


class SaliencyNetwork(nn.Module):
    """A model's trainable part, which maps backbone output to log priorities, N x members x h x w.

    `ArchitectureConfig.has_encoder` and `hint_channels` say which optional methods are implemented.
    """

    def build_backbone(self) -> nn.Module:
        """Build the frozen feature extractor, whose input is uint8 N x H x W x 3."""
        return nn.Identity()

    def load_pretrained_encoder(self) -> None:
        raise NotImplementedError

    def compute_hints(self, inputs: Tensor) -> Tensor:
        """Return a teacher's hint features, N x h x w x `hint_channels`."""
        raise NotImplementedError

    @property
    def feature_channels(self) -> int:
        raise NotImplementedError

    def forward_with_features(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return a student's log priorities, and `feature_channels` features at stride 16."""
        raise NotImplementedError

"""Small models with random weights, which need no download."""

from contextlib import contextmanager

import pytest
import safetensors.torch
import timm
import torch

from saliency_core.models import build_network, storage
from saliency_core.models.config import ModelConfig

BACKBONE = "test_vit.r160_in1k"
READOUT = {
    "architecture": "readout",
    "backbone": BACKBONE,
    "layers": [1, 2],
    "backbone_channels": 64,
    "channels": 8,
    "members": 2,
    "stride": 16,
}
STUDENT = {
    "architecture": "student",
    "encoder": "test_resnet",
    "channels": 8,
    "attention": 1,
}


def serialise_random_weights(module):
    """Add noise to every parameter first, since zero-initialised layers would mask errors."""
    for parameter in module.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return safetensors.torch.save(module.state_dict())


def write_model(directory, network):
    preprocessing = {"width": 192, "height": 128, "multiple": 32}
    config = ModelConfig(network=network, preprocessing=preprocessing, viewing={})
    weights = serialise_random_weights(build_network(config.network))
    storage.write_model_directory(directory, config, {storage.WEIGHTS_FILE: weights})
    return directory


@contextmanager
def use_tiny_backbone(cache):
    """Make `cache` the Hub cache, holding BACKBONE with random weights."""
    repository = cache / f"models--timm--{BACKBONE}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text("0" * 40)
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    torch.manual_seed(0)
    (snapshot / storage.WEIGHTS_FILE).write_bytes(
        serialise_random_weights(timm.create_model(BACKBONE))
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
        yield cache

import pytest
import torch
from torch import nn

from saliency_core.models.config import PaperConfig
from saliency_core.models.paper import SCENARIOS, InceptionModule, PaperNetwork, ResidualModule


def describe_layer(module):
    if isinstance(module, InceptionModule | ResidualModule):
        return type(module).__name__
    if isinstance(module, nn.MaxPool2d):
        return f"pool {module.kernel_size}"
    if isinstance(module, nn.Sequential):
        assert [type(layer) for layer in module[1:]] == [nn.BatchNorm2d, nn.ReLU]
        module = module[0]
    kind = "transposed" if isinstance(module, nn.ConvTranspose2d) else "conv"
    return f"{kind} {module.kernel_size[0]}, {module.out_channels}"


def test_scenario_s13_matches_tables_1_and_2():
    network = PaperNetwork(PaperConfig())
    assert SCENARIOS["S13"] == (3, 3, 1)
    assert [*map(describe_layer, network.encoder)] == [
        "conv 3, 64",
        "ResidualModule",
        "conv 3, 128",
        "pool 2",
        "conv 3, 256",
        "pool 2",
    ]
    assert [*map(describe_layer, [*network.decoder, network.head])] == [
        *["InceptionModule"] * 3,
        "transposed 3, 256",
        "conv 3, 256",
        "conv 3, 128",
        "transposed 3, 64",
        "conv 3, 2",
    ]
    residual = network.encoder[1]
    assert [*map(describe_layer, [*residual.stack, residual.shortcut])] == [
        "conv 1, 32",
        "conv 3, 64",
        "conv 1, 64",
        "conv 1, 64",
    ]
    for inception in network.decoder[:3]:
        assert [[*map(describe_layer, branch)] for branch in inception.branches] == [
            ["conv 1, 256", "conv 3, 256"],
            ["conv 1, 256", "conv 5, 256"],
            ["conv 1, 256"],
        ]
        assert describe_layer(inception.projection) == "conv 1, 256"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_scenario_gives_a_probability_for_each_pixel(scenario):
    stages, inceptions, residuals = SCENARIOS[scenario]
    network = PaperNetwork(
        PaperConfig(
            stages=stages, inception_modules=inceptions, residual_modules=residuals, width=0.1
        )
    )
    module_types = [type(module) for module in network.modules()]
    assert [
        module_types.count(kind) for kind in (nn.MaxPool2d, InceptionModule, ResidualModule)
    ] == [
        stages - 1,
        inceptions,
        residuals,
    ]
    probability = network(torch.full((2, 32, 48, 3), 99, dtype=torch.uint8)).exp()
    assert probability.shape == (2, 1, 32, 48)
    assert 0 < probability.min() <= probability.max() < 1

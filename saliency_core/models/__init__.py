"""Registries of the architectures and baselines. Each module is imported on first use.

A network maps its input to log priorities, N x members x h x w; inference averages the members.
A baseline maps an RGB image to a non-negative saliency map.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from saliency_core.models.config import NetworkConfig
    from saliency_core.models.networks.network import SaliencyNetwork

ARCHITECTURES = {
    "paper": "saliency_core.models.paper:PaperNetwork",
    "readout": "saliency_core.models.networks.readout:ReadoutNetwork",
    "student": "saliency_core.models.networks.student:StudentNetwork",
}
BASELINES = {
    "centre": "saliency_core.models.baselines.centre:predict_centre",
    "spectral-residual": (
        "saliency_core.models.baselines.spectral_residual:predict_spectral_residual"
    ),
    "itti": "saliency_core.models.baselines.itti:predict_itti",
    "gbvs": "saliency_core.models.baselines.gbvs:predict_gbvs",
    "aim": "saliency_core.models.baselines.aim:predict_aim",
    "bms": "saliency_core.models.baselines.bms:predict_bms",
    "cas": "saliency_core.models.baselines.cas:predict_cas",
}


def build_network(config: NetworkConfig) -> SaliencyNetwork:
    """Build the trainable part of a model, with random weights."""
    network: SaliencyNetwork = resolve_name(ARCHITECTURES[config.architecture])(config)
    return network

"""The trainable module (a network and one viewing per data set) and its optimiser."""

import fnmatch
import math
from contextlib import nullcontext
from typing import Self

import torch
from timm.optim import Muon
from torch import Tensor, nn

from saliency_core.errors import SaliencyError
from saliency_core.models import build_network, storage
from saliency_core.models.networks.network import SaliencyNetwork
from saliency_core.models.runtime.torch_runtime import (
    has_fast_bfloat16,
    load_network,
    prepare_for_inference,
)
from saliency_core.models.viewing import Viewing
from saliency_core.training.distillation import build_hint_head
from saliency_core.training.precision import Float32DepthwiseMode, Float32Muon
from saliency_core.training.recipe import OptimiserConfig, Recipe

# Learning rate multiplier: viewing parameters must change much more than network weights.
_VIEWING_RATE_FACTOR = 5.0
_WARM_UP_FRACTION = 0.05

CPU = torch.device("cpu")


class TrainingModule(nn.Module):
    def __init__(self, recipe: Recipe, resuming: bool = False, device: torch.device = CPU) -> None:
        """With `resuming`, do not load `recipe.start_from`, which may have changed or be gone."""
        super().__init__()
        self.freeze_batch_norm = recipe.freeze_batch_norm
        self.autocast_dtype: torch.dtype | None = None
        self.network = (
            build_network(recipe.model.network) if resuming else _build_initial_network(recipe)
        )
        self.network.to(memory_format=torch.channels_last)
        layers = dict(self.network.named_modules())
        for pattern in recipe.frozen:
            if not (names := fnmatch.filter(layers, pattern)):
                raise SaliencyError(f"frozen: The network has no layer '{pattern}'.")
            for name in names:
                layers[name].requires_grad_(False)

        self.to_hints = build_hint_head(recipe, self.network)

        viewings = _get_initial_viewings(recipe, resuming)
        vectors = torch.stack([torch.tensor(viewing.to_vector()) for viewing in viewings])
        self.viewing = nn.Parameter(vectors, recipe.model.viewing is not None)
        self.learns_viewing: Tensor
        learns_viewing = torch.tensor([[source.own_viewing] for source in recipe.data])
        self.register_buffer("learns_viewing", learns_viewing, persistent=False)
        # Stored as a function, so that the backbone is in neither state_dict() nor parameters().
        backbone = nn.Identity() if recipe.caches_features else self.network.build_backbone()
        self.backbone = prepare_for_inference(backbone, device).forward
        self.to(device)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.modules():
            if self.freeze_batch_norm and isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, inputs: Tensor, source: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Return the log priorities, each image's viewing vector, and the predicted hints."""
        viewing = self.viewing.where(self.learns_viewing, self.viewing.detach())[source]
        dtype = self.autocast_dtype
        with torch.autocast(inputs.device.type, dtype) if dtype else nullcontext():
            inputs = self.backbone(inputs)
            with Float32DepthwiseMode() if torch.is_autocast_enabled("cpu") else nullcontext():
                if self.to_hints is None:
                    return self.network(inputs).float(), viewing, None
                priority, features = self.network.forward_with_features(inputs)
            return priority.float(), viewing, self.to_hints(features.permute(0, 2, 3, 1)).float()


def _get_initial_viewings(recipe: Recipe, resuming: bool) -> list[Viewing]:
    """Return a viewing per data set, inherited from the starting model or teacher if it has one."""
    parent = recipe.start_from or recipe.teacher
    config = storage.resolve_config(parent) if parent and not resuming else recipe.model
    inherited = config.dataset_viewing if parent else {}
    configured = recipe.model.viewing or Viewing()
    default = config.viewing or configured
    return [
        inherited.get(source.name, default) if source.own_viewing else configured
        for source in recipe.data
    ]


def _build_initial_network(recipe: Recipe) -> SaliencyNetwork:
    if recipe.start_from:
        return _load_starting_network(recipe.start_from, recipe)
    network = build_network(recipe.model.network)
    if recipe.pretrained_encoder:
        network.load_pretrained_encoder()
    return network


def _load_starting_network(model: str, recipe: Recipe) -> SaliencyNetwork:
    directory = storage.resolve_model_directory(model)
    if storage.read_config(directory).network != recipe.model.network:
        raise SaliencyError(
            f"start_from: The network of {model} differs from model.network. "
            "Remove the recipe's [model] table to use that model's config."
        )
    network = load_network(recipe.model.network, directory / storage.WEIGHTS_FILE)
    batch_counts = (
        buffer for name, buffer in network.named_buffers() if name.endswith("num_batches_tracked")
    )
    if not (recipe.freeze_batch_norm or all(batch_counts)):
        raise SaliencyError(
            f"{model} was trained without batch statistics, and using them would corrupt it. "
            "Remove freeze_batch_norm = false."
        )
    return network.train()


def build_optimiser(config: OptimiserConfig, module: TrainingModule) -> torch.optim.Optimizer:
    grouped: dict[tuple[float, float], list[nn.Parameter]] = {
        (_VIEWING_RATE_FACTOR, 0): [module.viewing]
    }
    for name, parameter in module.named_parameters():
        if parameter is module.viewing:
            continue
        rate = config.encoder_rate if name.startswith("network.encoder.") else 1
        decay = config.weight_decay if parameter.ndim > 1 else 0
        grouped.setdefault((rate, decay), []).append(parameter)
    groups = [
        {"params": parameters, "peak_rate": rate * config.learning_rate, "weight_decay": decay}
        for (rate, decay), parameters in grouped.items()
    ]
    if config.name == "sgd":
        return torch.optim.SGD(groups, momentum=config.momentum)
    if config.name == "muon":
        # Muon falls back to AdamW for non-matrices. The viewings are 2-D, but are stacked vectors.
        groups[0]["use_fallback"] = True
        muon_class = Muon if has_fast_bfloat16(module.viewing.device) else Float32Muon
        return muon_class(groups, momentum=config.momentum, nesterov=True)
    return torch.optim.AdamW(groups, betas=(config.momentum, 0.99), fused=True)


def set_learning_rate(
    optimiser: torch.optim.Optimizer, config: OptimiserConfig, run_fraction: float
) -> None:
    """Apply the schedule at `run_fraction`, the completed share of the run from 0 to 1."""
    factor = min(run_fraction / _WARM_UP_FRACTION, (1 + math.cos(math.pi * run_fraction)) / 2)
    for group in optimiser.param_groups:
        group["lr"] = group["peak_rate"] * (factor if config.schedule == "cosine" else 1)

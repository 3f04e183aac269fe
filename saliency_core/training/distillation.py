"""Distillation losses between a student and its teacher's priorities and hints (features)."""

import torch
from torch import Tensor, nn

from saliency_core.errors import SaliencyError
from saliency_core.metrics.objective import SPATIAL_AXES, TargetMaps
from saliency_core.models import storage
from saliency_core.models.networks.network import SaliencyNetwork
from saliency_core.models.viewing import Viewing, priority_to_density
from saliency_core.training.recipe import Recipe
from saliency_core.types import Size


def build_hint_head(recipe: Recipe, student: SaliencyNetwork) -> nn.Module | None:
    """Build the training-only projection from the student's features to the teacher's."""
    if not (recipe.teacher and recipe.loss.hints):
        return None
    if not (channels := storage.resolve_config(recipe.teacher).network.hint_channels):
        raise SaliencyError("loss.hints requires a readout, such as 'accurate', as the teacher.")
    student_channels, hidden_channels = student.feature_channels, recipe.hint_layer
    output_layer = nn.Linear(hidden_channels or student_channels, channels)
    return (
        nn.Sequential(nn.Linear(student_channels, hidden_channels), nn.ReLU(), output_layer)
        if hidden_channels
        else output_layer
    )


def compute_priority_loss(student: Tensor, teacher: Tensor, valid: Tensor, size: Size) -> Tensor:
    """Return KL + 1 - CC, without a centre bias so that the image's edges contribute too."""
    viewing = torch.tensor(Viewing(blur=0.015).to_vector())
    viewing = viewing.to(student.device, non_blocking=student.is_cuda)  # Avoids a synchronisation.
    student, teacher = (
        priority_to_density(priority, viewing, size, centre_bias=0, xp=torch)
        for priority in (student, teacher)
    )
    targets = TargetMaps(teacher, valid, torch)
    loss: Tensor = targets.kl(student) + 1 - targets.cc(student)
    return loss


def compute_hint_loss(predicted: Tensor, hints: Tensor, standardise: bool) -> Tensor:
    """Return each image's mean cosine distance between `predicted` and `hints`."""
    if standardise:
        # Their norm is dominated by a mean that all positions share, which carries no signal.
        standardised = nn.functional.batch_norm(hints.flatten(0, 2), None, None, training=True)
        hints = standardised.view_as(hints)
    return 1 - torch.cosine_similarity(predicted, hints, dim=-1).mean(SPATIAL_AXES)

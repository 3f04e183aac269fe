"""The training objective: differentiable metrics, and the paper's two-class cross-entropy."""

import torch
from torch import Tensor

from saliency_core.metrics.objective import SPATIAL_AXES, TargetMaps
from saliency_core.models.viewing import priority_to_density
from saliency_core.training import distillation
from saliency_core.training.data.batches import TrainingBatch
from saliency_core.training.recipe import LossConfig, Recipe


def compute_losses(
    recipe: Recipe,
    batch: TrainingBatch,
    priority: Tensor,
    viewing: Tensor,
    hints: Tensor | None = None,
) -> dict[str, Tensor]:
    """Return the total loss and each term per example. A term without ground truth is NaN."""
    weights = recipe.loss
    valid = batch.valid[:, None]
    ground_truth = batch.density[:, None]
    fixations = batch.fixations[:, None]
    size = ground_truth.shape[-1], ground_truth.shape[-2]
    if recipe.model.viewing:
        predicted = priority_to_density(priority, viewing[:, None], size, xp=torch)
    else:
        priority = torch.nn.functional.interpolate(priority, size[::-1], mode="bilinear")
        predicted = priority.exp()

    has_density, has_fixations = ground_truth.sum(SPATIAL_AXES) > 0, fixations.sum(SPATIAL_AXES) > 0
    targets = TargetMaps(ground_truth, valid, torch)
    nss_sum = (targets.standardise(predicted) * fixations).sum(SPATIAL_AXES)
    terms = {
        "kl": targets.kl(predicted),
        "cc": targets.cc(predicted),
        "nss": nss_sum / fixations.sum(SPATIAL_AXES).clamp(min=1),
    }
    loss = weights.kl * terms["kl"] + weights.cc * (1 - terms["cc"]) - weights.nss * terms["nss"]
    if recipe.model.outputs_class_probability:
        terms |= _compute_classification_terms(weights, priority, targets)
        loss = loss + weights.cross_entropy * terms["cross_entropy"]
    loss = loss * has_density
    if batch.teacher.numel():
        priority_loss = distillation.compute_priority_loss(
            priority, batch.teacher[:, None], valid, size
        )
        loss = loss + weights.distillation * priority_loss
    if hints is not None and batch.hints.numel():
        hint_loss = distillation.compute_hint_loss(hints, batch.hints, weights.standardise_hints)
        loss = loss + weights.hints * hint_loss[:, None]
    elif hints is not None:
        # Distributed training requires a gradient for every parameter in every step.
        loss = loss + 0 * hints.sum()

    masked_terms = {
        name: value.where(has_fixations if name == "nss" else has_density, torch.nan)
        for name, value in terms.items()
    }
    return {name: value.mean(1) for name, value in {"loss": loss, **masked_terms}.items()}


def _compute_classification_terms(
    weights: LossConfig, log_foreground: Tensor, targets: TargetMaps
) -> dict[str, Tensor]:
    """Return the cross-entropy and accuracies of foreground/background classification."""
    ground_truth, valid = targets.maps, targets.valid
    foreground = ground_truth > weights.foreground_threshold * ground_truth.amax(
        SPATIAL_AXES, keepdim=True
    )
    log_background = (-log_foreground.expm1()).clamp(min=1e-30).log()
    cross_entropy = -torch.where(
        foreground, weights.foreground_weight * log_foreground, log_background
    )
    correct = (log_foreground > log_background) == foreground
    recalls = [
        (correct & class_mask).sum(SPATIAL_AXES) / class_mask.sum(SPATIAL_AXES).clamp(min=1)
        for class_mask in (foreground & valid, ~foreground & valid)
    ]
    return {
        "cross_entropy": targets.mean(cross_entropy),
        "accuracy": targets.mean(correct),
        "background_accuracy": targets.mean(~foreground),
        "balanced_accuracy": (recalls[0] + recalls[1]) / 2,
    }

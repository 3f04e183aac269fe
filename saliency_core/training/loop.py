"""The training loop."""

import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from accelerate.state import PartialState
from accelerate.utils import broadcast, gather_object
from torch.nn.parallel import DistributedDataParallel

from saliency_core.base.files import check_writable, csv_text, remove_partial_files, write_file
from saliency_core.base.parallel import CORE_COUNT
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.data import Dataset
from saliency_core.errors import SaliencyError
from saliency_core.models.runtime.torch_runtime import select_device
from saliency_core.training.checkpoints import (
    BEST_CHECKPOINT,
    LAST_CHECKPOINT,
    Record,
    RunningMeans,
    TrainerState,
    restore_checkpoint,
    save_checkpoint,
)
from saliency_core.training.data.batches import (
    HINT_STRIDE,
    BatchDataset,
    TrainingBatch,
    group_into_batches,
    plan_epoch,
)
from saliency_core.training.data.cache import ArrayCache
from saliency_core.training.data.examples import TrainingExample, prepare_examples
from saliency_core.training.data.teacher import LiveTeacher
from saliency_core.training.losses import compute_losses
from saliency_core.training.module import TrainingModule, build_optimiser, set_learning_rate
from saliency_core.training.precision import select_autocast_dtype
from saliency_core.training.recipe import Recipe

CURVES_FILE = "curves.csv"
CURVES_FORMAT = 1


def fit_model(
    recipe: Recipe,
    datasets: Sequence[Dataset],
    run_directory: Path,
    cache_directory: Path,
    *,
    workers: int = 0,
    checkpoint_seconds: float = 60,
    progress: ProgressCallback = ignore_progress,
) -> tuple[TrainingModule, list[TrainingExample], TrainerState]:
    """Train or resume the run in `run_directory`, saving at least every `checkpoint_seconds`.

    Returns:
        The module (with the best epoch's weights in the main process), the validation examples
        and the final state.
    """
    torch.set_num_threads(min(torch.get_num_threads(), CORE_COUNT))
    # cuDNN recompiles its attention kernel for each input size.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # Without `cpu`, torchrun's processes on a machine with no GPU would train independently.
    process = PartialState(cpu=select_device().type == "cpu")
    device, rank, process_count = process.device, process.process_index, process.num_processes
    last_path, best_path = run_directory / LAST_CHECKPOINT, run_directory / BEST_CHECKPOINT
    progress = progress if process.is_main_process else ignore_progress
    if process.is_main_process:
        check_writable(run_directory)
        remove_partial_files([last_path, best_path])

    with torch.random.fork_rng():  # Restores the caller's random state on exit.
        torch.manual_seed(recipe.seed)
        resuming = last_path.exists()
        # Build the networks first, so that a bad recipe fails before the slow data preparation.
        module = TrainingModule(recipe, resuming, device)
        module.autocast_dtype = select_autocast_dtype(recipe.precision, device)
        teacher = None
        if recipe.teacher and recipe.live_teacher:
            teacher = LiveTeacher(recipe.teacher, recipe.model.preprocessing, device)
        training, validation = prepare_examples(
            recipe, datasets, ArrayCache(cache_directory), device, progress
        )
        model = DistributedDataParallel(module) if process_count > 1 else module
        optimiser = build_optimiser(recipe.optimiser, module)
        scaler = torch.amp.GradScaler(device.type, enabled=module.autocast_dtype == torch.float16)
        components = {"trainee": module, "optimiser": optimiser}
        components |= {"scaler": scaler} if scaler.is_enabled() else {}
        identity = _compute_run_identity(recipe, [*training, *validation], process_count)
        state = restore_checkpoint(last_path, identity, components) if resuming else TrainerState()
        process.wait_for_everyone()
        saved_at = time.monotonic()

        def save_state(path: Path) -> None:
            nonlocal saved_at
            _check_finite_weights(module, recipe)
            state.seconds += time.monotonic() - saved_at
            saved_at = time.monotonic()
            if process.is_main_process:
                save_checkpoint(path, identity, state, components)

        while state.epoch < recipe.epochs:
            plan = plan_epoch(recipe, training, state.epoch)
            step_count = len(plan) // process_count
            if not step_count:
                raise SaliencyError(
                    f"An epoch has fewer batches ({len(plan)}) than processes ({process_count})."
                )
            dataset = BatchDataset(
                recipe, plan[: step_count * process_count], [recipe.seed, state.epoch]
            )
            batches = _load_batches(dataset, teacher, workers, state.step)
            model.train()
            description = f"Epoch {state.epoch + 1}/{recipe.epochs}"
            for batch in progress(batches, description, step_count - state.step):
                # Seed dropout from the step, so that a resumed run draws the same masks.
                seed = np.random.SeedSequence([recipe.seed, state.epoch, state.step, rank])
                torch.manual_seed(int(seed.generate_state(1)[0]))
                run_fraction = (state.epoch + (state.step + 0.5) / step_count) / recipe.epochs
                set_learning_rate(optimiser, recipe.optimiser, run_fraction)
                losses = compute_losses(recipe, batch, *model(batch.inputs, batch.source))
                # Divide by the nominal batch size, so that a partial batch takes a smaller step.
                scaler.scale(losses["loss"].sum() / recipe.batch_size).backward()
                scaler.step(optimiser)
                scaler.update()
                optimiser.zero_grad()
                state.tally.add(losses)
                state.step += 1
                if time.monotonic() - saved_at > checkpoint_seconds:
                    save_state(last_path)

            _check_finite_weights(module, recipe)
            broadcast(list(module.buffers()))  # Batch norm statistics diverge between processes.
            dataset = BatchDataset(recipe, group_into_batches(recipe, validation), None)
            val_means = _run_validation(recipe, module, _load_batches(dataset, teacher, workers))
            state.epoch, state.step = state.epoch + 1, 0
            seconds = state.seconds + time.monotonic() - saved_at
            row = {"format": CURVES_FORMAT, "epoch": state.epoch, "seconds": seconds}
            row |= {f"train_{name}": mean for name, mean in state.tally.compute_means().items()}
            state.curves.append(row | val_means)
            state.tally = RunningMeans()
            if val_means["val_loss"] < state.best_loss:
                state.best_loss = val_means["val_loss"]
                save_state(best_path)
            if process.is_main_process:
                write_file(run_directory / CURVES_FILE, csv_text(state.curves))
            save_state(last_path)

    if process.is_main_process:
        restore_checkpoint(best_path, identity, {"trainee": module})
    module.autocast_dtype = None
    return module.eval(), validation, state


def _load_batches(
    dataset: BatchDataset, teacher: LiveTeacher | None, workers: int, start_step: int = 0
) -> Iterator[TrainingBatch]:
    """Yield this process's batches on its device, labelled by `teacher` if there is one."""
    process = PartialState()
    rank, on_cuda = process.process_index, process.device.type == "cuda"
    steps = dataset.group_into_steps(process.num_processes)[start_step:]
    for tensors in torch.utils.data.DataLoader(
        dataset,
        batch_size=None,
        sampler=[step[rank] for step in steps if rank < len(step)],
        num_workers=workers,
        pin_memory=on_cuda,
        generator=torch.Generator(),
    ):
        batch = TrainingBatch(*(item.to(process.device, non_blocking=on_cuda) for item in tensors))
        if teacher and batch.teacher.numel():
            hint_shape = [side // HINT_STRIDE for side in batch.inputs.shape[1:3]]
            priorities, hints = teacher.label_batch(
                batch.inputs,
                batch.teacher.shape[1:],
                hint_shape if dataset.recipe.loss.hints else None,
            )
            batch = batch._replace(teacher=priorities, hints=hints)
        yield batch


def _check_finite_weights(module: TrainingModule, recipe: Recipe) -> None:
    if not torch.nn.utils.get_total_norm(module.parameters()).isfinite():
        rate = recipe.optimiser.learning_rate
        raise SaliencyError(f"Non-finite weights. Lower optimiser.learning_rate ({rate:g}).")


@torch.no_grad()
def _run_validation(
    recipe: Recipe, module: TrainingModule, batches: Iterator[TrainingBatch]
) -> Record:
    """Return the macro average of each loss term over data sets, and CC, KL and NSS for each."""
    module.eval()
    local_results = []
    for batch in batches:
        losses = compute_losses(recipe, batch, *module(batch.inputs, batch.source))
        local_results.append(
            (batch.source.cpu(), {name: values.cpu() for name, values in losses.items()})
        )
    by_dataset: dict[str, RunningMeans] = defaultdict(RunningMeans)
    for sources, losses in gather_object(local_results):
        for index in sources.unique().tolist():
            by_dataset[recipe.data[index].name].add(
                {name: values[sources == index] for name, values in losses.items()}
            )
    by_term = defaultdict(list)
    details = {}
    for dataset_name, running_means in by_dataset.items():
        for name, mean in running_means.compute_means().items():
            by_term[f"val_{name}"].append(mean)
            if name in ("cc", "kl", "nss"):
                details[f"val_{name}/{dataset_name}"] = mean
    return {name: math.fsum(means) / len(means) for name, means in by_term.items()} | details


def _compute_run_identity(
    recipe: Recipe, examples: Sequence[TrainingExample], process_count: int
) -> Record:
    """Return the values that must match for a run to resume."""
    # The names of cached files are content hashes.
    file_names = "".join(
        path.name
        for example in examples
        for path in (example.input_path, example.density_path, example.teacher_path)
        if path
    )
    return {
        "recipe": recipe.to_json(),
        "data": hashlib.sha256(file_names.encode()).hexdigest(),
        "number of processes": process_count,
    }

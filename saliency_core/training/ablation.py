"""The paper's Table 8, and further variants of its full network, over several seeds."""

import json
import shutil
import statistics
import timeit
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate.state import PartialState
from pydantic import Field
from torch.utils.flop_counter import FlopCounterMode

from saliency_core.base.files import (
    check_writable,
    compute_digest,
    csv_text,
    sanitise_file_name,
    write_file,
)
from saliency_core.base.manifest import OutputManifest
from saliency_core.base.progress import ProgressCallback, ignore_progress
from saliency_core.base.settings import Settings, read_settings_file
from saliency_core.data import Dataset
from saliency_core.data.hashes import hash_ground_truth, hash_stimuli
from saliency_core.errors import SaliencyError, check_format, format_names
from saliency_core.evaluation import evaluate
from saliency_core.evaluation.results import ABLATION_FORMAT, TABLE_8
from saliency_core.models.config import ModelConfig, PaperConfig
from saliency_core.models.loading import create_model
from saliency_core.models.paper import SCENARIOS, PaperNetwork
from saliency_core.models.runtime.torch_runtime import (
    InferenceModule,
    select_device,
    wrap_for_numpy,
)
from saliency_core.training.checkpoints import Record
from saliency_core.training.data.examples import split_samples
from saliency_core.training.loop import fit_model
from saliency_core.training.recipe import DataSourceConfig, Recipe

_TABLE_FILES = "runs.csv", "curves.csv"
_FULL_SCENARIO = "S13"
_METRICS = ("nss", "sim", "auc_judd", "auc_borji", "cc")


class AblationConfig(Settings):
    seeds: tuple[int, ...] = Field(default=(0, 1, 2), min_length=1)
    scenarios: tuple[str, ...] = tuple(SCENARIOS)
    subfolder: str = Field(
        default="", pattern=r"^[\w-]*$"
    )  # Separates its results from other ablations'.
    base: Recipe
    # Overrides of the base recipe, each run on S13. `fraction` subsamples every data set.
    variants: dict[str, dict[str, Any]] = {}


class AblationRun(NamedTuple):
    scenario: str
    variant: str
    recipe: Recipe

    @property
    def key(self) -> Record:
        return {
            "format": ABLATION_FORMAT,
            "scenario": self.scenario,
            "variant": self.variant,
            "seed": self.recipe.seed,
        }


def scale_to_full_size(recipe: Recipe) -> Recipe:
    """Return `recipe` with the paper's network width and 224 x 224 input."""
    model = recipe.model
    return recipe.replaced(
        model=model.replaced(
            network=model.network.replaced(width=1.0),
            preprocessing=model.preprocessing.replaced(width=224, height=224),
        )
    )


def plan_runs(ablation: AblationConfig) -> list[AblationRun]:
    """List the runs in seed order, so that an unfinished ablation covers every scenario."""
    if unknown := [name for name in ablation.scenarios if name not in SCENARIOS]:
        raise SaliencyError(f"Unknown scenario {format_names(unknown)}. Expected S1 to S13.")
    if not isinstance(ablation.base.model.network, PaperConfig):
        raise SaliencyError("An ablation's base recipe must use the paper's network.")
    cases: list[tuple[str, str, Record]] = [(name, TABLE_8, {}) for name in ablation.scenarios]
    cases += [(_FULL_SCENARIO, name, changes) for name, changes in ablation.variants.items()]
    return [
        AblationRun(
            scenario, variant, _build_run_recipe(ablation.base, scenario, seed, variant, changes)
        )
        for seed in ablation.seeds
        for scenario, variant, changes in cases
    ]


def run_ablation(
    ablation: AblationConfig,
    datasets: Sequence[Dataset],
    output_directory: Path,
    work_directory: Path,
    cache_directory: Path,
    *,
    workers: int = 0,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[Record]:
    """Train and score the runs that have no record yet, and update runs.csv and curves.csv.

    Args:
        ablation: The base recipe, scenarios, variants and seeds.
        datasets: One data set for each entry of `ablation.base.data`.
        output_directory: Receives the two tables, and a JSON record per run in runs/.
        work_directory: Holds the checkpoints of the run in progress.
        cache_directory: Holds the preprocessed inputs and targets.
        workers: The number of data loader processes; 0 loads in the training process.
        overwrite: Whether to replace tables that this program did not write.
        progress: Wraps each long loop.

    Yields:
        The scenario, variant, seed and scores of each run, including those finished earlier.

    Raises:
        SaliencyError: If `ablation` is invalid, or a record is of another recipe or other data.
    """
    runs = plan_runs(ablation)
    check_writable(output_directory)
    data_hashes = [_hash_dataset(dataset) for dataset in datasets]
    records = {
        index: _read_record(run, data_hashes, output_directory) for index, run in enumerate(runs)
    }
    manifest = OutputManifest(overwrite)
    manifest.check_replaceable(*(output_directory / name for name in _TABLE_FILES))
    for index, run in enumerate(runs):
        if records[index] is None:
            # Ablations share `work_directory`; the digest keeps their checkpoints apart.
            digest = compute_digest([_dump_recipe(run.recipe), data_hashes])
            run_directory = work_directory / f"{_get_run_name(run)}-{digest[:8]}"
            record = _train_and_score(
                run, datasets, run_directory, cache_directory, workers, progress
            )
            if not PartialState().is_main_process:
                continue
            records[index] = record | {"data": data_hashes}
            write_file(_get_record_path(run, output_directory), json.dumps(records[index]) + "\n")
            shutil.rmtree(run_directory)
            _write_tables(runs, records, output_directory, manifest, {})
        yield run.key | (records[index] or {})["scores"]
    if PartialState().is_main_process:
        # Measure all latencies together at the end, so that the load is the same for each.
        models = {run.recipe.model.model_dump_json(): run.recipe.model for run in runs}
        model_costs = {key: measure_costs(model) for key, model in models.items()}
        _write_tables(runs, records, output_directory, manifest, model_costs)


def measure_costs(model: ModelConfig) -> Record:
    """Return the layers, parameter count, and FLOPs and CPU latency for one image."""
    assert isinstance(model.network, PaperConfig)
    network = PaperNetwork(model.network).eval()
    pixels = torch.zeros(
        1, model.preprocessing.height, model.preprocessing.width, 3, dtype=torch.uint8
    )
    with torch.no_grad():
        with FlopCounterMode(display=False) as counter:
            network(pixels)
        seconds = statistics.median(timeit.repeat(lambda: network(pixels), number=1, repeat=31))
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "flops": counter.get_total_flops(),
        "latency_ms": 1000 * seconds,
        "layers": " > ".join(network.layer_names()),
    }


def _build_run_recipe(
    base: Recipe, scenario: str, seed: int, variant: str, changes: Record
) -> Recipe:
    values: Record = base.model_dump() | {"seed": seed}
    count_keys = ("stages", "inception_modules", "residual_modules")
    values["model"]["network"] |= dict(zip(count_keys, SCENARIOS[scenario], strict=True))
    for key, change in changes.items():
        if key == "fraction":
            # Keep the step count constant, so that only the amount of data differs.
            values["data"] = [
                source
                | {"fraction": source["fraction"] * change, "repeat": source["repeat"] / change}
                for source in values["data"]
            ]
        else:
            values[key] = values.get(key, {}) | change if isinstance(change, dict) else change
    return Recipe.from_values(values, f"variant {variant}")


def _train_and_score(
    run: AblationRun,
    datasets: Sequence[Dataset],
    run_directory: Path,
    cache_directory: Path,
    workers: int,
    progress: ProgressCallback,
) -> Record:
    recipe = run.recipe
    module, _, state = fit_model(
        recipe, datasets, run_directory, cache_directory, workers=workers, progress=progress
    )
    if not PartialState().is_main_process:
        return {}
    network = wrap_for_numpy(InferenceModule(module.network), select_device())
    model = create_model(run.scenario, recipe.model, network)
    means = [
        evaluate(dataset, model).mean
        for dataset in map(_get_validation_set, datasets, recipe.data, strict=True)
        if dataset
    ]
    best_row = min(state.curves, key=lambda row: row["val_loss"])
    scores = {"best_epoch": best_row["epoch"], "seconds": state.seconds}
    scores |= {
        name: value for name, value in best_row.items() if name.endswith(("loss", "accuracy"))
    }
    for name in _METRICS:
        if values := [mean[name] for mean in means if name in mean]:
            scores[name] = statistics.fmean(values)
    curves = [
        {name: value for name, value in row.items() if "/" not in name} for row in state.curves
    ]
    return run.key | {"recipe": _dump_recipe(recipe), "scores": scores, "curves": curves}


def _get_validation_set(dataset: Dataset, source: DataSourceConfig) -> Dataset:
    return replace(dataset, samples=split_samples(dataset, source, include_unlabelled=False)[1])


def _dump_recipe(recipe: Recipe) -> Record:
    return recipe.model_dump(mode="json", exclude_defaults=True)


def _hash_dataset(dataset: Dataset) -> str:
    samples = [sample for sample in dataset if sample.split != "test"]
    return compute_digest([hash_ground_truth(samples), hash_stimuli(samples)])


def _get_run_name(run: AblationRun) -> str:
    return sanitise_file_name(f"{run.scenario}-{run.variant}-{run.recipe.seed}")


def _get_record_path(run: AblationRun, output_directory: Path) -> Path:
    return output_directory / "runs" / f"{_get_run_name(run)}.json"


def _read_record(run: AblationRun, data_hashes: list[str], output_directory: Path) -> Record | None:
    """Return the record of `run`, or None if it has not finished."""
    if not (path := _get_record_path(run, output_directory)).exists():
        return None
    content = read_settings_file(path)
    record: Record = content if isinstance(content, dict) else {}
    check_format(record.get("format"), ABLATION_FORMAT, path)
    if record.get("recipe") != _dump_recipe(run.recipe):
        raise SaliencyError(
            f"{output_directory} contains runs of another recipe. Choose another output directory."
        )
    if record.get("data") != data_hashes:
        kind = "other" if "data" in record else "unrecorded"
        raise SaliencyError(
            f"{output_directory} contains runs on {kind} data. Choose another output directory."
        )
    return record


def _write_tables(
    runs: list[AblationRun],
    records: dict[int, Record | None],
    output_directory: Path,
    manifest: OutputManifest,
    model_costs: dict[str, Record],
) -> None:
    rows, curves = [], []
    for index, run in enumerate(runs):
        if record := records[index]:
            model = run.recipe.model
            architecture = model.network.model_dump(exclude={"architecture"})
            architecture |= {"input_size": model.preprocessing.width, "epochs": run.recipe.epochs}
            rows.append(
                run.key
                | architecture
                | record["scores"]
                | model_costs.get(model.model_dump_json(), {})
            )
            curves += [run.key | row for row in record["curves"]]
    tables = zip(_TABLE_FILES, (rows, curves), strict=True)
    manifest.write({output_directory / name: csv_text(table) for name, table in tables})

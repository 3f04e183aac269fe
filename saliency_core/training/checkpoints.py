"""Saving and restoring the state of a training run."""

import io
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from saliency_core.base.files import write_file
from saliency_core.errors import SaliencyError, check_format

FORMAT = 2
LAST_CHECKPOINT, BEST_CHECKPOINT = "last.pt", "best.pt"

Record = dict[str, Any]


@dataclass
class RunningMeans:
    """Running means that skip NaN. The sums stay on the device to avoid a synchronisation."""

    sums: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    def add(self, terms: dict[str, torch.Tensor]) -> None:
        for name, values in terms.items():
            total, count = self.sums.get(name, (0.0, 0))
            self.sums[name] = total + values.detach().nansum(), count + (~values.isnan()).sum()

    def compute_means(self) -> dict[str, float]:
        return {name: float(total / count) for name, (total, count) in self.sums.items() if count}


@dataclass
class TrainerState:
    """The progress of a run. The field names are checkpoint keys."""

    epoch: int = 0
    step: int = 0  # Within the epoch.
    seconds: float = 0.0
    best_loss: float = float("inf")
    tally: RunningMeans = field(default_factory=RunningMeans)
    curves: list[Record] = field(default_factory=list)


def save_checkpoint(
    path: Path, identity: Record, state: TrainerState, components: dict[str, Any]
) -> None:
    """Write `state` and the state_dict of each of `components`, such as the optimiser."""
    content = {"format": FORMAT, "identity": identity, "position": asdict(state)}
    content |= {name: component.state_dict() for name, component in components.items()}
    # Serialise in memory: torch.save reports a full disk as an internal error.
    torch.save(content, file := io.BytesIO())
    write_file(path, file.getvalue())


def read_checkpoint(path: Path) -> Record:
    """Read a checkpoint and migrate it to the current format."""
    file = io.BytesIO(path.read_bytes())
    try:
        content = torch.load(file, map_location="cpu", weights_only=True)
        version = content["format"]
    except Exception as error:  # Corrupt files raise almost any exception type in torch.
        raise SaliencyError(f"{path}: Damaged checkpoint. Delete it to restart.") from error
    check_format(version, FORMAT, path)
    if version == 1:
        identity = content["identity"]
        # Format 1 hashed inputs at obsolete sizes, so no data would match it.
        del identity["data"]
        # This removed recipe key only named the source of the initial weights.
        identity["recipe"] = re.sub(r',"encoder_from":"(\\.|[^"\\])*"', "", identity["recipe"])
    return content


def restore_checkpoint(path: Path, identity: Record, components: dict[str, Any]) -> TrainerState:
    """Load `components` in place and return the state, if the stored run matches `identity`."""
    content = read_checkpoint(path)
    stored_identity = content["identity"]
    if changed_keys := [
        key for key, value in identity.items() if stored_identity.get(key, value) != value
    ]:
        raise SaliencyError(
            f"{path.parent} contains a run that differs in its {' and '.join(changed_keys)}. "
            "Choose another output directory."
        )
    for name, component in components.items():
        if name in content:  # The scaler is absent if the run was saved at another precision.
            component.load_state_dict(content[name])
    state = content["position"]
    return TrainerState(**state | {"tally": RunningMeans(**state["tally"])})

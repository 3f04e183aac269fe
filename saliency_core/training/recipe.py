"""The schema of a recipe file. docs/training.md describes every key."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from saliency_core.base.resources import get_resource_path
from saliency_core.base.settings import Settings
from saliency_core.errors import SaliencyError, format_names
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo
from saliency_core.models.config import ModelConfig

Precision = Literal["auto", "no", "bf16", "fp16"]


class OptimiserConfig(Settings):
    name: Literal["adamw", "muon", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    encoder_rate: PositiveFloat = 1.0  # Multiplies the learning rate of the network's encoder.
    momentum: float = Field(default=0.9, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0.0
    schedule: Literal["cosine", "constant"] = "cosine"


class LossConfig(Settings):
    kl: NonNegativeFloat = 0.0
    cc: NonNegativeFloat = 0.0
    nss: NonNegativeFloat = 0.0
    cross_entropy: NonNegativeFloat = 0.0
    distillation: NonNegativeFloat = 0.0
    hints: NonNegativeFloat = 0.0
    standardise_hints: bool = False
    foreground_threshold: float = Field(default=0.25, gt=0, lt=1)  # A share of the peak.
    foreground_weight: PositiveFloat = 1.0

    @property
    def uses_gaze(self) -> bool:
        return bool(self.kl or self.cc or self.nss or self.cross_entropy)


class AugmentationConfig(Settings):
    flip: bool = False
    rotation_step: int = Field(default=0, ge=0, le=180)  # Degrees.
    crop: float = Field(default=0.0, ge=0, le=1)  # Probability that a batch is cropped.
    tilt: float = Field(default=0.0, ge=0, le=180)  # Standard deviation of crop angle, degrees.
    stretch: float = Field(default=0.0, ge=0, le=1)  # Maximum log scale factor of a crop's side.
    mix: float = Field(default=0.0, ge=0, le=1)  # Probability of blending a crop with another.
    zoom: float = Field(default=0.0, ge=0, lt=1)  # Maximum share cut from an uncropped side.
    colour: float = Field(default=0.0, ge=0, lt=1)
    tint: float = Field(default=0.0, ge=0, le=1)  # Standard deviation of channel mixing.
    focus: float = Field(default=0.0, ge=0, le=1)  # Maximum blur or sharpening strength.


class DataSourceConfig(Settings):
    name: str  # A subdirectory of the data root.
    generated: NonNegativeInt = 0  # If positive, generate this many pop-out images instead.
    pattern: str = "*"  # A shell pattern for the names of the images to use.
    repeat: PositiveFloat = 1.0  # Passes over its training images in an epoch.
    # The share of its training images to use; the subset is the same in every epoch.
    fraction: float = Field(default=1.0, gt=0, le=1)
    validation_limit: int | None = Field(default=None, ge=0)
    default_viewing: bool = True  # Whether the default viewing is fitted to its validation images.
    own_viewing: bool = True  # Whether it learns a viewing, or keeps model.viewing.
    taught: bool = True  # Whether the teacher, if there is one, labels it.
    augmentation: AugmentationConfig | None = None  # Overrides the recipe's augmentation.


class Recipe(Settings):
    """A training configuration: the model, data sets, loss, optimiser and augmentation.

    Read one with `Recipe.read`. The fields are the keys that docs/training.md describes.
    """

    seed: int = Field(default=0, ge=0)
    epochs: PositiveInt
    batch_size: PositiveInt = 16
    precision: Precision = "auto"
    teacher: str | None = None
    live_teacher: bool = False  # Label each augmented batch instead of each image once.
    start_from: str | None = None
    pretrained_encoder: bool = False
    hint_layer: NonNegativeInt = 0  # Hidden width of the hint head; 0 makes it linear.
    freeze_batch_norm: bool = False  # True by default with start_from.
    frozen: tuple[str, ...] = ()  # Patterns for the names of layers that are not trained.
    model: ModelConfig
    data: tuple[DataSourceConfig, ...] = Field(min_length=1)
    optimiser: OptimiserConfig = OptimiserConfig()
    loss: LossConfig
    augmentation: AugmentationConfig = AugmentationConfig()
    # These two appear in the model card and do not affect the weights.
    description: str = ""
    terms: LicenseInfo = LicenseInfo()

    def to_json(self, indent: int | None = None) -> str:
        """Serialise the non-default fields that affect the weights."""
        return self.model_dump_json(
            indent=indent, exclude={"description", "terms"}, exclude_defaults=True
        )

    def get_augmentation(self, source_index: int) -> AugmentationConfig:
        return self.data[source_index].augmentation or self.augmentation

    @property
    def caches_features(self) -> bool:
        """Whether the frozen backbone's features are cached, which requires no augmentation."""
        augmentations = {self.get_augmentation(index) for index in range(len(self.data))}
        return bool(self.model.network.frozen_features) and augmentations == {AugmentationConfig()}

    @model_validator(mode="before")
    @classmethod
    def _apply_start_from_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(start := values.get("start_from"), str):
            return values
        model = {} if "model" in values else {"model": storage.resolve_config(start)}
        # A small study's batches would overwrite the model's batch norm statistics.
        return {"freeze_batch_norm": True} | model | values

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        loss, network, preprocessing = self.loss, self.model.network, self.model.preprocessing
        stride = network.stride
        augmented = [(source, self.get_augmentation(i)) for i, source in enumerate(self.data)]
        violations = {
            "At least one loss must have a positive weight.": not (
                loss.uses_gaze or loss.distillation
            ),
            "teacher and loss.distillation must be set together.": bool(self.teacher)
            != bool(loss.distillation),
            "teacher requires model.viewing.": self.teacher and not self.model.viewing,
            "loss.hints requires a teacher and a student network.": loss.hints
            and not (self.teacher and network.has_encoder),
            "augmentation.crop requires a teacher that labels the data set.": any(
                augmentation.crop and not (self.teacher and source.taught)
                for source, augmentation in augmented
            ),
            "augmentation.tilt, stretch and mix require augmentation.crop.": any(
                (augmentation.tilt or augmentation.stretch or augmentation.mix)
                and not augmentation.crop
                for _, augmentation in augmented
            ),
            "live_teacher requires a teacher.": self.live_teacher and not self.teacher,
            "live_teacher requires an augmentation when training a readout.": self.live_teacher
            and self.caches_features,
            "augmentation.mix requires live_teacher.": not self.live_teacher
            and any(augmentation.mix for _, augmentation in augmented),
            "loss.cross_entropy requires the paper's network and no viewing.": loss.cross_entropy
            and not self.model.outputs_class_probability,
            "pretrained_encoder requires a student network.": self.pretrained_encoder
            and not network.has_encoder,
            f"The input's sides must be multiples of {stride}.": (
                preprocessing.multiple % stride
                if preprocessing.keep_aspect
                else preprocessing.width % stride or preprocessing.height % stride
            ),
            "Duplicate data set name in data.": len({source.name for source in self.data})
            < len(self.data),
        }
        if messages := [message for message, is_violated in violations.items() if is_violated]:
            raise ValueError(" ".join(messages))
        return self


def find_recipe(recipe: str | Path) -> Path:
    """Resolve a recipe's name or path to its file.

    Args:
        recipe: The path of a .toml file, or the name of a bundled recipe such as "fine-tune".

    Returns:
        The path of the file. An existing file takes precedence over a bundled recipe.

    Raises:
        SaliencyError: If `recipe` is neither a file nor the name of a bundled recipe.
    """
    bundled = {path.stem: path for path in sorted(get_resource_path("recipes").glob("*.toml"))}
    if Path(recipe).is_file():
        return Path(recipe)
    if str(recipe) in bundled:
        return bundled[str(recipe)]
    raise SaliencyError(
        f"Unknown recipe '{recipe}'. Give a .toml file or one of: {format_names(bundled)}."
    )

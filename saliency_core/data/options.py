"""The keys of dataset.json, and the options that override them and filter fixations.

The field descriptions are the command line's help text.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator

from saliency_core.base.settings import Settings
from saliency_core.data.coordinates import (
    COORDINATE_SYSTEM_KEYS,
    PLACEMENTS,
    CoordinateSystem,
    Origin,
    Units,
)
from saliency_core.errors import SaliencyError

VISUAL_ANGLE_KEYS = ("sigma_degrees", "screen_width_cm", "distance_cm")
TimeUnit = Literal["s", "ms", "us", "ns"]
DecimalMark = Literal[".", ","]

_COLUMN_HELP = "The header of this column in the table."
_NUMBER_PATTERN = r"-?\d+(?:\.\d+)?"


def _join_with_commas(value: Any) -> Any:
    """Accept a list from Python or JSON where the command line has a comma-separated string."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _parse_numbers(text: str) -> tuple[float, ...]:
    parts = re.split(r"\s*[x×,]\s*", text.strip().lower())
    return (
        tuple(map(float, parts))
        if all(re.fullmatch(_NUMBER_PATTERN, part) for part in parts)
        else ()
    )


_CommaSeparated = Annotated[str | None, BeforeValidator(_join_with_commas)]


class TableSchema(Settings):
    """The columns, units and coordinate system of a gaze table."""

    sigma: float | None = Field(
        default=None, gt=0, description="Blur the fixations by this many pixels: about one degree."
    )
    sigma_degrees: float | None = Field(
        default=None, gt=0, lt=90, description="Sigma in degrees of visual angle, instead."
    )
    screen_width_cm: float | None = Field(
        default=None, gt=0, description="For sigma in degrees: the width of the screen."
    )
    distance_cm: float | None = Field(
        default=None, gt=0, description="For sigma in degrees: from the eyes to the screen."
    )
    image_column: str | None = Field(default=None, description=_COLUMN_HELP)
    subject_column: str | None = Field(default=None, description=_COLUMN_HELP)
    x_column: str | None = Field(default=None, description=_COLUMN_HELP)
    y_column: str | None = Field(default=None, description=_COLUMN_HELP)
    trial_column: str | None = Field(default=None, description=_COLUMN_HELP)
    time_column: str | None = Field(
        default=None, description="The header of each fixation's start, or each sample's time."
    )
    duration_column: str | None = Field(default=None, description=_COLUMN_HELP)
    end_column: str | None = Field(default=None, description="The header of each fixation's end.")
    onset_column: str | None = Field(
        default=None, description="The header of the time at which the image appeared."
    )
    offset_column: str | None = Field(
        default=None, description="The header of the time at which the image disappeared."
    )
    onset_message: str | None = Field(
        default=None, description="EyeLink or SMI: the message sent when the image appeared."
    )
    offset_message: str | None = Field(
        default=None, description="EyeLink or SMI: the message sent when the image disappeared."
    )
    time_unit: TimeUnit | None = Field(
        default=None, description="The unit of times and durations whose headers state none."
    )
    decimal: DecimalMark | None = Field(
        default=None, description="The tables' decimal mark, where it is ambiguous."
    )
    units: Units | None = Field(
        default=None, description="The unit of x and y. Fractions run from 0 to 1."
    )
    origin: Origin | None = Field(
        default=None,
        description="The position of (0, 0). For bottom-left and centre, y increases upwards.",
    )
    screen: _CommaSeparated = Field(
        default=None, description="WIDTHxHEIGHT, if x and y are screen coordinates."
    )
    placement: _CommaSeparated = Field(
        default=None,
        description="The image on the screen: centre, fit, stretch or LEFT,TOP,WIDTH,HEIGHT.",
    )
    dispersion: float | None = Field(
        default=None,
        gt=0,
        description="For gaze samples: the maximum dispersion of a fixation, in image pixels.",
    )

    @field_validator("screen")
    @classmethod
    def _validate_screen(cls, text: str | None) -> str | None:
        if text is not None and not (len(size := _parse_numbers(text)) == 2 and min(size) > 0):
            raise ValueError("expected a width and height, such as 1920x1080")
        return text

    @field_validator("placement")
    @classmethod
    def _validate_placement(cls, text: str | None) -> str | None:
        if text is None or text in PLACEMENTS:
            return text
        if len(box := _parse_numbers(text)) not in (2, 4) or min(box[2:], default=1) <= 0:
            raise ValueError(f"expected {', '.join(PLACEMENTS)}, LEFT,TOP or LEFT,TOP,WIDTH,HEIGHT")
        return text

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, object]) -> Self:
        """Validate those of a function's `arguments` that are fields and are not None."""
        values = {key: arguments[key] for key in cls.model_fields if arguments[key] is not None}
        return cls.from_values(values, "options")

    @property
    def declares_coordinate_system(self) -> bool:
        return any(getattr(self, key) for key in COORDINATE_SYSTEM_KEYS)

    def compute_sigma_share(self) -> float | None:
        """Return `sigma_degrees` as a fraction of the screen's width, or None if it is not set."""
        if not any(getattr(self, key) for key in VISUAL_ANGLE_KEYS):
            return None
        if not (self.sigma_degrees and self.screen_width_cm and self.distance_cm):
            raise SaliencyError(
                "Pass `sigma_degrees`, `screen_width_cm` and `distance_cm` together."
            )
        if self.sigma:
            raise SaliencyError("Pass either `sigma` or `sigma_degrees`, not both.")
        sigma_cm = 2 * self.distance_cm * math.tan(math.radians(self.sigma_degrees) / 2)
        return sigma_cm / self.screen_width_cm

    def resolve_coordinate_system(self, default: CoordinateSystem) -> CoordinateSystem:
        """Return `default` with the declared fields overridden."""
        declared: dict[str, Any] = {
            key: _parse_numbers(value) or value
            for key in COORDINATE_SYSTEM_KEYS
            if (value := getattr(self, key))
        }
        return replace(default, **declared)


class StudyConfig(TableSchema):
    """The contents of dataset.json."""

    doubts: list[str] | None = None  # Assumptions and warnings of the import; since format 2.
    format: Literal[1, 2] = 2


class TableOptions(TableSchema):
    where: list[str] | None = Field(
        default=None, description="Keep rows with COLUMN=VALUE, or one of COLUMN=A,B. Repeatable."
    )


class FixationFilters(Settings):
    viewers: _CommaSeparated = Field(
        default=None, description="Keep these viewers, given with commas."
    )
    from_ms: float | None = Field(
        default=None, description="Keep fixations that start at or after this time."
    )
    to_ms: float | None = Field(
        default=None, description="Keep fixations that start before this time."
    )
    skip_first: int | None = Field(
        default=None, ge=1, description="Drop this many fixations from each scanpath's start."
    )
    first: int | None = Field(
        default=None,
        ge=1,
        description="Keep this many fixations of each scanpath, after any skipped.",
    )


class StudyOptions(FixationFilters, TableOptions):
    """All options of `open_dataset`."""

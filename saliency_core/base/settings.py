"""Typed settings from TOML and JSON files, with errors that name the invalid key."""

import json
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from saliency_core.errors import SaliencyError, check_format, translate_errors


class Settings(BaseModel):
    """Base class of frozen configs. A `format` field's default is the newest readable version."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_values(cls, values: Any, source: Path | str) -> Self:
        """Validate `values`. Error messages start with `source`."""
        if (version := cls.model_fields.get("format")) and isinstance(values, dict):
            check_format(values.get("format"), version.default, source)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            details = "; ".join(
                f"{'.'.join(map(str, detail['loc'])) or 'content'}: "
                + ("unknown key" if detail["type"] == "extra_forbidden" else detail["msg"])
                for detail in error.errors()[:5]
            )
            raise SaliencyError(f"{source}: {details}") from error

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Read the settings from a file.

        Args:
            path: A .toml or .json file.

        Returns:
            The validated settings.

        Raises:
            SaliencyError: The file is unreadable, or has an unknown key or an invalid value.
        """
        return cls.from_values(read_settings_file(Path(path)), path)

    def replaced(self, **changes: Any) -> Self:
        """Return a validated copy with `changes` applied."""
        return self.from_values(self.model_dump() | changes, "options")


def read_settings_file(path: Path) -> Any:
    """Parse `path` as TOML if it has that suffix, and otherwise as JSON."""
    with translate_errors(path, (OSError, ValueError), _describe_read_error):
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text) if path.suffix.lower() == ".toml" else json.loads(text)


def _describe_read_error(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)

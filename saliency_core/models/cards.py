"""Model cards (README.md), and the licence information that derived models inherit."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import yaml

from saliency_core.base.settings import Settings
from saliency_core.errors import SaliencyError, get_first_line
from saliency_core.metrics import METRICS
from saliency_core.models import storage

_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---\n", re.DOTALL)
_TERMS_SECTION = re.compile(r"^## Terms\n(.*?)(?=^#{1,2} |\Z)", re.DOTALL | re.MULTILINE)
_NAME_SEPARATOR = "-and-"
_SUMMARIES = {"mit": "the MIT licence", "research-use": "for research use only"}


class LicenseInfo(Settings):
    """A card's licence keys, as the Hugging Face Hub defines them, and its "Terms" section."""

    license: str | None = None
    license_name: str | None = None
    license_link: str | None = None
    text: str = ""

    @classmethod
    def from_model_directory(cls, directory: Path) -> Self:
        front_matter, body = _read_card(directory)
        fields = {key: front_matter[key] for key in cls.model_fields if front_matter.get(key)}
        if isinstance(licenses := fields.get("license"), list):
            fields |= cls.merge(cls(license=str(name)) for name in licenses).front_matter
        terms_section = _TERMS_SECTION.search(body)
        return cls.from_values(
            fields | {"text": terms_section[1].strip() if terms_section else ""}, directory
        )

    @classmethod
    def merge(cls, sources: Iterable[LicenseInfo]) -> Self:
        """Return the licence information of a work derived from all of `sources`."""
        sources = list(sources)
        sources_by_name = {
            source.license_name or source.license: source for source in sources if source.license
        }
        fields = {
            "license": "other",
            "license_name": _NAME_SEPARATOR.join(sorted(map(str, sources_by_name))),
        }
        if len(sources_by_name) < 2:
            fields = next((source.front_matter for source in sources_by_name.values()), {})
        paragraphs = (
            part for source in sources for part in source.text.strip().split("\n\n") if part
        )
        return cls(**fields, text="\n\n".join(dict.fromkeys(paragraphs)))

    @property
    def names(self) -> list[str]:
        """The identifier of each licence, of which `merge` may have joined several."""
        name = self.license_name or self.license
        return list(dict.fromkeys(name.split(_NAME_SEPARATOR))) if name else []

    @property
    def summary(self) -> str:
        """The licence in plain words, for reports."""
        name = self.license_name or self.license or "not stated"
        return _SUMMARIES.get(name, name)

    @property
    def front_matter(self) -> dict[str, str]:
        return self.model_dump(exclude={"text"}, exclude_none=True)


def format_trained_card(
    description: str,
    license_info: LicenseInfo,
    datasets: Sequence[str],
    epoch_count: int,
    best_row: Mapping[str, float],
    recipe: str,
) -> str:
    """Format a trained model's card. `best_row` is the best epoch's row of the training curves."""
    rows = "\n".join(
        f"| `{name}` | "
        + " | ".join(
            f"{best_row[key]:.3f}" if (key := f"val_{metric}/{name}") in best_row else ""
            for metric in ("nss", "cc", "kl")
        )
        + " |"
        for name in datasets
    )
    body = f"""{description.strip()}

## Training

This is epoch {best_row["epoch"]:g} of {epoch_count}, the one with the lowest validation loss.
The table has its scores on validation images, on the training loop's coarse grid. They do not
compare with those of `saliency evaluate`.

| Trained on | NSS | CC | KL |
|---|---|---|---|
{rows}

```json
{recipe}
```
"""
    data_license = LicenseInfo(
        text="The terms of the data sets that it was trained on apply to these weights."
    )
    return _format_card(body, LicenseInfo.merge([data_license, license_info]))


def format_adapted_card(
    model: str,
    dataset: str,
    image_count: int,
    before: Mapping[str, float],
    after: Mapping[str, float],
    original_directory: Path,
) -> str:
    rows = "\n".join(
        f"| {METRICS[name].label} | {before[name]:.3f} | {after[name]:.3f} |" for name in before
    )
    body = f"""# `{model}` adapted to {dataset}

Sharpness, blur and centre bias are fitted to {image_count} images of {dataset}.
The network is unchanged.

| Cross-validated | Before | After |
|---|---|---|
{rows}

The original model's card follows. Its scores are from before the adaptation.

{_TERMS_SECTION.sub("", _read_card(original_directory)[1]).strip()}
"""
    return _format_card(body, LicenseInfo.from_model_directory(original_directory))


def _format_card(body: str, license_info: LicenseInfo) -> str:
    from huggingface_hub import ModelCardData

    metadata = ModelCardData(
        license=license_info.license,
        license_name=license_info.license_name,
        license_link=license_info.license_link,
        tags=["saliency", "eye-tracking"],
    )
    terms_section = f"\n## Terms\n\n{license_info.text}\n" if license_info.text else ""
    return f"---\n{metadata.to_yaml()}\n---\n{body}{terms_section}"


def _read_card(directory: Path) -> tuple[dict[str, object], str]:
    """Return a card's front matter and body.

    Reports read cards, and `huggingface_hub.ModelCard` would make them import the whole Hub client.
    """
    path = directory / storage.CARD_FILE
    text = path.read_text("utf-8-sig", "replace") if path.exists() else ""
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        return dict(yaml.safe_load(match[1]) or {}), text[match.end() :]
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise SaliencyError(f"{path}: Invalid front matter ({get_first_line(error)}).") from error

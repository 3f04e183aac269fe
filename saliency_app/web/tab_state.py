"""A tab's files, regions and choices. static/tab_store.js stores them, and sends them each time.

The server keeps no per-client state. A result depends only on this state and the controls, so a
download that takes the same arguments matches it.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from saliency_app.web import limits, upload_directory
from saliency_core import SaliencyError
from saliency_core.base.images import DocumentPage, pages_of
from saliency_core.base.settings import Settings
from saliency_core.postprocessing.geometry import Region
from saliency_core.regions import parse_regions, regions_json


class TabState(Settings):
    """The field names are keys in the browser's sessionStorage, so they must not change."""

    # Paths relative to the upload directory.
    files: list[str] = Field(default=[], max_length=limits.MAX_BATCH_FILES)
    boxes: dict[str, list[dict[str, Any]]] = {}  # Usually by `get_page_key`.
    removed: dict[str, list[str]] = {}  # By page key, the regions that a variant does not have.
    choices: dict[str, str] = {}  # By the `data-choice` attribute of a control in the result.
    turn: int = 0  # A revision counter, which makes a retry differ from the previous request.

    @classmethod
    def from_json(cls, text: str | None) -> Self:
        try:
            return cls.model_validate_json(text or "{}")
        except ValueError as error:
            raise SaliencyError("The page sent something unexpected. Open it anew.") from error

    @classmethod
    def from_examples(cls, *names: str) -> Self:
        """Return a state with the example images `names` and their bundled regions."""
        entries = json.loads(
            (upload_directory.list_examples()[0].parent / "regions.json").read_text("utf-8")
        )
        regions = parse_regions(entries)
        files = [f"examples/{name}" for name in names]
        boxes = {
            file: serialise_regions(r for r in regions if r.belongs_to(file)) for file in files
        }
        return cls(files=files, boxes=boxes)

    def resolve_paths(self) -> list[Path]:
        paths = [upload_directory.get_root() / file for file in self.files]
        if missing_names := [
            path.name for path in paths if not upload_directory.contains_file(str(path))
        ]:
            raise SaliencyError(
                f"The server no longer has {', '.join(missing_names)}: it keeps files for at most "
                f"{limits.RETENTION_SECONDS // 60} minutes. "
                "Add the same again, and its regions are back."
            )
        return paths

    def list_pages(self) -> list[DocumentPage]:
        return [page for path in self.resolve_paths() for page in pages_of(path)]

    def get_regions(self, key: str) -> list[Region]:
        return parse_regions(self.boxes.get(key, []))

    def get_integer_choice(self, choice: str) -> int | None:
        """Return `choice` rounded to an integer, or None if it is unset or not a finite number."""
        try:
            return round(float(self.choices[choice]))
        except KeyError, ValueError, OverflowError:
            return None

    def merge_regions(self, key: str, regions: Iterable[Region]) -> list[dict[str, Any]]:
        """Return the serialised regions under `key`, with `regions` replacing same-named ones."""
        new_regions = list(regions)
        names = {region.key for region in new_regions}
        return serialise_regions(
            [*(old for old in self.get_regions(key) if old.key not in names), *new_regions]
        )


def get_file_key(path: Path) -> str:
    """Return `path` relative to the upload directory. It includes a hash of the content."""
    return path.relative_to(upload_directory.get_root()).as_posix()


def get_page_key(page: DocumentPage) -> str:
    return get_file_key(page.path) + (f"#{page.number}" if page.number else "")


def serialise_regions(
    regions: Iterable[Region], include_image_name: bool = False
) -> list[dict[str, Any]]:
    stored_regions = (
        region if include_image_name else replace(region, picture=None) for region in regions
    )
    return list(json.loads(regions_json(stored_regions))["regions"])

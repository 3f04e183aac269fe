"""Matching the image names in tables and file names to a data set's samples."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from saliency_core.base.files import find_files
from saliency_core.base.images import IMAGE_OR_DOCUMENT_SUFFIXES, IMAGE_SUFFIXES
from saliency_core.base.manifest import OutputManifest
from saliency_core.errors import SaliencyError

MAP_SUFFIXES = IMAGE_SUFFIXES | {".npy"}
_ALL_SUFFIXES = MAP_SUFFIXES | IMAGE_OR_DOCUMENT_SUFFIXES


def find_files_by_name(
    directory: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES
) -> dict[str, Path]:
    return index_by_name(directory, find_files(directory, suffixes))


def has_image_suffix(text: str) -> bool:
    return "." + text.rpartition(".")[2].lower() in IMAGE_OR_DOCUMENT_SUFFIXES and "." in text


def find_maps(directory: Path) -> tuple[list[Path], int]:
    """Return the ground-truth maps, and the number of files skipped as our own predictions."""
    manifest, paths = OutputManifest(), find_files(directory, MAP_SUFFIXES)
    maps = [path for path in paths if not manifest.is_result(path)]
    return maps, len(paths) - len(maps)


def index_by_name(directory: Path, paths: Iterable[Path]) -> dict[str, Path]:
    """Key each path by its POSIX path relative to `directory`, without the suffix."""
    index: dict[str, Path] = {}
    for path in paths:
        name = path.relative_to(directory).with_suffix("").as_posix()
        if index.setdefault(name, path) != path:
            raise SaliencyError(
                f"Duplicate file stem '{name}': {index[name]}, {path.name}. Rename or remove one."
            )
    return index


class NameIndex:
    """Looks up a name by exact match, then by normalised match.

    Normalisation ignores letter case, a suffix, missing parent directories, and the leading zeros
    that spreadsheets drop. `aliases` maps other names, such as URLs, to members of `names`.
    """

    def __init__(
        self,
        names: Iterable[str],
        suffixes: frozenset[str] = _ALL_SUFFIXES,
        aliases: Mapping[str, str] | None = None,
    ) -> None:
        self.names, self._suffixes, self._aliases = set(names), suffixes, aliases or {}
        self._by_normalised_name = defaultdict(list)
        for name in self.names:
            self._by_normalised_name[_normalise_name(name)].append(name)

    def find(self, query: str) -> str | None:
        """Return the name that matches `query`, or None if none or several do."""
        candidates = self.find_candidates(query)
        return candidates[0] if len(candidates) == 1 else None

    def find_candidates(self, query: str) -> list[str]:
        if not query:
            return []
        # Tobii Studio appends " (CRC)" to a URL.
        if name := self._aliases.get(query) or self._aliases.get(query.removesuffix(" (CRC)")):
            return [name]
        path = query.replace("\\", "/")
        stem, dot, suffix = path.rpartition(".")
        variants = [path, stem] if (dot + suffix).lower() in self._suffixes else [path]
        for variant in variants:
            if variant in self.names:
                return [variant]
        for variant in variants:
            names = self._by_normalised_name.get(_normalise_name(variant), [])
            if candidates := [name for name in names if _has_matching_parents(name, variant)]:
                return candidates
        return []


def _has_matching_parents(first: str, second: str) -> bool:
    """Compare parent directories from the innermost, as far as both names have them."""
    parents = (name.casefold().split("/")[-2::-1] for name in (first, second))
    return all(left == right for left, right in zip(*parents, strict=False))


def _normalise_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.rpartition("/")[2]).casefold()
    return name.lstrip("0") if name.isdecimal() else name

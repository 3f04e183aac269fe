"""Named boxes on an image."""

import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

from saliency_core.errors import SaliencyError
from saliency_core.types import Size

BOX_FIELDS = ("x", "y", "width", "height")


@dataclass(frozen=True)
class Region:
    """A named box, in the pixels of the upright image.

    Args:
        name: The region's label.
        x: Its left edge.
        y: Its top edge.
        width: Its width, above 0.
        height: Its height, above 0.
        picture: The name of the image that it belongs to. By default, it applies to every image.
        start: In a video, when it becomes active, in seconds.
        end: In a video, when it ceases to be active, in seconds.

    Raises:
        SaliencyError: If the box is empty or not finite, or unless 0 <= `start` < `end`.
    """

    name: str
    x: float
    y: float
    width: float
    height: float
    picture: str | None = None
    start: float = 0
    end: float = math.inf

    def __post_init__(self) -> None:
        if not (
            self.width > 0
            and self.height > 0
            and math.isfinite(self.x + self.y + self.width + self.height)
        ):
            raise SaliencyError(
                f"Region '{self.name}' needs an x, a y, and a width and height above 0."
            )
        if not 0 <= self.start < self.end:
            raise SaliencyError(
                f"Region '{self.name}' needs 0 <= start < end, not {self.start} and {self.end}."
            )

    @property
    def key(self) -> str:
        return normalise_region_name(self.name)

    @property
    def box(self) -> dict[str, float]:
        return {key: getattr(self, key) for key in BOX_FIELDS}

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom edges."""
        return self.x, self.y, self.x + self.width, self.y + self.height

    @property
    def row_span(self) -> tuple[float, float]:
        return self.y, self.y + self.height

    def scaled(self, scale_x: float, scale_y: float) -> Region:
        width, height = self.width * scale_x, self.height * scale_y
        return replace(self, x=self.x * scale_x, y=self.y * scale_y, width=width, height=height)

    def overlaps_image(self, image_size: Size) -> bool:
        return -self.width < self.x < image_size[0] and -self.height < self.y < image_size[1]

    def belongs_to(self, *names: str) -> bool:
        return any(self.picture and matches_image_name(self.picture, name) for name in names)


def matches_image_name(reference: str, path: str) -> bool:
    """Return whether `reference`, which may omit directories and the suffix, refers to `path`."""
    return normalise_path(reference) in get_path_aliases([path])


def get_path_aliases(paths: Iterable[str]) -> set[str]:
    """Return every normalised `picture` value that refers to one of `paths`."""
    aliases = set[str]()
    for path in map(normalise_path, paths):
        document = re.sub(r", page \d+$", "", path)  # A document's name matches all its pages.
        batch_name = re.sub(r"(\.\w+), page (\d+)$", r"-page-\2\1", path)  # As in batch outputs.
        stems = (re.sub(r"\.\w+$", "", name) for name in (document, batch_name))
        for name in (path, document, batch_name, *stems):
            aliases.update(name[slash.start() :] for slash in re.finditer("/", name))
    return aliases


def normalise_path(path: str) -> str:
    """Normalise case, Unicode (macOS decomposes it) and the characters that uploads strip."""
    path = unicodedata.normalize("NFKC", path).casefold().replace("\\", "/").strip()
    return "/" + re.sub(r'^\.?/|[<>:"|?*`$!{}]', "", path)


def normalise_region_name(name: str) -> str:
    """Return the key by which names match, ignoring case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())

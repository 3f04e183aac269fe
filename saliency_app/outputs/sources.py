"""Discovery of the images, document pages, web pages and videos to predict."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from saliency_core.base.files import find_files
from saliency_core.base.images import (
    IMAGE_OR_DOCUMENT_SUFFIXES,
    DocumentPage,
    get_size,
    pages_of,
    read_image_size,
)
from saliency_core.base.manifest import MANIFEST_NAME, OutputManifest, compute_origin
from saliency_core.base.video_suffixes import VIDEO_SUFFIXES
from saliency_core.errors import SaliencyError
from saliency_core.postprocessing.geometry import Region
from saliency_core.types import Array, Size

if TYPE_CHECKING:
    from saliency_core.capture import Capture


BATCH_REPORT_NAME = "report.html"


class WebPageInput(NamedTuple):
    """A deferred capture. Only the command line creates one, so the web app cannot open URLs."""

    address: str
    stem: str
    capture: Callable[[], Capture]


class InputImage(NamedTuple):
    image: Array | DocumentPage  # A file is decoded only when it is needed.
    # Only a captured web page sets these two.
    regions: Sequence[Region] = ()
    screen_height: int | None = None

    @property
    def size(self) -> Size:
        return (
            read_image_size(self.image)
            if isinstance(self.image, DocumentPage)
            else get_size(self.image)
        )


@dataclass(frozen=True)
class InputSource:
    """One input to predict: an image, a document page, a video or a web page."""

    path: Path
    subdirectory: Path = Path()  # Relative to `search_root`.
    page_number: int | None = None  # Set for a page of a document.
    web_page: WebPageInput | None = None
    search_root: Path | None = None  # The input directory in which the file was found, if any.

    def __str__(self) -> str:
        """Return the name for reports and messages, without credentials, query or fragment."""
        return re.sub(r"(?s)[?#].*", "", self.full_name) if self._is_url else self.full_name

    @property
    def full_name(self) -> str:
        """The name for matching regions. Never display it: a URL's query may hold a token."""
        if self.web_page:
            return re.sub(r"(?<=://)[^/?#]*@", "", self.web_page.address)
        return str(self._page)

    @property
    def location(self) -> Path | str:
        """The file's path, or a URL, which must not be resolved against the working directory."""
        return self.full_name if self._is_url else self.path

    @property
    def origin(self) -> str:
        return compute_origin(self.location)

    @property
    def name(self) -> str:
        return self.web_page.stem if self.web_page else self._page.name

    @property
    def relative_name(self) -> str:
        """The name for a client's report: no local directory, and a URL without its secrets."""
        return str(self) if self._is_url else (self.subdirectory / self.name).as_posix()

    @property
    def stem(self) -> str:
        """The stem of the output files, including the mirrored subdirectory."""
        return str(self.subdirectory / ((self.web_page or self._page).stem or "_"))

    @property
    def is_video(self) -> bool:
        return not self.web_page and self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def _is_url(self) -> bool:
        return self.web_page is not None and "://" in self.web_page.address

    @property
    def _page(self) -> DocumentPage:
        return DocumentPage(self.path, self.page_number)

    def open(self) -> InputImage:
        if not self.web_page:
            return InputImage(self._page)
        try:
            captured = self.web_page.capture()
        except SaliencyError as error:
            raise SaliencyError(str(error).replace(self.web_page.address, str(self))) from None
        return InputImage(captured.image, captured.regions, captured.screen_height)


def expand_pages(location: Path | WebPageInput) -> list[InputSource]:
    """Return a source per page of a document, or a single source for any other input."""
    if isinstance(location, WebPageInput):
        return [InputSource(Path(location.address), web_page=location)]
    return [InputSource(location, page_number=page.number) for page in pages_of(location)]


def find_sources(
    inputs: Iterable[Path | WebPageInput], output_directory: Path
) -> list[InputSource]:
    """List each input once, without earlier results. An empty directory is listed itself."""
    manifest, output_directory = OutputManifest(), output_directory.resolve()
    unique: dict[Path, list[InputSource]] = {}
    for location in inputs:
        discovered = []
        if isinstance(location, Path) and location.is_dir():
            discovered = list(_search_directory(location, output_directory, manifest))
        for pages in discovered or [expand_pages(location)]:
            unique.setdefault(pages[0].path.resolve(), pages)
    origins = {pages[0].origin for pages in unique.values()}

    # On a repeated run, a shell glob also matches the earlier results or their directory.
    def is_earlier_result(path: Path) -> bool:
        if path.is_dir():
            return path.is_relative_to(output_directory) or any(path.rglob(MANIFEST_NAME))
        if re.search(r"\.crop(-.*)?\.\w+$", path.name) and not path.is_relative_to(
            output_directory
        ):
            return False  # Unlike a map, a crop is worth predicting beside its original.
        if path.name == BATCH_REPORT_NAME:  # Its origin is the whole batch.
            return manifest.is_result(path)
        return not origins.isdisjoint(manifest.get_origins(path))

    paths = [path for path in unique if not is_earlier_result(path)] or unique
    return [source for path in paths for source in unique[path]]


def is_animated_gif(path: Path) -> bool:
    try:
        with Image.open(path, formats=["GIF"]) as image:
            return bool(getattr(image, "is_animated", False))
    except OSError, ValueError, IndexError, Image.DecompressionBombError:
        return False  # Reading it as an image reports the error.


def _search_directory(
    directory: Path, output_directory: Path, manifest: OutputManifest
) -> Iterator[list[InputSource]]:
    contains_output = directory.resolve() in output_directory.parents
    for path in find_files(directory, IMAGE_OR_DOCUMENT_SUFFIXES | VIDEO_SUFFIXES):
        is_in_output = contains_output and output_directory in path.resolve().parents
        if not (is_in_output or manifest.is_result(path) or _is_typescript(path)):
            subdirectory = path.parent.relative_to(directory)
            yield [
                replace(source, subdirectory=subdirectory, search_root=directory)
                for source in expand_pages(path)
            ]


def _is_typescript(path: Path) -> bool:
    """Distinguish TypeScript from MPEG transport streams, which contain NUL bytes."""
    if path.suffix.lower() not in (".ts", ".mts"):
        return False
    try:
        with path.open("rb") as file:
            return b"\0" not in file.read(8192)
    except OSError:
        return False  # Reading it as a video reports the error.

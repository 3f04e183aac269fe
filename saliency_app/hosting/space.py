"""The files of the Gradio Space: the part of the repository that the web app needs."""

from pathlib import Path

import saliency_app
import saliency_core
from saliency_app.scores import list_score_files
from saliency_core.base.resources import get_resource_path
from saliency_core.hub import SPACE_ROOT_FILES

_EXCLUDED_DIRECTORIES = {"__pycache__", "bundled"}


def collect_space_files() -> dict[str, bytes]:
    """Return the content of every file to upload, by its path in the Space."""
    files: dict[str, bytes] = {}
    for package in (saliency_core, saliency_app):
        root = Path(package.__path__[0])
        for path in sorted(root.rglob("*")):
            parts = path.relative_to(root).parts
            if path.is_file() and not any(
                part in _EXCLUDED_DIRECTORIES or part.startswith(".") for part in parts
            ):
                files["/".join([root.name, *parts])] = path.read_bytes()
    for name in (*SPACE_ROOT_FILES, *list_score_files()):
        files[name] = get_resource_path(name).read_bytes()
    return files

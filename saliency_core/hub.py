"""Publishing models, and the web app, on the Hugging Face Hub."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from saliency_core.base.hub_client import translate_hub_errors
from saliency_core.models import storage
from saliency_core.models.licenses import PRETRAINED_LICENSE_FILE, build_license_files

SPACE_ROOT_FILES = ("README.md", "LICENSE", "NOTICE", "app.py", "requirements.txt", "packages.txt")
# Every path that a Gradio or static Space has had in any release. `*` also matches `/`.
_SPACE_PATTERNS = (
    *SPACE_ROOT_FILES,
    PRETRAINED_LICENSE_FILE,
    *"saliency_core/* saliency_app/* results/scores/*".split(),
    *"runtime/* index.html page.js worker.js style.css density.onnx model-card.txt".split(),
)
# A stale ONNX file would be loaded in preference to the new weights.
_OPTIONAL_MODEL_FILES = (storage.ONNX_FILE, PRETRAINED_LICENSE_FILE)


def is_space_file(name: str) -> bool:
    """Return whether publishing a Space manages this relative path."""
    return any(fnmatchcase(name, pattern) for pattern in _SPACE_PATTERNS)


def publish_model(model: str | Path, repository: str, *, public: bool = False) -> str:
    """Upload a model, its card and its licence files to the Hugging Face Hub.

    Args:
        model: A bundled model's name, a model directory or a Hub id.
        repository: The Hub id (owner/name) to create or update.
        public: Whether to make the repository public. If false, a new repository is private and an
            existing one keeps its visibility.

    Returns:
        The repository's URL.

    Raises:
        SaliencyError: If `model` is invalid or the upload fails.
    """
    directory = storage.resolve_model_directory(model)
    storage.read_config(directory)  # Validate the config before anyone can download it.
    files = {name: directory / name for name in storage.MODEL_FILES if (directory / name).is_file()}
    return upload_files({**files, **build_license_files(directory)}, repository, public=public)


def upload_files(
    files: Mapping[str, Path | bytes],
    repository: str,
    *,
    public: bool,
    sdk: Literal["gradio", "static"] | None = None,
) -> str:
    """Commit `files` to a new or existing repository, and return its URL.

    This uses the HTTP API, because the Hub's git server rejects binaries outside LFS.

    With an `sdk` the repository is a Space, and without one a model. The same commit deletes what
    an earlier upload wrote and `files` lacks. Files that the owner added at other paths are kept.
    """
    api, repo_type = HfApi(), "space" if sdk else "model"
    with translate_hub_errors(f"Could not publish {repository}"):
        url = api.create_repo(
            repository, repo_type=repo_type, private=not public, exist_ok=True, space_sdk=sdk
        )
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            CommitOperationAdd(name, content) for name, content in files.items()
        ]
        operations += [
            CommitOperationDelete(name)
            for name in api.list_repo_files(url.repo_id, repo_type=repo_type)
            if name not in files and (is_space_file(name) if sdk else name in _OPTIONAL_MODEL_FILES)
        ]
        api.create_commit(
            url.repo_id, operations, commit_message=f"Publish {repo_type}", repo_type=repo_type
        )
        # `create_repo` keeps an existing visibility. Change it last, so a failure exposes nothing.
        if public and api.repo_info(url.repo_id, repo_type=repo_type).private:
            api.update_repo_settings(url.repo_id, repo_type=repo_type, private=False)
    return str(url)

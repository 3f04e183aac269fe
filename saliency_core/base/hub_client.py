"""Downloads from the Hugging Face Hub, and one-line messages for its errors."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from saliency_core.errors import translate_errors

_LOGIN_HINT = "To log in, run: hf auth login"


def download_snapshot(hub_id: str, file_patterns: Sequence[str]) -> Path:
    """Return the cache directory of `owner/name[@revision]`. A cached snapshot opens offline."""
    repository, _, revision = hub_id.partition("@")
    with translate_hub_errors(f"'{hub_id}' is not a local directory, and could not be downloaded"):
        return Path(
            snapshot_download(
                repository, revision=revision or None, allow_patterns=list(file_patterns)
            )
        )


def translate_hub_errors(failure: str) -> AbstractContextManager[None]:
    """Convert any exception to a one-line `SaliencyError` that starts with `failure`."""
    # The HTTP client's exceptions share no narrower base class with the Hub's.
    return translate_errors(
        failure, Exception, lambda error: " ".join(_describe_error(error).split())
    )


def _describe_error(error: BaseException) -> str:
    # Downloads and uploads wrap the HTTP error in other exceptions.
    cause: BaseException | None = error
    while cause and not isinstance(cause, HfHubHTTPError):
        cause = cause.__cause__
    if not isinstance(cause, HfHubHTTPError):
        return str(error) or type(error).__name__
    status = cause.response.status_code
    response = f"HTTP {status}: {cause.server_message or cause.response.reason_phrase}"
    if isinstance(cause, RevisionNotFoundError):
        return f"No such revision ({response})."
    if isinstance(cause, RepositoryNotFoundError) and not isinstance(cause, GatedRepoError):
        return f"No such repository, or no access to it ({response}). {_LOGIN_HINT}"
    message = f"The Hub returned {response.removesuffix('.')}."
    return f"{message} {_LOGIN_HINT}" if status == 401 else message

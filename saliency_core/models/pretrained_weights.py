"""Downloading pretrained weights from the Hugging Face Hub, without importing torch."""

import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from contextvars import copy_context
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from saliency_core.base.files import hash_file
from saliency_core.base.hub_client import translate_hub_errors
from saliency_core.base.progress import ProgressCallback
from saliency_core.errors import SaliencyError
from saliency_core.models.storage import WEIGHTS_FILE

_MEGABYTE = 10**6


class PinnedWeights(NamedTuple):
    revision: str
    sha256: str


# A model's hash covers only its own directory, so its backbone's weights must be pinned.
PINNED_WEIGHTS = {
    "timm/vit_small_patch14_reg4_dinov2.lvd142m": PinnedWeights(
        "c04b5193082a8d5b0c4856c7937384a48136c5de",
        "dca70548ecd7b03ffba6172c4db403014511b5ee6073f9fca72ba9e6e602a25d",
    ),
    # Stored models that were fine-tuned from `accurate` before 0.8.0 use this backbone.
    "timm/vit_base_patch14_reg4_dinov2.lvd142m": PinnedWeights(
        "3b06466a5548c52b8b98822e1390987695fcbf82",
        "c24ecfb4a1d8ca79193f6b9efcffc461872a09ddac43a0931357e4802931a006",
    ),
    "timm/mobilenetv4_conv_small.e2400_r224_in1k": PinnedWeights(
        "331fb803779522b685cf942e15f914fb6741c1eb",
        "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
    ),
}


def fetch_pretrained_weights(repository: str, progress: ProgressCallback | None = None) -> Path:
    """Return the cached weights file of `repository`, downloading it if necessary.

    Without `progress`, a download shows the Hub's own progress bar on the terminal.
    """
    pin = PINNED_WEIGHTS.get(repository)
    revision = pin.revision if pin else None
    if isinstance(
        cached := try_to_load_from_cache(repository, WEIGHTS_FILE, revision=revision), str
    ):
        return Path(cached)
    path = _download_weights(repository, revision, progress)
    if pin and (actual := hash_file(path)) != pin.sha256:
        path.resolve().unlink()  # A cached file is not hashed again.
        raise SaliencyError(
            f"The download of {repository} has SHA-256 {actual}, expected {pin.sha256}."
        )
    return path


def _download_weights(
    repository: str, revision: str | None, progress: ProgressCallback | None
) -> Path:
    description = f"Downloading {repository} (MB)"
    with (
        _forward_progress(progress, description) if progress else nullcontext() as bar_class,
        translate_hub_errors(f"Could not download {repository} (the 'fast' model works offline)"),
    ):
        return Path(
            hf_hub_download(repository, WEIGHTS_FILE, revision=revision, tqdm_class=bar_class)
        )


@contextmanager
def _forward_progress(progress: ProgressCallback, description: str) -> Iterator[type[tqdm]]:
    """Yield a `tqdm_class` for `hf_hub_download` that advances `progress` once per megabyte."""
    # Xet downloads report from their own threads, and Gradio's progress needs the caller's context.
    lock, context = threading.Lock(), copy_context()
    total_megabytes = reported_megabytes = 0

    def generate_steps() -> Generator[int]:
        if total_megabytes:
            yield from progress(range(total_megabytes), description, total_megabytes)

    class ForwardingBar(tqdm):  # type: ignore[misc]
        def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
            nonlocal total_megabytes
            super().__init__(total=total, initial=initial, disable=True)
            total_megabytes = (total or 0) // _MEGABYTE

        def update(self, byte_count: int = 1) -> None:
            nonlocal reported_megabytes
            with lock:
                self.n += byte_count
                # Xet has one bar for the network and one for the disk. Follow the faster one.
                while reported_megabytes < self.n // _MEGABYTE:
                    context.run(next, steps, None)
                    reported_megabytes += 1

    with closing(generate_steps()) as steps:
        yield ForwardingBar
        for _ in steps:
            pass

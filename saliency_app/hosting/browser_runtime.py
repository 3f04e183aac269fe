"""ONNX Runtime Web: a pinned release, downloaded once from the npm registry and verified."""

import base64
import gzip
import hashlib
import io
import os
import tarfile
from importlib.resources import files
from pathlib import Path

from huggingface_hub import cached_assets_path, get_session

from saliency_core.base.files import write_file
from saliency_core.base.hub_client import translate_hub_errors
from saliency_core.errors import SaliencyError

PACKAGE, VERSION = "onnxruntime-web", "1.31.1"
ARCHIVE = f"{PACKAGE}-{VERSION}.tgz"
# As `npm view onnxruntime-web@VERSION dist.integrity` prints it.
_INTEGRITY = (
    "sha512-"
    "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
)
_REGISTRY = "https://registry.npmjs.org"
_SCRIPT = "package/dist/ort.wasm.bundle.min.mjs"
_BINARY = "package/dist/ort-wasm-simd-threaded.wasm"


def fetch_runtime_files() -> dict[str, bytes]:
    """Return the runtime's files, by their paths in the site."""
    with tarfile.open(fileobj=io.BytesIO(_fetch_archive()), mode="r|gz") as archive:
        contents = {
            member.name: file.read()
            for member in archive
            if member.name in (_SCRIPT, _BINARY) and (file := archive.extractfile(member))
        }
    # The npm package has no licence files, so take them from the Python package.
    notices = (files("onnxruntime") / name for name in ("LICENSE", "ThirdPartyNotices.txt"))
    return {
        # Some hosts serve .mjs with a MIME type that browsers refuse to execute.
        "runtime/ort.js": contents[_SCRIPT],
        # A quarter of the size. With a .gz suffix, some hosts would cause double decompression.
        "runtime/ort.bin": gzip.compress(contents[_BINARY], 6, mtime=0),
        "runtime/LICENSE.txt": b"\n".join(notice.read_bytes() for notice in notices),
    }


def _fetch_archive() -> bytes:
    cache_path: Path = cached_assets_path("visual-saliency", "npm", PACKAGE) / ARCHIVE
    if cache_path.is_file() and _has_expected_checksum(content := cache_path.read_bytes()):
        return content
    mirror = os.environ.get("NPM_CONFIG_REGISTRY") or os.environ.get("npm_config_registry")  # noqa: SIM112
    url = f"{(mirror or _REGISTRY).rstrip('/')}/{PACKAGE}/-/{ARCHIVE}"
    with translate_hub_errors(
        f"Could not download {ARCHIVE} from npm (or copy it to {cache_path.parent})"
    ):
        content = get_session().get(url, timeout=60).raise_for_status().content
    if not _has_expected_checksum(content):
        raise SaliencyError(f"Discarded {ARCHIVE}: wrong checksum, expected {_INTEGRITY}.")
    write_file(cache_path, content)
    return content


def _has_expected_checksum(archive: bytes) -> bool:
    return f"sha512-{base64.b64encode(hashlib.sha512(archive).digest()).decode()}" == _INTEGRITY

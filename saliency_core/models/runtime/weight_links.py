"""Links from an ONNX graph to tensors in safetensors files, so that weights are stored once.

A linked tensor is ONNX external data whose location is SOURCE@LAYOUT@TENSOR. SOURCE is the model's
directory or a timm repository on the Hub. LAYOUT is a digest of the tensor names and shapes in that
file, so a graph accepts any weights of its architecture, and no others.
"""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError, safe_open

from saliency_core.errors import SaliencyError, get_first_line
from saliency_core.types import Array

if TYPE_CHECKING:
    import onnx

LOCAL_SOURCE = "folder"
_SCHEME = "safetensors-link-1/"  # Includes the version of the link format.
_LINK_PREFIX_PATTERN = re.compile(
    rf"{_SCHEME}({LOCAL_SOURCE}|timm/[\w.-]+)@([0-9a-f]{{16}})@".encode()
)


def compute_link_prefix(source: str, tensors: dict[str, Array]) -> str:
    """Return the prefix of the links to `tensors`. Appending a tensor's name gives its link."""
    shapes = sorted((name, values.shape) for name, values in tensors.items())
    return f"{_SCHEME}{source}@{hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]}@"


def find_link_prefixes(graph: bytes) -> dict[str, str]:
    """Return the link prefix of each source that a serialised graph links to."""
    return {link[1].decode(): link[0].decode() for link in _LINK_PREFIX_PATTERN.finditer(graph)}


def inline_weights(graph: bytes, weights: dict[str, Array]) -> onnx.ModelProto:
    """Return `graph` with its linked tensors embedded from `weights`, which is keyed by link."""
    import onnx

    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if tensor.external_data:
            if (link := tensor.external_data[0].value) not in weights:
                raise onnx.checker.ValidationError(f"unresolved link {link}")
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[link], tensor.name))
    return model


def read_tensors(path: Path) -> dict[str, Array]:
    """Read the floating-point tensors of a safetensors file as float32."""
    try:
        with safe_open(path, "numpy") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, TypeError) as error:
        raise SaliencyError(
            f"{path}: Invalid or missing weights ({get_first_line(error)})."
        ) from error
    return {
        name: values.astype(np.float32, copy=False)
        for name, values in tensors.items()
        if values.dtype.kind == "f"
    }

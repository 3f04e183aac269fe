"""Exporting a model as ONNX files. torch is needed only if the model has no linked graph."""

from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper

from saliency_app.export.density_graph import build_density_graph
from saliency_core.base.files import check_writable
from saliency_core.base.manifest import OutputManifest, compute_origin
from saliency_core.errors import SaliencyError, get_first_line, require_extra
from saliency_core.models import storage
from saliency_core.models.runtime import weight_links
from saliency_core.models.runtime.onnx_runtime import load_linked_weights

DENSITY_FILE = "density.onnx"  # For other programs; not part of the model directory format.
_MIN_FLOAT16_SIZE = 1024  # Smaller tensors are biases and constants, cheap to keep in float32.


def export_model(
    model: str | Path, output: str | Path | None = None, overwrite: bool = False
) -> Path:
    """Write model.onnx and density.onnx, both with embedded weights.

    Args:
        model: A bundled model's name, a model directory or a Hub id.
        output: The directory for an exported copy of the model. By default, the model's own.
        overwrite: Whether to replace files that are not unmodified outputs of this program.

    Returns:
        The path of model.onnx.

    Raises:
        SaliencyError: If `model` is invalid, or an output file may not be replaced.
    """
    directory = storage.resolve_model_directory(model)
    output, manifest = Path(output or directory), OutputManifest(overwrite)
    check_writable(output)
    if output.resolve() == directory.resolve():
        graph = directory / storage.ONNX_FILE
        graphs = {
            directory / name: data for name, data in build_standalone_graphs(directory).items()
        }
        # A linked graph can be traced again, so replacing it loses no data.
        if graph.is_file() and weight_links.find_link_prefixes(graph.read_bytes()):
            manifest.write({directory / DENSITY_FILE: graphs.pop(directory / DENSITY_FILE)})
            manifest = OutputManifest(overwrite=True)
        manifest.write(graphs)
    else:
        files = storage.read_model_files(directory) | build_standalone_graphs(directory)
        files[storage.CONFIG_FILE] = (directory / storage.CONFIG_FILE).read_bytes()
        manifest.write(
            {output / name: data for name, data in files.items()},
            compute_origin(directory),
            outdated=[output / name for name in storage.MODEL_FILES],
        )
    return output / storage.ONNX_FILE


def build_standalone_graphs(directory: Path) -> dict[str, bytes]:
    """Return the network graph and the density graph, with embedded weights, by file name."""
    try:
        network = _load_network_graph(directory)
        _store_at_half_precision(network.graph)
        density_graph = build_density_graph(network, storage.read_config(directory))
        onnx.checker.check_model(density_graph)
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise SaliencyError(
            f"{directory / storage.ONNX_FILE}: Invalid or unsupported ONNX file "
            f"({get_first_line(error)})."
        ) from error
    return {
        storage.ONNX_FILE: network.SerializeToString(),
        DENSITY_FILE: density_graph.SerializeToString(),
    }


def _load_network_graph(directory: Path) -> onnx.ModelProto:
    graph, weights = directory / storage.ONNX_FILE, directory / storage.WEIGHTS_FILE
    content = graph.read_bytes() if graph.is_file() else b""
    # Embedded weights may be older than the weights file, so trace again.
    if weights.is_file() and not weight_links.find_link_prefixes(content):
        require_extra("train", f"Exporting {directory}")
        from saliency_core.models.runtime.tracing import trace_standalone_graph

        return trace_standalone_graph(storage.read_config(directory), weights)
    network = weight_links.inline_weights(content, load_linked_weights(content, directory, None))
    if len(network.graph.input) != 1 or not network.graph.output:
        raise DecodeError("expected one input and at least one output")
    return network


def _store_at_half_precision(graph: onnx.GraphProto) -> None:
    """Store large tensors as float16. The runtime casts them back once, at load time."""
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        is_convertible = (
            values.size >= _MIN_FLOAT16_SIZE and np.abs(values).max() < np.finfo(np.float16).max
        )
        if values.dtype == np.float32 and is_convertible:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)

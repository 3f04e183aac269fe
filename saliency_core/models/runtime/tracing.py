"""Tracing a torch network into an ONNX graph."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import opset18

from saliency_core.base.files import write_file
from saliency_core.models import storage
from saliency_core.models.config import ModelConfig
from saliency_core.models.networks.pretrained import get_backbone_repository
from saliency_core.models.pretrained_weights import fetch_pretrained_weights
from saliency_core.models.runtime import weight_links
from saliency_core.models.runtime.torch_runtime import InferenceModule, load_network


def trace_linked_graph(config: ModelConfig, weights_path: Path) -> bytes:
    """Return a serialised graph that links to `weights_path` and to its backbone on the Hub."""
    program = _trace_network(config, weights_path)
    graph = program.model.graph
    locations = _find_weight_links(
        graph.initializers, "network.", weight_links.LOCAL_SOURCE, weights_path
    )
    if repository := get_backbone_repository(config.network):
        backbone_path = fetch_pretrained_weights(repository)
        locations |= _find_weight_links(
            graph.initializers, "backbone.transformer.", repository, backbone_path
        )
    # Turn the weights into inputs, so that the optimiser cannot fold them into new constants.
    # ONNX Runtime folds them at load time.
    for name in locations:
        value = graph.initializers.pop(name)
        value.const_value = None
        graph.inputs.append(value)
    proto = _optimise_program(program)
    for weight in proto.graph.input[1:]:
        shape = [dimension.dim_value for dimension in weight.type.tensor_type.shape.dim]
        tensor = proto.graph.initializer.add(
            name=weight.name,
            dims=shape,
            data_type=onnx.TensorProto.FLOAT,
            data_location=onnx.TensorProto.EXTERNAL,
        )
        tensor.external_data.add(key="location", value=locations[weight.name])
    del proto.graph.input[1:]
    return bytes(proto.SerializeToString())


def trace_standalone_graph(config: ModelConfig, weights_path: Path) -> onnx.ModelProto:
    """Return a graph that embeds all of its weights."""
    return _optimise_program(_trace_network(config, weights_path))


def _find_weight_links(
    initializers: Mapping[str, Any], prefix: str, source: str, path: Path
) -> dict[str, str]:
    """Link the initializers that `path` stores unchanged. timm converts some when it loads them."""
    tensors = weight_links.read_tensors(path)
    link_prefix = weight_links.compute_link_prefix(source, tensors)
    return {
        prefix + name: link_prefix + name
        for name, values in tensors.items()
        if prefix + name in initializers
        and weight_links.find_link_prefixes(link_prefix.encode())  # Skip unsupported sources.
        and np.array_equal(initializers[prefix + name].const_value.numpy(), values, equal_nan=True)
    }


def _trace_network(config: ModelConfig, weights_path: Path) -> torch.onnx.ONNXProgram:
    """Trace a graph from `pixels` (uint8, 1 x H x W x 3) to `priority` (1 x h x w)."""
    preprocessing, stride = config.preprocessing, config.network.stride
    width, height = preprocessing.get_input_size((4, 3))
    dynamic_axes = {1: stride * torch.export.Dim("rows"), 2: stride * torch.export.Dim("columns")}
    # The exporter logs missing optional packages and warns of its internal deprecations.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            InferenceModule(load_network(config.network, weights_path)),
            (torch.zeros(1, height, width, 3, dtype=torch.uint8),),
            input_names=["pixels"],
            output_names=["priority"],
            dynamic_shapes=(dynamic_axes,) if preprocessing.keep_aspect else None,
            custom_translation_table={torch.ops.aten.log_sigmoid.default: _translate_log_sigmoid},
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program


def _translate_log_sigmoid(values: Any) -> Any:
    """Replace the exporter's log(sigmoid(x)), whose sigmoid ONNX Runtime rounds to 0."""
    return opset18.Neg(opset18.Softplus(opset18.Neg(values)))


def _optimise_program(program: torch.onnx.ONNXProgram) -> onnx.ModelProto:
    program.optimize()
    proto: onnx.ModelProto = program.model_proto
    _strip_annotations(proto.graph)
    return proto


def _strip_annotations(graph: onnx.GraphProto) -> None:
    """Remove the metadata, whose stack traces contain paths of the exporting machine."""
    for element in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        element.ClearField("metadata_props")


def write_linked_graph(directory: Path) -> Path:
    """Write a model.onnx that links to the weights in `directory`, and return its path."""
    content = trace_linked_graph(storage.read_config(directory), directory / storage.WEIGHTS_FILE)
    return write_file(directory / storage.ONNX_FILE, content)

"""python -m benchmarks.yunet: write detection/yunet/model.onnx from its authors' weights.

It needs Linux, Python 3.11 and `pip install yuface==2023.5.1`.
"""

import ctypes
from pathlib import Path

import numpy as np
import onnx
import yuface
from onnx import helper, numpy_helper

from saliency_core.base.images import read_image
from saliency_core.detection.faces import FACE_MODEL_PATH, detect_faces

_HEADS = (35, 29, 41)  # The first layers of the box and of the two scores.
_PORTRAIT = Path(__file__).parents[1] / "saliency_app/web/examples/astronaut.jpg"


class _Layer(ctypes.Structure):
    _fields_ = [
        *[(name, ctypes.c_int) for name in ("inputs", "outputs")],
        *[(name, ctypes.c_bool) for name in ("depthwise", "pointwise", "relu")],
        *[(name, ctypes.POINTER(ctypes.c_float)) for name in ("weights", "biases")],
    ]


class _Graph:
    def __init__(self) -> None:
        library = ctypes.CDLL(str(Path(yuface.__file__).with_name("libfacedetection.so")))
        self.layers = (_Layer * 53).in_dll(library, "param_pConvInfo")
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: object) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def add_constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def add_convolution(self, source: str, index: int) -> str:
        layer = self.layers[index]
        shape = (9 if layer.depthwise else layer.outputs, layer.inputs)
        weights = np.ctypeslib.as_array(layer.weights, shape)
        options: dict[str, object] = {"kernel_shape": [3, 3], "pads": [1] * 4}
        if index == 0:  # Stored as one row for each filter, with padding.
            weights, options["strides"] = weights[:, :27].reshape(-1, 3, 3, 3), [2, 2]
            weights = weights.transpose(0, 3, 1, 2)
        elif layer.depthwise:
            weights, options["group"] = weights.T.reshape(-1, 1, 3, 3), layer.inputs
        else:
            weights, options = weights[..., None, None], {"kernel_shape": [1, 1]}
        biases = np.ctypeslib.as_array(layer.biases, (layer.outputs,))
        return self.add(
            "Conv", source, self.add_constant(weights), self.add_constant(biases), **options
        )

    def add_convolution_pair(self, source: str, first_index: int) -> str:
        return self.add_convolution(self.add_convolution(source, first_index), first_index + 1)

    def add_blocks(self, source: str, *first_indices: int) -> str:
        for first_index in first_indices:
            source = self.add("Relu", self.add_convolution_pair(source, first_index))
        return source


def build_graph() -> onnx.ModelProto:
    graph = _Graph()
    stages = [graph.add_blocks(graph.add("Relu", graph.add_convolution("input", 0)), 1)]
    for first_indices in ((3, 5, 7, 9), (11, 13), (15, 17), (19, 21)):
        pooled = graph.add("MaxPool", stages[-1], kernel_shape=[2, 2], strides=[2, 2])
        stages.append(graph.add_blocks(pooled, *first_indices))
    outputs, coarser = [], ""
    for level in (2, 1, 0):
        features = stages[level + 2]
        if coarser:
            scales = graph.add_constant(np.array([1, 1, 2, 2], np.float32))
            features = graph.add("Add", features, graph.add("Resize", coarser, "", scales))
        coarser = graph.add_blocks(features, 23 + 2 * level)
        box, *scores = (
            graph.add_convolution_pair(coarser, first_index + 2 * level) for first_index in _HEADS
        )
        score = graph.add(
            "Sqrt", graph.add("Mul", *(graph.add("Sigmoid", logits) for logits in scores))
        )
        outputs.append(_declare_tensor(graph.add("Concat", box, score, axis=1), [1, 5, None, None]))
    inputs = [_declare_tensor("input", [1, 3, "height", "width"])]
    onnx_graph = helper.make_graph(graph.nodes, "yunet", inputs, outputs, graph.constants)
    return helper.make_model(onnx_graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)


def _declare_tensor(name: str, shape: list[int | str | None]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def main() -> None:
    onnx.save(build_graph(), FACE_MODEL_PATH)
    pixels = read_image(_PORTRAIT)
    _, expected, _ = yuface.detect(pixels[..., ::-1].copy())
    boxes = detect_faces(pixels, 0.5, input_widths=(pixels.shape[1],))
    np.testing.assert_allclose(np.c_[boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], expected, atol=1)
    print("Detected the same face as the authors' package:", expected)


if __name__ == "__main__":
    main()

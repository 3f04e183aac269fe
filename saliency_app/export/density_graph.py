"""A single ONNX graph from pixels to density, for programs that do not use this package.

It wraps the network in ONNX versions of `Preprocessing.resize_image` and `Viewing.compute_grid`.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from saliency_core.models.config import ModelConfig, Preprocessing
from saliency_core.models.viewing import GRID_AREA, UNIFORM_WEIGHT, Viewing

_HALVING_COUNT = 8  # Steps after the target size is reached are no-ops, so no loop is needed.
type _Operand = _GraphValue | float | list[int]


@dataclass(frozen=True)
class _GraphValue:
    """A tensor in a graph. Its operators append nodes."""

    graph: onnx.GraphProto
    name: str

    def apply_op(
        self, op_type: str, *operands: _Operand | None, **attributes: object
    ) -> _GraphValue:
        names = ["" if operand is None else self.to_value(operand).name for operand in operands]
        return self._append_node(op_type, [self.name, *names], **attributes)

    def to_value(self, operand: _Operand) -> _GraphValue:
        """Add `operand` to this graph: a number as a float32 constant, a list as int64."""
        if isinstance(operand, _GraphValue):
            return operand
        values = np.array(operand, np.int64 if isinstance(operand, list) else np.float32)
        return self._append_node("Constant", [], value=numpy_helper.from_array(values))

    def _append_node(self, op_type: str, inputs: list[str], **attributes: object) -> _GraphValue:
        name = f"density/{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op_type, inputs, [name], **attributes))  # type: ignore[arg-type]
        return _GraphValue(self.graph, name)

    def __add__(self, other: _Operand) -> _GraphValue:
        return self.apply_op("Add", other)

    def __sub__(self, other: _Operand) -> _GraphValue:
        return self.apply_op("Sub", other)

    def __mul__(self, other: _Operand) -> _GraphValue:
        return self.apply_op("Mul", other)

    def __truediv__(self, other: _Operand) -> _GraphValue:
        return self.apply_op("Div", other)

    def __pow__(self, other: _Operand) -> _GraphValue:
        return self.apply_op("Pow", other)

    def __matmul__(self, other: _Operand) -> _GraphValue:
        return self.apply_op("MatMul", other)


type _Size = tuple[_GraphValue, _GraphValue]  # Width and height, as floats.


def build_density_graph(network: onnx.ModelProto, config: ModelConfig) -> onnx.ModelProto:
    """Build a graph from `pixels` (uint8, 1 x H x W x 3 or 4) to `density` (1 x H x W, sum 1)."""
    graph = helper.make_graph(
        [],
        "density",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, "H", "W", "channels"])],
        [helper.make_tensor_value_info("density", TensorProto.FLOAT, [1, "H", "W"])],
        network.graph.initializer,
    )
    pixels = _GraphValue(graph, "pixels")
    image_size = _get_size(pixels)
    maps = [
        _apply_network(
            network.graph,
            _resize_image(pixels, _get_input_size(config.preprocessing, image_size, scale)),
        )
        for scale in config.scales
    ]
    priority = maps[0].apply_op(
        "Mean", *(_resize_bilinear(scale_map, _get_size(maps[0])) for scale_map in maps[1:])
    )
    if config.viewing:
        grid = _priority_to_density(priority, config.viewing, _scale_to_area(image_size, GRID_AREA))
    else:
        grid = _compute_clipped_exp(priority - priority.apply_op("ReduceMax"))
    density = _resize_bilinear(grid, image_size)
    # Sum each row first: one float32 sum over millions of pixels would lose precision.
    density = density / density.apply_op("ReduceSum", [2]).apply_op("ReduceSum")
    graph.node.append(helper.make_node("Identity", [density.name], ["density"]))
    return helper.make_model(
        graph, ir_version=network.ir_version, opset_imports=network.opset_import
    )


def _apply_network(network: onnx.GraphProto, pixels: _GraphValue) -> _GraphValue:
    """Append a renamed copy of the network's nodes. All copies share the initializers."""
    names = {name: f"{pixels.name}/{name}" for node in network.node for name in node.output if name}
    names[network.input[0].name] = pixels.name
    for node in network.node:
        copy = pixels.graph.node.add()
        copy.CopyFrom(node)
        copy.ClearField("name")
        for edges in (copy.input, copy.output):
            edges[:] = [names.get(name, name) for name in edges]
    return _GraphValue(pixels.graph, names[network.output[0].name])


def _get_size(array: _GraphValue) -> _Size:
    width, height = (
        array.apply_op("Shape", start=axis, end=axis + 1).apply_op("Cast", to=TensorProto.FLOAT)
        for axis in (2, 1)
    )
    return width, height


def _get_input_size(preprocessing: Preprocessing, image_size: _Size, area_scale: float) -> _Size:
    if preprocessing.keep_aspect:
        area = area_scale * preprocessing.width * preprocessing.height
        return _scale_to_area(image_size, area, preprocessing.multiple)
    width, height = (
        image_size[0].to_value([side]).apply_op("Cast", to=TensorProto.FLOAT)
        for side in preprocessing.get_input_size((1, 1), area_scale)
    )
    return width, height


def _scale_to_area(size: _Size, area: float, multiple: int = 1) -> _Size:
    aspect = (size[0] / size[1]).apply_op("Clip", 1 / 16, 16)
    width, height = (
        (square.apply_op("Sqrt") / multiple).apply_op("Round").apply_op("Max", 1) * multiple
        for square in (aspect * area, aspect.to_value(area) / aspect)
    )
    return width, height


def _resize_image(pixels: _GraphValue, size: _Size) -> _GraphValue:
    """Resize by repeated halving, as `resize_array` does, then drop any alpha channel."""
    for _ in range(_HALVING_COUNT):
        width, height = (
            (side / 2).apply_op("Ceil").apply_op("Max", target_side)
            for side, target_side in zip(_get_size(pixels), size, strict=True)
        )
        pixels = _resize_bilinear(pixels, (width, height))
    return _resize_bilinear(pixels, size).apply_op("Slice", [0], [3], [3])


def _resize_bilinear(array: _GraphValue, size: _Size) -> _GraphValue:
    sides = size[1].apply_op("Concat", size[0], axis=0).apply_op("Cast", to=TensorProto.INT64)
    shape = array.to_value([1]).apply_op("Concat", sides, array.apply_op("Shape", start=3), axis=0)
    return array.apply_op("Resize", None, None, shape, mode="linear")


def _priority_to_density(priority: _GraphValue, viewing: Viewing, size: _Size) -> _GraphValue:
    width, height = size

    def get_cell_centres(count: _GraphValue) -> _GraphValue:
        return (count.to_value(0).apply_op("Range", count.apply_op("Squeeze"), 1) + 0.5) / count

    def to_column(values: _GraphValue) -> _GraphValue:
        return values.apply_op("Unsqueeze", [1])

    def build_blur_matrix(output_length: _GraphValue, input_length: _GraphValue) -> _GraphValue:
        variance = ((width * height).apply_op("Sqrt") * viewing.blur / output_length) ** 2 + (
            input_length * 2
        ) ** -2
        weights = _compute_clipped_exp(
            (to_column(get_cell_centres(output_length)) - get_cell_centres(input_length)) ** 2
            / (variance * -2)
        )
        return weights / weights.apply_op("ReduceSum", [-1])

    columns, rows = _get_size(priority)
    density = _compute_clipped_exp((priority - priority.apply_op("ReduceMax")) * viewing.sharpness)
    density = (
        build_blur_matrix(height, rows)
        @ density
        @ build_blur_matrix(width, columns).apply_op("Transpose")
    )
    x = get_cell_centres(width) * 2 - 1
    y = to_column(get_cell_centres(height)) * 2 - viewing.centre_height
    distance = x**2 * viewing.centre_x + y**2 * viewing.centre_y + 1e-3
    density = density * _compute_clipped_exp(distance**viewing.centre_shape * -1)
    density = density / density.apply_op("ReduceSum")
    return density * (1 - UNIFORM_WEIGHT) + (width * height) ** -1 * UNIFORM_WEIGHT


def _compute_clipped_exp(exponent: _GraphValue) -> _GraphValue:
    return exponent.apply_op("Max", -25).apply_op("Exp")

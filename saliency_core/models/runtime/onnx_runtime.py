"""Inference on ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from saliency_core.base.parallel import CORE_COUNT
from saliency_core.base.progress import ProgressCallback
from saliency_core.errors import SaliencyError, get_first_line
from saliency_core.models import storage
from saliency_core.models.runtime import weight_links
from saliency_core.types import Array


def load_onnx_network(
    directory: Path, threads: int | None, progress: ProgressCallback | None
) -> Callable[[Array], Array]:
    """Return a thread-safe function from one resized image to its log priority map."""
    path = directory / storage.ONNX_FILE
    graph = path.read_bytes()
    weights = load_linked_weights(graph, directory, progress)
    options = create_session_options(threads)
    # External data is resolved below a regular file, so a graph cannot read any other file.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(path)
    )
    try:
        options.add_external_initializers_from_files_in_memory(
            list(weights), [*weights.values()], [values.nbytes for values in weights.values()]
        )
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        raise SaliencyError(f"{path}: Invalid ONNX file ({get_first_line(error)}).") from error
    return lambda pixels: session.run(None, {"pixels": pixels[None]})[0][0]


def create_session_options(threads: int | None) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # The default counts the host's cores, ignoring limits, and pins a worker to each.
    options.intra_op_num_threads = threads or CORE_COUNT
    # A short spin covers the gap between two layers. A long one competes with other processes.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "50")
    # Idle workers would otherwise keep spinning, and take cores from decoding and rendering.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def create_detector_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    """Create a session for a model whose input size varies between calls."""
    options = create_session_options(None)
    options.enable_cpu_mem_arena = False  # The arena would retain the largest image's memory.
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def flush_denormals(path: Path) -> bytes:
    """Return the ONNX model at `path` with its denormal weights set to 0.

    They slow a layer about 50 times on Intel processors. ONNX Runtime's option for this changes the
    floating-point mode of the calling thread, and only for the first session of a process.
    """
    import onnx

    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and tensor.raw_data:
            values = np.frombuffer(tensor.raw_data, "<f4")
            is_normal = abs(values) >= np.finfo(np.float32).smallest_normal
            tensor.raw_data = np.where(is_normal, values, 0).tobytes()
    return bytes(model.SerializeToString())


def load_linked_weights(
    graph: bytes, directory: Path, progress: ProgressCallback | None
) -> dict[str, Array]:
    """Return the tensors of every weights file that `graph` links to, by link."""
    weights: dict[str, Array] = {}
    for source, link_prefix in weight_links.find_link_prefixes(graph).items():
        if source == weight_links.LOCAL_SOURCE:
            path = directory / storage.WEIGHTS_FILE
        else:
            from saliency_core.models.pretrained_weights import fetch_pretrained_weights

            path = fetch_pretrained_weights(source, progress)
        tensors = weight_links.read_tensors(path)
        if weight_links.compute_link_prefix(source, tensors) != link_prefix:
            raise SaliencyError(
                f"The tensors in {path} do not match {directory / storage.ONNX_FILE}."
            )
        weights |= {link_prefix + name: values for name, values in tensors.items()}
    return weights

"""ONNX graphs that link to weights in the model directory and on the Hub."""

import os
import shutil
from dataclasses import replace

import onnx
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import saliency_core
from saliency_core import SaliencyError
from saliency_core.models import storage
from saliency_core.models.runtime.tracing import write_linked_graph
from tests.support.helpers import run_python
from tests.support.mock_hub import serve_mock_hub
from tests.support.readout_models import PHOTO, assert_agrees_with_torch, get_traced_readout
from tests.support.tiny_models import BACKBONE, READOUT, STUDENT, use_tiny_backbone, write_model


@pytest.fixture(scope="module")
def hub_cache(tmp_path_factory):
    with use_tiny_backbone(tmp_path_factory.mktemp("hub")) as directory:
        yield directory


@pytest.fixture(scope="module")
def readout(hub_cache, tmp_path_factory):
    return get_traced_readout(tmp_path_factory.getbasetemp())


def test_student_graph_matches_torch(tmp_path):
    torch.manual_seed(0)
    write_linked_graph(write_model(tmp_path, STUDENT))
    assert_agrees_with_torch(tmp_path, saliency_core.load(tmp_path))


def test_linked_graph_uses_replaced_weights(readout, tmp_path):
    write_model(tmp_path, READOUT)
    shutil.copy(readout / storage.ONNX_FILE, tmp_path)
    assert_agrees_with_torch(tmp_path, saliency_core.load(tmp_path))


@pytest.mark.parametrize("name", storage.list_bundled_models())
def test_bundled_graph_embeds_no_weights(name):
    assert (storage.BUNDLED_MODELS_DIRECTORY / name / storage.ONNX_FILE).stat().st_size < 300_000


@pytest.mark.parametrize("change", ["more", "fewer", "transposed"])
def test_mismatched_weights_raise(tmp_path, change):
    directory = shutil.copytree(storage.BUNDLED_MODELS_DIRECTORY / "fast", tmp_path / "model")
    tensors = safetensors.numpy.load_file(directory / storage.WEIGHTS_FILE)
    head = tensors.pop("head.weight")
    tensors |= {
        "more": {"head.weight": head, "second_head.weight": head},
        "fewer": {},
        "transposed": {"head.weight": head.swapaxes(0, 1)},
    }[change]
    safetensors.numpy.save_file(tensors, directory / storage.WEIGHTS_FILE)
    with pytest.raises(SaliencyError, match=r"tensors in .* do not match"):
        saliency_core.load(directory)


@pytest.mark.parametrize("in_branch", [False, True])
@pytest.mark.parametrize("relative", [False, True])
def test_graph_cannot_read_external_file(tmp_path, monkeypatch, fast, relative, in_branch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").write_bytes(bytes(256))
    graph = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 20]>
        outer (uint8[1, h, w, 3] pixels) => (float[1, 8, 8] priority) <bool yes = {1}> {
            priority = If(yes) <
                then_branch = a () => (float[1, 8, 8] read) { read = Abs(data) },
                else_branch = b () => (float[1, 8, 8] zeros) {
                    shape = Constant<value_ints = [1, 8, 8]>() zeros = ConstantOfShape(shape) }>
        }""")
    parent_graph = graph.graph.node[0].attribute[0].g if in_branch else graph.graph
    data = parent_graph.initializer.add(
        name="data", dims=[1, 8, 8], data_type=1, raw_data=bytes(256)
    )
    storage.write_model_directory(
        tmp_path, fast.config, {storage.ONNX_FILE: graph.SerializeToString()}
    )
    saliency_core.load(tmp_path)

    onnx.external_data_helper.set_external_data(
        data, "private" if relative else str(tmp_path / "private")
    )
    data.ClearField("raw_data")
    (tmp_path / storage.ONNX_FILE).write_bytes(graph.SerializeToString())
    with pytest.raises(SaliencyError, match="Invalid ONNX"):
        saliency_core.load(tmp_path)


def test_a_readout_without_a_graph_runs_in_torch(readout, tmp_path):
    directory = shutil.copytree(
        readout, tmp_path / "model", ignore=shutil.ignore_patterns("*.onnx")
    )
    assert_agrees_with_torch(readout, saliency_core.load(directory), tolerance=0.1)


def test_the_backbone_is_downloaded_once_with_progress_and_without_torch(
    readout, hub_cache, tmp_path
):
    script = f"""
import sys
sys.modules["torch"] = sys.modules["timm"] = sys.modules["onnx"] = None
import saliency_core

def print_progress(steps, description, total):
    print(description, sum(1 for _ in steps), total)
    return []

for _ in range(2):
    saliency_core.load({str(readout)!r}, progress=print_progress).predict({str(PHOTO)!r})
"""
    weights = next(hub_cache.rglob(storage.WEIGHTS_FILE)).read_bytes()
    with serve_mock_hub() as hub:
        environment = os.environ | {"HF_ENDPOINT": hub.address, "HF_HUB_CACHE": str(tmp_path)}
        failed_run = run_python("-c", script, env=environment)
        hub.commits[f"timm/{BACKBONE}"] = {"1" * 40: {storage.WEIGHTS_FILE: weights}}
        run = run_python("-c", script, env=environment)
    assert f"Could not download timm/{BACKBONE}" in failed_run.stderr
    megabytes = len(weights) // 10**6
    assert run.returncode == 0, run.stderr
    assert run.stdout == f"Downloading timm/{BACKBONE} (MB) {megabytes} {megabytes}\n"


def test_steady_readout_runs_five_forward_passes(readout):
    model, inputs = saliency_core.load(readout), []
    recording_model = replace(
        model, predict_raw=lambda pixels: inputs.append(pixels) or model.predict_raw(pixels)
    )
    assert len(recording_model.predict(PHOTO, steady=True).view_grids) == len(inputs) == 5

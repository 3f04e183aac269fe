import os
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from saliency_core.models import pretrained_weights, storage
from saliency_core.models.pretrained_weights import PINNED_WEIGHTS
from tests.support.helpers import run_python
from tests.support.mock_hub import serve_mock_hub


def test_pinned_backbone_ignores_later_uploads_and_rejects_other_content(tmp_path):
    script = """
import hashlib, sys
from saliency_core.models import pretrained_weights

pin = pretrained_weights.PinnedWeights(sys.argv[1] * 40, hashlib.sha256(b"original").hexdigest())
pretrained_weights.PINNED_WEIGHTS["timm/pinned"] = pin
print(pretrained_weights.fetch_pretrained_weights("timm/pinned").read_text())
"""
    with serve_mock_hub() as hub:
        environment = os.environ | {"HF_ENDPOINT": hub.address, "HF_HUB_CACHE": str(tmp_path)}
        hub.commits["timm/pinned"] = {
            "1" * 40: {storage.WEIGHTS_FILE: b"original"},
            "2" * 40: {storage.WEIGHTS_FILE: b"replaced"},
        }
        pinned, *mismatches = (run_python("-c", script, digit, env=environment) for digit in "122")
    assert pinned.stdout == "original\n", pinned.stderr
    assert all("has SHA-256" in run.stderr for run in mismatches)


def test_backbones_and_encoders_of_bundled_models_are_pinned():
    networks = [
        storage.resolve_config(name).network.model_dump() for name in storage.list_bundled_models()
    ]
    names = {
        network[key] for network in networks for key in network.keys() & {"backbone", "encoder"}
    }
    names.add("vit_base_patch14_reg4_dinov2.lvd142m")  # Users' stored models may have it.
    assert {f"timm/{name}" for name in names} == PINNED_WEIGHTS.keys()


def test_progress_follows_faster_bar_in_callers_context(monkeypatch):
    request_id, reported = ContextVar("request_id"), []

    def record_progress(steps, description, total):
        for step in steps:
            reported.append((step, total, request_id.get()))
            yield step

    def download_with_two_bars(*arguments, revision, tqdm_class):
        with tqdm_class(total=4 * 10**6) as disk, tqdm_class(total=4 * 10**6) as network:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(network.update, 3 * 10**6).result()
                pool.submit(disk.update, 2 * 10**6).result()
            assert len(reported) == 3
        return storage.WEIGHTS_FILE

    monkeypatch.setattr(pretrained_weights, "hf_hub_download", download_with_two_bars)
    with request_id.set("caller"):
        pretrained_weights.fetch_pretrained_weights("timm/uncached", record_progress)
    assert reported == [(step, 4, "caller") for step in range(4)]

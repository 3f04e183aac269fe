"""The manifest's file format, concurrent use and crash recovery."""

import json
from pathlib import Path

import pytest

from saliency_core import SaliencyError
from saliency_core.base.manifest import MANIFEST_NAME, OutputManifest


def test_result_of_a_concurrent_run_is_recognised(tmp_path):
    first, second = OutputManifest(), OutputManifest()
    first.write({tmp_path / "a.txt": "a"}, "origin")
    second.write({tmp_path / "b.txt": "earlier"}, "origin")
    first.write({tmp_path / "b.txt": "later"}, "origin")
    assert (tmp_path / "b.txt").read_text() == "later"


@pytest.mark.parametrize("after_renaming", [False, True])
def test_interrupted_write_keeps_file_listed(tmp_path, monkeypatch, after_renaming):
    path, rename = tmp_path / "a.txt", Path.replace
    OutputManifest().write({path: "old"})
    with (tmp_path / MANIFEST_NAME).open("a") as file:
        file.write('\n{"format": 1, "na')

    def interrupt_rename(partial, target):
        if after_renaming:
            rename(partial, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt_rename)
    with pytest.raises(KeyboardInterrupt):
        OutputManifest().write({path: "new"})
    assert path.read_text() == ("new" if after_renaming else "old")
    assert OutputManifest().is_result(path)


def test_manifest_format_is_stable(tmp_path):
    (path := tmp_path / "a.txt").write_text("abc")
    sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    line = {"format": 1, "name": "a.txt", "sha256": sha256, "origin": ""}
    (tmp_path / MANIFEST_NAME).write_text(json.dumps(line))
    assert OutputManifest().is_result(path)
    (tmp_path / MANIFEST_NAME).write_text(json.dumps(line | {"format": 2}))
    with pytest.raises(SaliencyError, match="newer release"):
        OutputManifest().is_result(path)

"""`atomic_path`, and removal of its partial files."""

import subprocess
import sys

import pytest

from saliency_core.base.files import atomic_path, remove_partial_files
from tests.support.helpers import read_directory_contents


def test_failed_write_preserves_existing_file(tmp_path):
    (tmp_path / "a.txt").write_text("whole")
    with pytest.raises(OSError), atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("ha")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]


def test_error_names_target_instead_of_partial_file(tmp_path):
    target = tmp_path / "a.mp4"
    # This write fails, and so does deleting the partial file afterwards.
    with pytest.raises(OSError) as failure, atomic_path(target) as partial:
        partial.mkdir()
        (tmp_path / "elsewhere" / partial.name).write_text("")
    assert failure.value.filename == str(target)


def test_partial_file_is_removed_only_after_its_writer_has_exited(tmp_path):
    script = (
        "import pathlib, sys; from saliency_core.base.files import atomic_path\n"
        "with atomic_path(pathlib.Path(sys.argv[1])) as partial:\n"
        "    file = partial.open('w'); print(flush=True); input()"
    )
    arguments = [sys.executable, "-c", script, tmp_path / "a.txt"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        remove_partial_files([tmp_path / "a.txt"])
        assert len(read_directory_contents(tmp_path)) == 1
        writer.kill()
    remove_partial_files([tmp_path / "a.txt"])
    assert read_directory_contents(tmp_path) == {}

"""Helpers that kill a running command or simulate a full disk."""

import errno
import random
import subprocess
import sys
import time
from pathlib import Path


def kill_command_when(is_ready, *arguments, cwd):
    """Run a command, and kill it at a random delay after `is_ready` returns true."""
    command_line = [sys.executable, "-m", "saliency_app", *map(str, arguments)]
    with subprocess.Popen(command_line, cwd=cwd, stderr=subprocess.DEVNULL) as process:
        while not is_ready():
            assert process.poll() is None
            time.sleep(0.002)
        time.sleep(random.Random(str(arguments[0])).uniform(0, 0.03))
        assert process.poll() is None
        process.kill()


def count_journal_entries(directory):
    return sum(path.read_bytes().count(b"\n") for path in directory.glob(".resume-*"))


def mock_disk(monkeypatch):
    """Return a setter for the number of writes that succeed; None means unlimited.

    Each later write stops halfway and raises ENOSPC.
    """
    write, file_capacity = Path.write_bytes, [None]

    def write_limited(path, content):
        if file_capacity[0] == 0:
            write(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        file_capacity[0] = file_capacity[0] and file_capacity[0] - 1
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_limited)
    return lambda file_count: file_capacity.__setitem__(0, file_count)

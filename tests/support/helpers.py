"""Subprocess and file helpers, and a small recipe."""

import subprocess
import sys

from saliency_core.base.manifest import MANIFEST_NAME

TINY_RECIPE = """
epochs = 8
batch_size = 2
precision = "no"
data = [{ name = "study" }]
model.network = { architecture = "paper", width = 0.1, inception_modules = 1 }
model.preprocessing = { width = 32, height = 32, keep_aspect = false }
optimiser = { learning_rate = 0.01 }
loss = { cross_entropy = 1, foreground_weight = 3 }
augmentation = { rotation_step = 30, flip = true }
"""


def read_directory_contents(directory):
    """Return each file's bytes by relative path, except manifests, whose line order varies."""
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in sorted(directory.rglob("*"))
        if path.is_file() and path.name != MANIFEST_NAME
    }


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)

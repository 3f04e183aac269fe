"""Random corruption of stored files. A reader must return a result or raise `SaliencyError`."""

import shutil
from contextlib import suppress

from hypothesis import strategies as st

from saliency_core import SaliencyError
from saliency_core.data.simulated import write_simulated_study
from tests.support.paths import ROOT

_REPLACEMENTS = [
    b"",
    b"\0",
    b"\xff\xfe",
    b"\n",
    b",",
    b'"',
    b"-",
    b"9" * 12,
    b"e99",
    b"nan",
    b"[]",
    b"null",
]
CORRUPTIONS = st.tuples(
    st.floats(0, 1), st.sampled_from(_REPLACEMENTS), st.sampled_from([0, 1, 3, 40, 10**9])
)


def read_corrupted(path, corruption, read):
    """Return `read()` while `path` is corrupted, or None if it raises `SaliencyError`."""
    relative_offset, replacement, removed_count = corruption
    original = path.read_bytes()
    offset = int(relative_offset * len(original))
    path.write_bytes(original[:offset] + replacement + original[offset + removed_count :])
    try:
        with suppress(SaliencyError):
            return read()
    finally:
        path.write_bytes(original)


def copy_stored_files(directory):
    """Fill `directory` with a stored run, its scores and a simulated study."""
    shutil.copytree(
        ROOT / "tests/stored", directory, ignore=shutil.ignore_patterns("research", "trials")
    )
    shutil.copy(ROOT / "results/ablation/runs.csv", directory)
    study = write_simulated_study(directory / "data/study", 3)
    rows = "".join(f"00{index},val,96,64\n" for index in range(3))
    (study / "images.csv").write_text(f"image,split,width,height\n{rows}")
    return directory

"""The commands that take a study validate and score it consistently."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.support.disc_study import (
    CENTRES,
    format_table,
    write_study,
)
from tests.support.media import make_disc_image


def test_every_command_reports_same_error_and_writes_nothing(saliency, tmp_path):
    write_study(tmp_path, format_table(lambda xy: xy + np.array([120, 100])))
    commands = "evaluate study -m centre", "adapt study", "gaze study"
    commands += ("train fine-tune --dataset study --epochs 1",)
    runs = [saliency(*command.split(), "-o", "out") for command in commands]
    assert {(run.returncode, run.stderr) for run in runs} == {(1, runs[0].stderr)}
    assert re.search(r"\d+ of 160 fixations lie outside their image", runs[0].stderr)
    assert not [path for path in Path("out").rglob("*") if path.is_file()]


def test_adapt_measures_long_pages_as_evaluate_does(saliency, tmp_path):
    study = write_study(tmp_path, format_table(lambda xy: xy + np.array([0, 600])))
    for number, (x, y) in enumerate(CENTRES):
        make_disc_image((x, y + 600), (320, 1500)).save(study / f"images/p{number}.png")
    before = re.search(r"CC +(\S+)", saliency("adapt", study, "-o", "model").stdout)[1]
    scored = saliency("evaluate", study, "-m", "fast", "--metrics", "cc", "--json").stdout
    assert float(before) == pytest.approx(json.loads(scored)["mean"]["cc"], abs=1e-3)

"""Saved results stay consistent after a failed write."""

import json
import re

import pytest

import saliency_core
from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from saliency_core.evaluation import Result, evaluate
from saliency_core.evaluation.folder import read_results
from saliency_core.models import storage
from tests.support.faults import mock_disk
from tests.support.helpers import read_directory_contents


@pytest.mark.parametrize("file_capacity", [0, 1])
def test_full_disk_preserves_existing_model_and_scores(
    study, tmp_path, fast, monkeypatch, file_capacity
):
    set_disk_capacity = mock_disk(monkeypatch)
    directory, dataset = tmp_path / "kept", open_dataset(study)
    storage.write_model_directory(directory, fast.config, {storage.ONNX_FILE: b"earlier"})
    evaluate(dataset, fast).save(directory, "mine")
    before, other = (
        read_directory_contents(directory),
        evaluate(dataset, saliency_core.load("centre")),
    )
    for write in (
        lambda: storage.write_model_directory(
            directory, fast.config, {storage.WEIGHTS_FILE: b"later"}
        ),
        lambda: other.save(directory, "mine", overwrite=True),
    ):
        set_disk_capacity(file_capacity)
        with pytest.raises(OSError, match="No space left"):
            write()
    assert read_directory_contents(directory) == before


def test_table_with_mismatched_summary_is_rejected(study, tmp_path, fast):
    table = evaluate(open_dataset(study), fast).save(tmp_path, "a")
    other = evaluate(open_dataset(study), saliency_core.load("centre"))
    table.with_suffix(".json").write_text(json.dumps(other.summary))
    with pytest.raises(SaliencyError, match="differs from the summary's"):
        Result.load(table)


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (",", ";", "separated by semicolons"),
        (",", "\t", "separated by tabs"),
        ("nss", "NSS", "Missing column nss"),
        (r"003,.*\n", "", "11 rows, but the summary has 12"),
        ("003,", "002,", "Several rows for image 002"),
        ("003,", "003,x", "Row 5: nss is 'x"),
        ("003,", "003,1,", "Row 5 has"),
        (r"(?s).+", "", "The file is empty"),
    ],
)
def test_error_names_the_cause_of_a_damaged_table(study, tmp_path, pattern, replacement, cause):
    table = evaluate(open_dataset(study), "centre", names=["nss"]).save(tmp_path / "results")
    table.write_text(re.sub(pattern, replacement, table.read_text()))
    (problem,) = read_results(tmp_path / "results").problems
    assert cause in problem


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_error_names_the_missing_file_of_a_result(study, tmp_path, suffix):
    table = evaluate(open_dataset(study), "centre", names=["nss"]).save(tmp_path / "results")
    table.with_suffix(suffix).unlink()
    (tmp_path / "results/curves.csv").write_text("epoch;train_loss;val_loss\n1;0,5;0,6\n")
    result_problem, curves_problem = read_results(tmp_path / "results").problems
    assert f"centre{suffix} is missing" in result_problem
    assert "semicolons" in curves_problem

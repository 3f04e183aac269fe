"""The reference cases in tests/data/metric-cases."""

import csv
from pathlib import Path

import pytest

CASES_DIRECTORY = Path(__file__).parents[1] / "data/metric-cases"


def read_reference_rows(name):
    rows = list(csv.DictReader((CASES_DIRECTORY / name).read_text().splitlines()))
    return [pytest.param(row, id=row["case"]) for row in rows]

"""The `Result` of an evaluation: per-image scores and their provenance, saved as CSV and JSON."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict

from saliency_core.base.files import compute_digest, csv_text, sanitise_file_name, unescape_cell
from saliency_core.base.manifest import OutputManifest
from saliency_core.base.names import make_unique
from saliency_core.base.settings import Settings, read_settings_file
from saliency_core.data.clips import VIDEO_LAYOUT
from saliency_core.data.sample import ALL_SPLITS, Sample
from saliency_core.errors import SaliencyError, format_names, get_first_line, translate_errors
from saliency_core.evaluation.intervals import Estimate, Interval, bootstrap_interval
from saliency_core.evaluation.measures import MEASURES, validate_measure_names
from saliency_core.metrics import Convention
from saliency_core.types import Array

ABLATION_FORMAT = 1
TABLE_8 = "table-8"  # The variant of ablation runs that follow the base recipe.
MAX_GROUPS = 50
_BLANK_GROUP = "(blank)"


class Provenance(Settings):
    """What was scored, on which data and with which options. docs/evaluating.md lists the keys."""

    model_config = ConfigDict(extra="ignore")

    # Format 1 held only the eight metrics. Format 2 had no attributes, and no null interval.
    format: Literal[1, 2, 3] = 3
    model: str
    weights_hash: str | None  # Of the model's files, a directory's maps or a function's first map.
    centre_bias: float
    dataset: str
    layout: str
    split: str
    ground_truth_hash: str
    convention: Convention
    notes: tuple[str, ...]
    # The oldest results lack the fields below.
    log_density: bool = False
    stimuli_hash: str | None = None
    sigma: float | None = None
    study_options: dict[str, Any] = {}

    @property
    def dataset_label(self) -> str:
        is_default_split = self.split in (ALL_SPLITS, "test")
        return self.dataset if is_default_split else f"{self.dataset}-{self.split}"

    @property
    def default_stem(self) -> str:
        suffix = "" if self.convention == "mit" else f"-{self.convention}"
        return sanitise_file_name(self.model) + suffix

    @property
    def item_noun(self) -> str:
        """The plural noun for the scored items."""
        return "clips" if self.layout == VIDEO_LAYOUT else "images"


class _ResultSummary(Provenance):
    images: int
    mean: dict[str, float]
    interval: dict[str, Interval | None]
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Result:
    """The scores of one source on one data set.

    Attributes:
        provenance: The source, data set and options.
        images: The names of the scored images or clips.
        scores: For each metric, an array of shape (len(images),); NaN where it is undefined.
        interval: For each metric, the 95% bootstrap interval of the mean; None for one image.
        path: The CSV file, if the result was loaded from one.
        origin: A digest of the input paths, for the output manifest.
        attributes: For each column of images.csv, such as "category", the cell of each image.
    """

    provenance: Provenance
    images: list[str]
    scores: dict[str, Array]
    interval: dict[str, Interval | None]
    path: Path | None = None
    origin: str = ""
    attributes: dict[str, list[str]] = field(default_factory=dict)

    @property
    def mean(self) -> dict[str, float]:
        """Each metric's mean over the images for which it is defined."""
        return {name: float(np.nanmean(values)) for name, values in self.scores.items()}

    @property
    def summary(self) -> dict[str, Any]:
        """The content of the JSON file."""
        return self.provenance.model_dump(mode="json") | {
            "images": len(self.images),
            "mean": self.mean,
            "interval": self.interval,
            "count": {name: int(np.isfinite(v).sum()) for name, v in self.scores.items()},
            "attributes": list(self.attributes),
        }

    def format_count(self) -> str:
        """Return the number of scored items with its noun, as "12 images" or "1 clip"."""
        count, noun = len(self.images), self.provenance.item_noun
        return f"{count} {noun.removesuffix('s') if count == 1 else noun}"

    def get_estimate(self, metric: str) -> Estimate:
        return Estimate(float(np.nanmean(self.scores[metric])), *(self.interval[metric] or ()))

    def find_attribute(self, column: str) -> str | None:
        """Return the key of `attributes` that matches `column` in any letter case, or None."""
        names = {name.casefold(): name for name in self.attributes}
        return names.get(_get_attribute_header(column.strip()).casefold())

    def get_attribute(self, column: str) -> list[str]:
        """Return each image's cell in `column`. Raise if it cannot be used for grouping."""
        if (name := self.find_attribute(column)) is None:
            hint = "Add it to images.csv, and evaluate again."
            raise SaliencyError(
                f"The {self.provenance.item_noun} of {self.provenance.dataset} have no column "
                f"'{column}'. "
                + (f"Choose from {format_names(self.attributes)}." if self.attributes else hint)
            )
        if (group_count := len(set(self.attributes[name]))) > MAX_GROUPS:
            raise SaliencyError(
                f"The column '{name}' has {group_count} values, over the limit of {MAX_GROUPS}."
            )
        return self.attributes[name]

    def group_by(self, column: str) -> dict[str, Result]:
        """Break the scores down by a column of the study's images.csv.

        Args:
            column: A key of `attributes`, such as "category".

        Returns:
            For each value in sorted order, the result of the images that have it. Empty cells form
            the group "(blank)". A group omits the metrics that none of its images has.

        Raises:
            SaliencyError: If there is no such column, or it has more than 50 distinct values.
        """
        values, indices_by_value = self.get_attribute(column), defaultdict(list)
        for index in sorted(range(len(values)), key=self.images.__getitem__):
            indices_by_value[values[index] or _BLANK_GROUP].append(index)
        return {
            value: self._select_rows(indices_by_value[value], f"only where {column} is {value}")
            for value in sorted(indices_by_value, key=_get_natural_sort_key)
        }

    def _select_rows(self, indices: list[int], note: str) -> Result:
        scores = {m: v[indices] for m, v in self.scores.items() if np.isfinite(v[indices]).any()}
        return Result(
            self.provenance.replaced(notes=(note, *self.provenance.notes)),
            [self.images[index] for index in indices],
            scores,
            {metric: bootstrap_interval(values) for metric, values in scores.items()},
            origin=compute_digest([self.origin, note]),  # It must not replace the whole result.
            attributes={k: [cells[i] for i in indices] for k, cells in self.attributes.items()},
        )

    def save(self, results: str | Path, name: str | None = None, overwrite: bool = False) -> Path:
        """Write scores/DATASET/NAME.csv and NAME.json, merging with saved metrics of the same run.

        Args:
            results: The results directory.
            name: The files' stem. By default the model's name, numbered if the options differ.
            overwrite: Replace files that were edited or come from other inputs.

        Returns:
            The path of the CSV file.

        Raises:
            OutputConflictError: Without `overwrite`, if the files exist and are not an unchanged
                result for the same data set and source.
        """
        path = self.choose_path(results, name)
        merged = self._merge_saved(path)
        result, table = merged or self, path.with_suffix(".csv")
        contents = {table: result.as_csv(), path: json.dumps(result.summary, indent=1) + "\n"}
        # A merged result contains the earlier one, so nothing is lost.
        OutputManifest(overwrite or merged is not None).write(contents, self.origin)
        return table

    def check_save(self, results: str | Path, name: str | None = None) -> None:
        """Raise if `save` would. This uses no scores, so it can run before the evaluation."""
        path = self.choose_path(results, name)
        if not self._merge_saved(path):
            OutputManifest().check_replaceable(path.with_suffix(".csv"), path, origin=self.origin)

    def choose_path(self, results: str | Path, name: str | None = None) -> Path:
        """Return the summary's path: by default the model's name, numbered for other options."""
        provenance = self.provenance
        directory = Path(results, "scores") / sanitise_file_name(provenance.dataset_label)
        if name:
            return directory / f"{sanitise_file_name(name)}.json"

        def is_taken(candidate: str) -> bool:
            return _has_other_options(directory / f"{candidate}.json", provenance)

        return (
            directory / f"{make_unique(provenance.default_stem, is_taken, '{name}-{number}')}.json"
        )

    def as_csv(self) -> str:
        """Return the content of the CSV file: a row for each image, with scores and attributes."""
        return csv_text(
            {"image": image}
            | {m: "" if np.isnan(v[i]) else v[i] for m, v in self.scores.items()}
            | {column: cells[i] for column, cells in self.attributes.items()}
            for i, image in enumerate(self.images)
        )

    @classmethod
    def load(cls, path: str | Path) -> Result:
        """Read a saved result.

        Args:
            path: Its CSV or JSON file. Both must exist.

        Returns:
            The result, with `path` set to the CSV file.

        Raises:
            SaliencyError: If a file is missing, truncated or in a newer format, or the two files
                are inconsistent.
        """
        summary_path, table = Path(path).with_suffix(".json"), Path(path).with_suffix(".csv")
        for present, missing in ((table, summary_path), (summary_path, table)):
            if present.exists() and not missing.exists():
                raise SaliencyError(
                    f"{present}: {missing.name} is missing. A result needs both its CSV and its "
                    "JSON file."
                )
        summary = _ResultSummary.read(summary_path)
        with translate_errors(table, (OSError, ValueError, csv.Error), describe_table_error):
            check_delimiter(table)
            metrics = validate_measure_names(summary.interval)
            columns = _read_columns(table, ["image", *metrics, *summary.attributes], summary.images)
            scores = {m: _parse_scores(m, columns[m], summary.mean.get(m, np.nan)) for m in metrics}
        return cls(
            Provenance(**summary.model_dump(exclude={"format"})),
            columns["image"],
            scores,
            # Formats 1 and 2 stored an interval of zero width for a single image.
            {m: summary.interval[m] if np.isfinite(scores[m]).sum() > 1 else None for m in metrics},
            table,
            attributes={name: columns[name] for name in summary.attributes},
        )

    def _merge_saved(self, path: Path) -> Result | None:
        """Add the metrics saved at `path`, if they are unedited and of the same maps and data."""
        try:
            saved = Result.load(path)
        except SaliencyError:
            return None
        notes = tuple(dict.fromkeys(saved.provenance.notes + self.provenance.notes))
        provenance = self.provenance.replaced(notes=notes)
        if (provenance, self.images) != (
            saved.provenance.replaced(notes=notes),
            saved.images,
        ):
            return None
        # Compare the scores too, because another release may compute them differently.
        if not _is_unedited(saved, path) or not all(
            np.allclose(saved.scores[name], self.scores[name], 1e-4, 1e-4, equal_nan=True)
            for name in saved.scores.keys() & self.scores.keys()
        ):
            return None
        scores, interval = saved.scores | self.scores, saved.interval | self.interval
        return Result(provenance, self.images, scores, interval, attributes=self.attributes)


def collect_attributes(samples: Sequence[Sample]) -> dict[str, list[str]]:
    """Return the columns of images.csv that have a value for any of `samples`."""
    rows = [
        {"split": sample.split or ""}
        | dict(zip(("width", "height"), map(str, sample.declared_frame or ()), strict=False))
        | dict(sample.attributes)
        for sample in samples
    ]
    names = dict.fromkeys(name for row in rows for name, cell in row.items() if cell)
    return {_get_attribute_header(name): [row.get(name, "") for row in rows] for name in names}


def check_delimiter(table: Path) -> None:
    """Raise if `table` is empty, or a spreadsheet has saved it with another delimiter."""
    with table.open(encoding="utf-8-sig") as file:
        header = file.readline()
    if not header:
        raise SaliencyError("The file is empty.")
    for delimiter, name in ((";", "semicolons"), ("\t", "tabs")):
        if header.count(delimiter) > header.count(","):
            raise SaliencyError(
                f"The columns are separated by {name}. Save it with commas and decimal points."
            )


def describe_table_error(error: Exception) -> str:
    if isinstance(error, UnicodeError):
        return "Not UTF-8 text. Save it as CSV UTF-8."
    return getattr(error, "strerror", None) or f"Not a readable table ({get_first_line(error)})."


def _get_attribute_header(column: str) -> str:
    """Keep a column of images.csv from colliding with a result's own columns."""
    return f"{column} (images.csv)" if column.casefold() in ("image", *MEASURES) else column


def _get_natural_sort_key(text: str) -> list[tuple[int, str]]:
    """Order runs of digits by value, so that 2 precedes 10."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]


def _read_columns(table: Path, names: list[str], row_count: int) -> dict[str, list[str]]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = [row for row in csv.reader(file) if row] or [[]]
    header = [unescape_cell(name) for name in header]
    if missing := [name for name in names if name not in header]:
        raise SaliencyError(f"Missing column {format_names(missing)}.")
    if len(rows) != row_count:
        raise SaliencyError(
            f"An edited or incomplete table: {len(rows)} rows, but the summary has {row_count}."
        )
    for row_number, row in enumerate(rows, start=2):
        if len(row) != len(header):
            raise SaliencyError(f"Row {row_number} has {len(row)} cells, not {len(header)}.")
    cells = {name: [row[index] for row in rows] for index, name in enumerate(header)}
    columns = {n: cells[n] if n in MEASURES else list(map(unescape_cell, cells[n])) for n in names}
    if repeated := [name for name, count in Counter(columns["image"]).items() if count > 1]:
        raise SaliencyError(f"Several rows for image {format_names(repeated, 3)}.")
    return columns


def _parse_scores(metric: str, cells: list[str], expected_mean: float) -> Array:
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            values[index] = float(cell or "nan")
        except ValueError:
            raise SaliencyError(f"Row {index + 2}: {metric} is '{cell}', not a number.") from None
    # This detects a crash between the two files' renames, or a truncated last number.
    if not _has_mean(values, expected_mean):
        raise SaliencyError(
            f"Edited, or from another run than its JSON file: the mean of {metric} differs from "
            "the summary's."
        )
    return values


def _has_mean(values: Array, expected: float) -> bool:
    if np.isinf(values).any() or np.isnan(values).all():
        return False
    return bool(abs(np.nanmean(values) - expected) <= 1e-5 * np.nanmean(abs(values)))


def _has_other_options(summary: Path, provenance: Provenance) -> bool:
    try:
        saved = Provenance.read(summary)
    except SaliencyError:
        return False
    keys = {"centre_bias", "log_density", "split", "study_options"}
    saved_options = saved.model_dump(mode="json", include=keys)
    return saved_options != provenance.model_dump(mode="json", include=keys)


def _is_unedited(result: Result, summary: Path) -> bool:
    """Return whether both files hold `result` and nothing else. They may lack a manifest."""
    table, manifest = summary.with_suffix(".csv"), OutputManifest()
    return (
        all(manifest.is_result(path) for path in (table, summary) if manifest.is_listed(path))
        and table.read_text(encoding="utf-8-sig") == result.as_csv().removeprefix("\ufeff")
        and read_settings_file(summary).keys() <= result.summary.keys()
    )

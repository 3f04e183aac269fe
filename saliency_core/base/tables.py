"""Parsing delimited text that eye trackers and spreadsheets export."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from saliency_core.base.files import unescape_cell
from saliency_core.errors import SaliencyError, format_names, translate_errors
from saliency_core.types import Array

_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf-8", "windows-1252"]  # In this order, unless a byte-order mark names another.
_HEADER_SEARCH_LINES = 100
_HEADER_PADDING = "\ufeff# \t\u00a0"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
GZIP_SIGNATURE = b"\x1f\x8b"
_MISSING_VALUES = frozenset(["", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
# Up to 99,999 pixels, "1,024" may be a thousand or a fraction.
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")
_NUMBER_TRANSLATION = str.maketrans({"\u2212": "-"} | dict.fromkeys(" '\u2019\u00a0\u202f"))


@dataclass(frozen=True)
class TextTable:
    """Columns of unparsed cells, with each row's one-based line number in the file."""

    path: Path
    line_numbers: list[int]
    columns: dict[str, list[str]]

    def make_error(self, row: int, message: str) -> SaliencyError:
        return SaliencyError(f"{self.path}, line {self.line_numbers[row]}: {message}")

    def select_rows(self, rows: Sequence[int]) -> TextTable:
        columns = {role: [cells[row] for row in rows] for role, cells in self.columns.items()}
        return TextTable(self.path, [self.line_numbers[row] for row in rows], columns)

    def parse_numbers(self, names: Sequence[str], decimal: str | None = None) -> Array:
        """Return the columns `names` as floats of shape (rows, columns), with NaN if missing."""
        cells = [
            cell.translate(_NUMBER_TRANSLATION)
            for row in zip(*(self.columns[name] for name in names), strict=True)
            for cell in row
        ]
        decimal = decimal or self._detect_decimal_mark(cells, len(names))
        separator = "," if decimal == "." else "."
        grouped_number = re.compile(rf"[-+]?\d{{1,3}}([{separator}]\d{{3}})+([{decimal}]\d*)?")
        values = np.full(len(cells), np.nan)
        for index, cell in enumerate(cells):
            if cell.lower() in _MISSING_VALUES:
                continue
            try:
                if separator in cell and not grouped_number.fullmatch(cell):
                    raise ValueError
                values[index] = float(cell.replace(separator, "").replace(decimal, "."))
            except ValueError:
                row, column = divmod(index, len(names))
                message = (
                    f"{names[column]} is '{cell}', not a number with '{decimal}' for decimals."
                )
                raise self.make_error(row, message) from None
        return values.reshape(-1, len(names))

    def _detect_decimal_mark(self, cells: list[str], column_count: int) -> str:
        ambiguous_index = None
        for index, cell in enumerate(cells):
            if _AMBIGUOUS_NUMBER.fullmatch(cell):
                ambiguous_index = index if ambiguous_index is None else ambiguous_index
            elif mark := re.search(r"([.,])\d+([eE][-+]?\d+)?$", cell):
                return mark[1]
        if ambiguous_index is not None:
            raise self.make_error(
                ambiguous_index // column_count,
                f"'{cells[ambiguous_index]}' may be a fraction or thousands. "
                "Specify the decimal mark with `decimal`.",
            )
        return "."


@dataclass(frozen=True)
class TableHeader:
    """A candidate header: one line, split at one delimiter."""

    path: Path
    line_number: int
    delimiter: str
    raw_names: list[str]
    preamble: str  # The text above the header.

    @cached_property
    def names(self) -> list[str]:
        return [_normalise_name(cell) for cell in self.raw_names]

    def has_column(self, name: str) -> bool:
        return _normalise_name(name) in self.names

    def get_column_index(self, name: str) -> int:
        if self.names.count(_normalise_name(name)) > 1:
            raise SaliencyError(f"{self.path}: Two columns are named '{name}'.")
        return self.names.index(_normalise_name(name))


@dataclass(frozen=True)
class DelimitedFile:
    """A decoded text file, in which a table may start after a preamble."""

    path: Path
    text: str

    @classmethod
    def from_bytes(cls, path: Path, content: bytes) -> DelimitedFile:
        from bs4 import UnicodeDammit

        if not content:
            raise SaliencyError(f"{path}: The file is empty.")
        if content.startswith((*WORKBOOK_SIGNATURES, GZIP_SIGNATURE)):
            raise SaliencyError(f"{path}: A workbook or an archive. Save the table as CSV UTF-8.")
        decoded = UnicodeDammit(content, user_encodings=_ENCODINGS)
        if decoded.contains_replacement_characters or decoded.unicode_markup is None:
            raise SaliencyError(f"{path}: Not readable as text. Save it as CSV UTF-8.")
        return cls(path, re.sub("\r\n?", "\n", decoded.unicode_markup))

    def iter_lines(self) -> Iterator[str]:
        """Yield the lines without `StringIO`, which would store four bytes per character."""
        return (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", self.text))

    def iter_header_candidates(self) -> Iterator[TableHeader]:
        preamble = ""
        for number, line in enumerate(islice(self.iter_lines(), _HEADER_SEARCH_LINES), start=1):
            # Beside another delimiter, a space is part of a name such as "fixation x [px]".
            has_delimiter = any(delimiter in line.strip() for delimiter in _DELIMITERS)
            for delimiter in _DELIMITERS + " " * (not has_delimiter):
                _, cells = next(self._parse_rows([line], delimiter))
                cells = [unescape_cell(cell.strip(_HEADER_PADDING)) for cell in cells]
                yield TableHeader(self.path, number, delimiter, cells, preamble)
            preamble += line

    def find_header(self, names: Collection[str]) -> TableHeader | None:
        """Return the first candidate that has all of the columns `names`."""
        candidates = self.iter_header_candidates()
        return next((header for header in candidates if all(map(header.has_column, names))), None)

    def read_columns(
        self, header: TableHeader, column_indices: Mapping[str, int], row_prefix: str = ""
    ) -> TextTable:
        """Read the columns {role: index}, from rows whose first cell starts with `row_prefix`."""
        table = TextTable(self.path, [], {role: [] for role in column_indices})
        column_count = len(header.names)
        columns = [(table.columns[role], index) for role, index in column_indices.items()]
        lines = islice(self.iter_lines(), header.line_number, None)
        for line_offset, row in self._parse_rows(lines, header.delimiter, strict=True):
            if not "".join(row).strip() or _is_repeated_header(row, header.names):
                continue
            if row_prefix and not _normalise_name(row[0]).startswith(row_prefix):
                continue
            table.line_numbers.append(header.line_number + line_offset)
            if "".join(row[column_count:]).strip():
                raise table.make_error(-1, f"{len(row)} cells, but the header has {column_count}.")
            row += [""] * (column_count - len(row))
            for cells, index in columns:
                cell = unescape_cell(row[index].strip())
                # Most cells repeat the previous row's, so sharing the string saves memory.
                cells.append(cells[-1] if cells and cells[-1] == cell else cell)
        return table

    def _parse_rows(
        self, lines: Iterable[str], delimiter: str, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's last line number within `lines`, and its cells."""
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        with translate_errors(self.path, csv.Error, "Not a readable table ({}).".format):
            for row in reader:
                yield reader.line_num, row


def read_table(
    source: Path | DelimitedFile,
    required: Mapping[str, str],
    optional: Mapping[str, str],
    *,
    keep_other_columns: bool = False,
) -> TextTable:
    """Read the columns {role: name}, from the first header that has all of `required`.

    A path must be a text file. With `keep_other_columns`, every other named column is read too,
    with its header as its role.
    """
    file = (
        DelimitedFile.from_bytes(source, source.read_bytes())
        if isinstance(source, Path)
        else source
    )
    if (header := file.find_header(required.values())) is None:
        raise SaliencyError(
            f"{file.path}: Found no header row with the columns {format_names(required.values())}."
        )
    column_indices = {
        role: header.get_column_index(name)
        for role, name in {**required, **optional}.items()
        if header.has_column(name)
    }
    if keep_other_columns:
        column_indices |= {
            name: header.get_column_index(name)
            for index, name in enumerate(header.raw_names)
            if name and index not in column_indices.values()
        }
    return file.read_columns(header, column_indices)


def format_unambiguous_number(value: float) -> str:
    """Format `value` so that its decimal point cannot be read as a thousands separator."""
    text = str(int(value)) if value.is_integer() else repr(value)
    return f"{text}0" if _AMBIGUOUS_NUMBER.fullmatch(text) else text


def _is_repeated_header(row: list[str], header: list[str]) -> bool:
    """Return whether `row` repeats the header, as it does in concatenated exports."""
    return _normalise_name(row[0]) == header[0] and list(map(_normalise_name, row)) == header


def _normalise_name(header: str) -> str:
    return unescape_cell(header.strip(_HEADER_PADDING)).casefold()

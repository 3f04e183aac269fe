"""Opening a study's tables, which may be delimited text, gzip files or workbooks."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable
from pathlib import Path

from saliency_core.base.tables import (
    GZIP_SIGNATURE,
    WORKBOOK_SIGNATURES,
    DelimitedFile,
    format_unambiguous_number,
)
from saliency_core.errors import SaliencyError, format_names, get_first_line, translate_errors

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = frozenset([*_TEXT_SUFFIXES, *(f"{text}.gz" for text in _TEXT_SUFFIXES), ".xlsx"])
_MAX_DECOMPRESSED_BYTES = 2**30


def strip_gzip_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def open_table_file(path: Path, has_table: Callable[[DelimitedFile], bool]) -> DelimitedFile:
    """Decode `path` by its signature. Of a workbook, return the sheet that `has_table` accepts."""
    content = path.read_bytes()
    if content.startswith(GZIP_SIGNATURE):
        content = _decompress(path, content)
    if not content.startswith(WORKBOOK_SIGNATURES):
        return DelimitedFile.from_bytes(path, content)
    sheets = _read_sheets(path, content)
    if not sheets:
        raise SaliencyError(f"{path}: The workbook is empty.")
    matches = {name: sheet for name, sheet in sheets.items() if has_table(sheet)}
    if len(matches) > 1:
        raise SaliencyError(
            f"{path}: The sheets {format_names(matches, 5)} each contain a table. Save each as "
            "its own file."
        )
    return next(iter((matches or sheets).values()))


def _decompress(path: Path, content: bytes) -> bytes:
    with translate_errors(path, (OSError, EOFError, zlib.error), "Corrupt gzip file ({}).".format):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(_MAX_DECOMPRESSED_BYTES + 1)
    if len(content) > _MAX_DECOMPRESSED_BYTES:
        raise SaliencyError(f"{path}: Over 1 GiB when decompressed. Decompress it first.")
    return content


def _read_sheets(path: Path, content: bytes) -> dict[str, DelimitedFile]:
    """Return each non-empty sheet as tab-separated text, with one line per row."""
    from python_calamine import CalamineError, CalamineWorkbook

    def describe_error(error: Exception) -> str:
        return (
            f"Not a readable workbook ({get_first_line(error)}). If it is an archive, extract it."
        )

    sheets = {}
    with translate_errors(path, CalamineError, describe_error):
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            writer.writerows(map(_format_cell, row) for row in rows)
            if text.getvalue().strip():
                sheets[name] = DelimitedFile(path, text.getvalue())
    return sheets


def _format_cell(value: object) -> str:
    return format_unambiguous_number(value) if isinstance(value, float) else str(value)

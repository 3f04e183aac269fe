"""Reading a gaze file from its content, and writing a minimal workbook."""

import io
import zipfile

from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableOptions
from saliency_core.data.trackers import read_gaze_rows

_SPREADSHEET = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def read_content(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_gaze_rows(path, NameIndex(["cat", "dog"]), TableOptions(**options))


def get_timeline(rows):
    """Return (image, start_ms) for each row."""
    return list(zip(rows.columns["image"], rows.columns["start_ms"].round(3).tolist(), strict=True))


def make_workbook(sheets):
    """Return an .xlsx file with the rows of each named sheet."""

    def format_cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    content, entries, links = io.BytesIO(), "", ""
    with zipfile.ZipFile(content, "w") as archive:
        for number, (name, rows) in enumerate(sheets.items(), start=1):
            cells = "".join(f"<row>{''.join(map(format_cell, row))}</row>" for row in rows)
            sheet = f'<worksheet xmlns="{_SPREADSHEET}"><sheetData>{cells}</sheetData></worksheet>'
            archive.writestr(f"xl/worksheets/{number}.xml", sheet)
            entries += f'<sheet name="{name}" sheetId="{number}" r:id="r{number}"/>'
            links += (
                f'<Relationship Id="r{number}" Type="{_RELATIONSHIPS}/worksheet" '
                f'Target="worksheets/{number}.xml"/>'
            )
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns="{_SPREADSHEET}" xmlns:r="{_RELATIONSHIPS}">'
            f"<sheets>{entries}</sheets></workbook>",
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr(
            "_rels/.rels",
            f'<Relationships><Relationship Id="r" Type="{_RELATIONSHIPS}/officeDocument" '
            'Target="xl/workbook.xml"/></Relationships>',
        )
    return content.getvalue()

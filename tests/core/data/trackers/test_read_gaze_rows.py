from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from saliency_core import SaliencyError
from saliency_core.data.names import NameIndex
from saliency_core.data.options import TableOptions
from saliency_core.data.trackers import read_gaze_rows
from tests.support import tracker_exports as exports

EXPORTERS = [
    exporter
    for name, exporter in vars(exports).items()
    if name.startswith("export_") and exporter is not exports.export_plain_samples
]


@given(
    export=st.sampled_from(EXPORTERS),
    position=st.integers(0, 900),
    inserted=st.sampled_from([b"", b"\n", b"\t", b",", b"-", b'"', b"x", b"\0"]),
    deleted_count=st.sampled_from([0, 1, 7, 10**6]),
)
def test_corrupt_export_parses_or_raises_saliency_error(
    tmp_path_factory, export, position, inserted, deleted_count
):
    name, content = next(iter(export().items()))
    content = content if isinstance(content, bytes) else content.encode()
    path = tmp_path_factory.mktemp("damaged") / Path(name).name
    path.write_bytes(content[:position] + inserted + content[position + deleted_count :])
    try:
        rows = read_gaze_rows(path, NameIndex(exports.DISCS), TableOptions())
    except SaliencyError as error:
        assert path.name in str(error)
    else:
        assert set(rows.columns["image"]) <= exports.DISCS.keys()

"""TORONTO (Bruce and Tsotsos 2006)."""

from pathlib import Path

from saliency_core.data.datasets.archives import find_subdirectory, open_matlab_file, require_path
from saliency_core.data.names import find_files_by_name
from saliency_core.data.sample import Fixations, Sample

_SIGMA = 20


def read_toronto(root: Path) -> list[Sample]:
    directory = find_subdirectory(root, "fixdens")
    if directory is None:
        return []
    images = find_files_by_name(require_path(directory / "Original Image Set"))
    with open_matlab_file(directory / "origfixdata.mat") as content:
        return [
            Sample(
                str(number),
                images[str(number)],
                fixation_source=Fixations.from_binary_map(fixated),
                sigma=_SIGMA,
                declared_frame=fixated.shape[::-1],
            )
            for number, fixated in enumerate(content["white"], start=1)
            if str(number) in images
        ]

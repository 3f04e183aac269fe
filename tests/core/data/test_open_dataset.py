import inspect

import pytest

from saliency_core import SaliencyError
from saliency_core.data import open_dataset
from saliency_core.data.options import StudyOptions


def test_unknown_layout_error_lists_supported_layouts(tmp_path):
    with pytest.raises(SaliencyError, match=r"Looked for images/.*ALLSTIMULI/ \(MIT1003\)"):
        open_dataset(tmp_path)


def test_signature_lists_every_study_option():
    assert list(inspect.signature(open_dataset).parameters) == ["path", *StudyOptions.model_fields]

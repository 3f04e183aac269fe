import shutil

import pytest

from saliency_app.export.onnx_files import export_model
from saliency_core.models import storage
from saliency_core.models.config import PaperConfig
from saliency_core.models.licenses import PRETRAINED_LICENSE_FILE, build_license_files
from tests.support.paths import ROOT

FAST_DIRECTORY = storage.BUNDLED_MODELS_DIRECTORY / "fast"
MIT_TEXT = (ROOT / "LICENSE").read_bytes()
APACHE_HEADING = b"TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION"


@pytest.mark.parametrize("name", storage.list_bundled_models())
def test_bundled_model_has_its_license_texts(name):
    directory = storage.BUNDLED_MODELS_DIRECTORY / name
    files = build_license_files(directory)
    if "\nlicense: mit\n" in (directory / storage.CARD_FILE).read_text("utf-8"):
        assert files["LICENSE"] == MIT_TEXT
    else:
        assert b"treat these weights as for research use" in files["LICENSE"]
        assert MIT_TEXT not in files["LICENSE"]
    is_pretrained = not isinstance(storage.read_config(directory).network, PaperConfig)
    assert (APACHE_HEADING in files.get(PRETRAINED_LICENSE_FILE, b"")) == is_pretrained


def test_merged_license_states_terms_before_standard_text(tmp_path):
    shutil.copy(FAST_DIRECTORY / storage.CONFIG_FILE, tmp_path)
    assert "LICENSE" not in build_license_files(tmp_path)
    (tmp_path / storage.CARD_FILE).write_text("---\nlicense: [mit, gpl]\n---\n## Terms\nAsk.\n")
    assert build_license_files(tmp_path)["LICENSE"] == (
        b"Licences that apply to these weights: gpl, mit\n\nAsk.\n\n" + MIT_TEXT
    )


def test_license_file_overrides_card_and_survives_export(tmp_path):
    directory = shutil.copytree(FAST_DIRECTORY, tmp_path / "model")
    (directory / "LICENSE").write_bytes(b"The owner's text")
    exported_directory = export_model(directory, tmp_path / "exported").parent
    assert build_license_files(exported_directory)["LICENSE"] == b"The owner's text"


def test_unknown_encoder_is_not_declared_apache(tmp_path):
    config = storage.read_config(FAST_DIRECTORY).replaced(
        network={"architecture": "student", "encoder": "resnet18"}
    )
    storage.write_model_directory(tmp_path, config, {})
    notice = build_license_files(tmp_path)[PRETRAINED_LICENSE_FILE]
    assert b"timm/resnet18" in notice
    assert b"Apache" not in notice

import pytest
from huggingface_hub import ModelCard

from saliency_core import SaliencyError
from saliency_core.adaptation import adapt
from saliency_core.data import open_dataset
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo


def test_adapted_card_inherits_license_and_parses_on_hub(study, tmp_path):
    adapt(open_dataset(study), "fast", tmp_path / "adapted")
    data = ModelCard.load(tmp_path / "adapted/README.md").data
    assert (data.license, data.license_name) == ("mit", None)
    assert LicenseInfo.from_model_directory(
        tmp_path / "adapted"
    ) == LicenseInfo.from_model_directory(storage.BUNDLED_MODELS_DIRECTORY / "fast")


def test_merge_names_every_license():
    mit, research = (
        LicenseInfo(license="mit", text="A"),
        LicenseInfo(license="other", license_name="research"),
    )
    assert LicenseInfo.merge([mit, LicenseInfo(), mit]) == mit
    assert LicenseInfo.merge([research, mit, LicenseInfo(text="B")]) == LicenseInfo(
        license="other", license_name="mit-and-research", text="A\n\nB"
    )


def test_missing_irregular_and_invalid_cards(tmp_path):
    card = tmp_path / "README.md"
    assert LicenseInfo.from_model_directory(tmp_path) == LicenseInfo()
    card.write_bytes(b"\xef\xbb\xbf---\r\nlicense: [mit]\r\n---\r\n## Terms\r\nAsk.\r\n## Use\r\n")
    assert LicenseInfo.from_model_directory(tmp_path) == LicenseInfo(license="mit", text="Ask.")
    card.write_text("---\nlicense: [\n---\n")
    with pytest.raises(SaliencyError, match="Invalid front matter"):
        LicenseInfo.from_model_directory(tmp_path)

"""The licence files that are published with a model."""

from pathlib import Path

from saliency_core.base.resources import get_resource_path
from saliency_core.models import storage
from saliency_core.models.cards import LicenseInfo
from saliency_core.models.config import ReadoutConfig, StudentConfig

PRETRAINED_LICENSE_FILE = "LICENSE-PRETRAINED"
# Licence texts, by the Hub's identifier.
_TEXT_PATHS = {
    "mit": get_resource_path("LICENSE"),
    "apache-2.0": storage.BUNDLED_MODELS_DIRECTORY / "Apache-2.0.txt",
}
_DINOV2_CREDIT = "DINOv2 (Oquab et al. 2023), by Meta Platforms, Inc."
# The credit for each timm model that is known to be under the Apache License 2.0.
_APACHE_CREDITS = {
    "vit_small_patch14_reg4_dinov2.lvd142m": _DINOV2_CREDIT,
    "vit_base_patch14_reg4_dinov2.lvd142m": _DINOV2_CREDIT,
    "mobilenetv4_conv_small.e2400_r224_in1k": (
        "MobileNetV4 (Qin et al. 2024), as trained by Ross Wightman for timm."
    ),
}


def build_license_files(directory: Path) -> dict[str, bytes]:
    """Return the model's licence and that of its pretrained weights, by file name.

    A LICENSE in `directory` takes precedence over the licence that the card names. A file is
    omitted if there is nothing to state.
    """
    license_path = directory / storage.LICENSE_FILE
    files = {
        storage.LICENSE_FILE: license_path.read_bytes()
        if license_path.is_file()
        else _format_model_license(LicenseInfo.from_model_directory(directory)).encode(),
        PRETRAINED_LICENSE_FILE: _format_pretrained_license(directory).encode(),
    }
    return {name: content for name, content in files.items() if content}


def _format_model_license(license_info: LicenseInfo) -> str:
    """Join the texts of the card's licences. Its terms stand in for a licence without a text."""
    names = license_info.names
    sections = [_TEXT_PATHS[name].read_text("utf-8") for name in names if name in _TEXT_PATHS]
    if len(sections) < len(names):
        link = f" ({license_info.license_link})" if license_info.license_link else ""
        heading = f"Licences that apply to these weights: {', '.join(names)}{link}"
        sections.insert(0, f"{heading}\n\n{license_info.text}".strip() + "\n")
    return "\n".join(sections)


def _format_pretrained_license(directory: Path) -> str:
    match storage.read_config(directory).network:
        case StudentConfig(encoder=name):
            usage = "Pretrained weights in this model's encoder were modified by further training."
        case ReadoutConfig(backbone=name):
            usage = "This model downloads its backbone's weights, unless model.onnx embeds them."
        case _:
            return ""
    notice = f"{usage}\nSource: https://huggingface.co/timm/{name}\n"
    if name not in _APACHE_CREDITS:
        return f"{notice}That page states their licence.\n"
    text = _TEXT_PATHS["apache-2.0"].read_text("utf-8")
    return f"{notice}{_APACHE_CREDITS[name]}\nThey are under the following licence.\n{text}"

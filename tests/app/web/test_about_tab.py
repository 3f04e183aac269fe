import json

from playwright.sync_api import expect

from saliency_core.models.cards import LicenseInfo
from saliency_core.models.storage import BUNDLED_MODELS_DIRECTORY
from tests.support.page_actions import open_tab
from tests.support.paths import ROOT


def test_about_tab_lists_model_scores_and_licences(laptop):
    open_tab(laptop, "About")
    about = laptop.locator("#about")
    for model in ("fast", "centre"):
        stored = json.loads((ROOT / f"results/scores/ueyes/{model}.json").read_text())
        cell = about.locator("tr", has_text=model).locator("td").nth(1)
        expect(cell).to_have_text(f"{stored['mean']['cc']:.2f}")
    license_info = LicenseInfo.from_model_directory(BUNDLED_MODELS_DIRECTORY / "fast")
    for text in ("MIT licence", license_info.text[-40:], "within 30 minutes"):
        expect(about).to_contain_text(text)

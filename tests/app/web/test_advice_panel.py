import re

from playwright.sync_api import expect

from tests.support.page_actions import download_file


def test_preview_is_reported_and_sent_to_compare_with_the_same_share(laptop):
    advice = laptop.locator("#advice")
    advice.get_by_role("button", name="Button").click()
    expect(advice).to_contain_text("not tested with people")
    share = re.match(r"\d+%", advice.locator("figcaption b").first.inner_text())[0]
    description = advice.locator("figure p").first.inner_text()
    assert description in download_file(laptop, "Download report")[1].decode()

    advice.get_by_role("button", name="Send to Compare").first.click()
    expected = rf"B \(landing-page.change-1.png\) \w+ gives “Button” the most attention: {share}"
    expect(laptop.locator("#verdict")).to_contain_text(re.compile(expected))

"""Every relative link in the README, the changelog and the manual has an existing target."""

import re

import pytest

from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def read_prose(path):
    """Return the text of `path` without its fenced code blocks."""
    return re.sub(r"(?ms)^```.*?^```", "", path.read_text("utf-8"))


def find_anchors(path):
    """Return the anchors that GitHub generates for the headings of `path`."""
    headings = re.findall(r"(?m)^#+ (.+)", read_prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(page):
    broken_links = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", read_prose(page)):
        relative_path, _, anchor = link.partition("#")
        target = page.parent / relative_path if relative_path else page
        if not target.exists() or (anchor and anchor not in find_anchors(target)):
            broken_links.append(link)
    return broken_links


def test_missing_file_and_missing_anchor_are_reported(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A region's box\n[a](#a-regions-box) [b](page.md#other) [c](missing.md)\n")
    assert find_broken_links(page) == ["page.md#other", "missing.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    assert find_broken_links(page) == []

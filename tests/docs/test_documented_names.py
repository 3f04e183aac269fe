"""Every import path and module attribute that the user docs and notebooks show exists."""

import json
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

ROOT = next(path for path in Path(__file__).parents if (path / "pyproject.toml").exists())


def read_user_docs():
    texts = [path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    for path in ROOT.glob("notebooks/*.ipynb"):
        texts += ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
    return "\n".join(texts)


def find_documented_names(text):
    """Return dotted names from import statements, and from attributes of the imported modules."""
    imported = {"saliency_core": "saliency_core"}
    names = set()
    for module, members in re.findall(r"from (saliency_core[\w.]*) import ([\w, ]+)", text):
        for member in re.findall(r"\w+", members):
            names.add(f"{module}.{member}")
            if (ROOT / module.replace(".", "/") / member).with_suffix(".py").exists() or (
                ROOT / module.replace(".", "/") / member / "__init__.py"
            ).exists():
                imported[member] = f"{module}.{member}"
    for alias, module in imported.items():
        attributes = re.findall(
            rf"(?<![\w./-]){alias}((?:\.(?!md\b|json\b|csv\b|jpg\b)\w+)+)", text
        )
        names.update(module + attribute for attribute in attributes)
    return sorted(names)


NAMES = find_documented_names(read_user_docs())


def test_extraction_finds_imports_and_attributes():
    assert {"saliency_core.regions.Region", "saliency_core.analysis.hotspots"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_documented_name_resolves(name):
    assert resolve_name(name) is not None

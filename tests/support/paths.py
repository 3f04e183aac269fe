"""Locations of the checkout and of the data sets."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "saliency_app/web/examples"
REAL_DATA = ROOT.parent / "shared/data"

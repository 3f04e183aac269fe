"""Distinct colours for any number of models, with a 3:1 contrast on light and dark backgrounds.

Plotly's qualitative palettes have at most 26 colours, and each includes some below that contrast.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np

GREY = "#9aa0a6"
MODEL_COLOURS = {
    "fast": "#e8590c",
    "accurate": "#1c7ed6",
    "paper": "#ae3ec9",
    "human": "#2f9e44",
    "centre": "#74808c",
    "gbvs": "#0c8599",
    "itti": "#d6336c",
    "spectral-residual": "#b08900",
    "accurate-open": "#6f6fe6",
    "aim": "#a0643c",
    "bms": "#6e7d1e",
    "cas": "#d26eaa",
}
_LUMINANCE_WEIGHTS = np.array([0.2126, 0.7152, 0.0722])
_RGB_GRID = np.array(list(product(range(30, 240, 10), repeat=3)))
_LUMINANCES = ((_RGB_GRID / 255 + 0.055) / 1.055) ** 2.4 @ _LUMINANCE_WEIGHTS
_CANDIDATES = _RGB_GRID[abs(_LUMINANCES - 0.21) < 0.08]  # The range with 3:1 on both backgrounds.


def assign_colours(names: Iterable[str]) -> dict[str, str]:
    """Give built-in model names their fixed colour, and others the most distant unused one."""
    names = list(names)
    colours: dict[str, str] = {}
    for name in sorted(names, key=lambda name: "/" in name):  # `fast` precedes `runs/fast`.
        colour = MODEL_COLOURS.get(name.rpartition("/")[2])
        if colour and colour not in colours.values():
            colours[name] = colour
    distances = np.min([_compute_distances(colour) for colour in (GREY, *colours.values())], axis=0)
    for name in names:
        if name not in colours:
            colours[name] = "#" + bytes(_CANDIDATES[distances.argmax()].tolist()).hex()
            distances = np.minimum(distances, _compute_distances(colours[name]))
    return colours


def _compute_distances(colour: str) -> np.ndarray:
    return np.asarray((_CANDIDATES - list(bytes.fromhex(colour[1:]))) ** 2 @ [3, 4, 2])

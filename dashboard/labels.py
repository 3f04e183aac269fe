"""Overlap-avoiding label placement for scatter charts.

Plotly's `textposition="auto"` does this, but the plotly.js in Streamlit 1.69 does not support it.
"""

import numpy as np
from numpy.typing import ArrayLike

_CHART_SIZE, _CHARACTER_WIDTH, _MARKER_SIZE = np.array([1000, 340]), 7, 14  # Approximate pixels.
_OFFSETS = {
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top center": (0, 1),
    "bottom center": (0, -1),
    "top right": (1, 1),
    "top left": (-1, 1),
    "bottom right": (1, -1),
    "bottom left": (-1, -1),
}


def choose_text_positions(x: ArrayLike, y: ArrayLike, names: list[str]) -> list[str]:
    """Return each label's `textposition`, greedily minimising overlap with markers and labels."""
    points = np.nan_to_num(np.column_stack([x, y]))
    points = points * _CHART_SIZE / np.ptp(points, axis=0).clip(min=1e-12) if names else points
    centres, sizes = points, np.full_like(points, _MARKER_SIZE)
    positions = []
    for point, name in zip(points, names, strict=True):
        size = np.array([_CHARACTER_WIDTH * len(name), _MARKER_SIZE])
        candidates = point + np.array(list(_OFFSETS.values())) * (size + _MARKER_SIZE) / 2
        overlap = ((size + sizes) / 2 - abs(candidates[:, None] - centres)).clip(min=0)
        best = overlap.prod(axis=2).sum(axis=1).round().argmin()
        positions.append(list(_OFFSETS)[best])
        centres, sizes = np.vstack([centres, candidates[best]]), np.vstack([sizes, size])
    return positions

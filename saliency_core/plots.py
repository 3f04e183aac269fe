"""Static figures for notebooks. Requires matplotlib."""

from collections.abc import Mapping

import matplotlib.pyplot as plt

from saliency_core.types import Array


def side_by_side(images: Mapping[str, Array], width: float = 11) -> None:
    """Show images or maps in a row.

    Args:
        images: RGB images of shape (height, width, 3) or maps of shape (height, width), by title.
        width: The figure's width in inches.
    """
    rows, columns = next(iter(images.values())).shape[:2]
    size = width, width / len(images) * rows / columns + 0.4
    _, axes = plt.subplots(1, len(images), figsize=size, layout="constrained", squeeze=False)
    for axis, (name, pixels) in zip(axes[0], images.items(), strict=True):
        axis.imshow(pixels, cmap="gray", vmin=0)
        axis.set_title(name, fontsize=10)
        axis.set_axis_off()
    plt.show()

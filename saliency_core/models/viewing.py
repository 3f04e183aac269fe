"""Converting a log priority map to a density with sharpness, blur and centre bias.

Data sets differ far more in these parameters than in which content is salient, so they are separate
from the network. The same code runs on NumPy arrays for inference and torch tensors for training.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np
from pydantic import Field

from saliency_core.base.images import scale_to_area
from saliency_core.base.settings import Settings
from saliency_core.types import Array, Size

GRID_AREA = 96 * 72
# A uniform mixture component: no location has zero probability or an infinite log density.
UNIFORM_WEIGHT = 1e-4


class Viewing(Settings):
    """The parameters that convert a log priority map to a density."""

    sharpness: float = Field(default=1.0, gt=0, description="multiplies the log priority")
    blur: float = Field(
        default=0.02, gt=0, description="sigma, over the square root of the image's area"
    )
    centre_x: float = Field(default=0.7, gt=0, description="how fast gaze falls off to the sides")
    centre_y: float = Field(
        default=0.7, gt=0, description="how fast it falls off to the top and bottom"
    )
    centre_shape: float = Field(
        default=1.0, gt=0, description="1 is Gaussian; less has heavier tails"
    )
    centre_height: float = Field(
        default=1.0, gt=0, description="where the peak is: top 0, bottom 2"
    )

    def to_vector(self) -> Array:
        """Return the logarithms of the fields, for unconstrained optimisation."""
        return np.log(np.array(list(self.model_dump().values()), dtype=np.float32))

    def compute_grid(self, priority: Array, image_size: Size, centre_bias: float = 1.0) -> Array:
        """Return the density on a grid of about GRID_AREA cells, to be upsampled bilinearly."""
        size = scale_to_area(image_size, GRID_AREA)
        return np.asarray(priority_to_density(priority, self.to_vector(), size, centre_bias))

    @classmethod
    def from_vector(cls, vector: Array) -> Viewing:
        values = (float(f"{value:.4g}") for value in np.exp(vector))
        return cls(**dict(zip(cls.model_fields, values, strict=True)))


def priority_to_density(
    priority: Any, vector: Any, size: Size, centre_bias: float = 1.0, xp: ModuleType = np
) -> Any:
    """Convert log priorities to densities.

    Args:
        priority: Log priorities, (..., h, w).
        vector: Viewing parameters from `Viewing.to_vector`, (..., 6).
        size: The output (width, height).
        centre_bias: Multiplier of the centre bias; 0 disables it.
        xp: The array module of the inputs, numpy or torch.

    Returns:
        Densities, (..., height, width), each summing to 1.
    """
    sharpness, blur, centre_x, centre_y, centre_shape, centre_height = (
        xp.exp(vector[..., index, None, None]) for index in range(vector.shape[-1])
    )
    width, height = size
    spatial_axes = (-2, -1)

    def get_cell_centres(count: int) -> Any:
        return (xp.arange(count, dtype=xp.float32, device=priority.device) + 0.5) / count

    def build_blur_matrix(output_length: int, input_length: int) -> Any:
        """Blur and resample one axis. An extra half cell of blur suppresses grid artefacts."""
        sigma = blur * math.sqrt(width * height) / output_length
        variance = sigma**2 + (0.5 / input_length) ** 2
        offsets = get_cell_centres(output_length)[:, None] - get_cell_centres(input_length)
        exponent = offsets**2 / (-2 * variance)
        weights = xp.exp(exponent.clip(min=-25))  # Denormal floats are slow.
        return weights / weights.sum(axis=-1, keepdims=True)

    relative = priority - xp.amax(priority, axis=spatial_axes, keepdims=True)
    density = xp.exp((sharpness * relative).clip(min=-25))
    density = build_blur_matrix(height, priority.shape[-2]) @ density
    density = density @ build_blur_matrix(width, priority.shape[-1]).swapaxes(-1, -2)
    x, y = 2 * get_cell_centres(width) - 1, 2 * get_cell_centres(height)[:, None] - centre_height
    distance = centre_x * x**2 + centre_y * y**2 + 1e-3
    density = density * xp.exp((-centre_bias * distance**centre_shape).clip(min=-25))
    density = density / density.sum(axis=spatial_axes, keepdims=True)
    return density * (1 - UNIFORM_WEIGHT) + UNIFORM_WEIGHT / (width * height)

"""Early-vision filters that the classical baselines share."""

import math

import cv2
import numpy as np

from saliency_core.base.images import get_size, resize_array, scale_to_area
from saliency_core.types import Array


def to_float_rgb(pixels: Array, area: float) -> Array:
    """Resize to about `area` pixels, and convert to float32 in [0, 1]."""
    return resize_array(pixels, scale_to_area(get_size(pixels), area)).astype(np.float32) / 255


def to_lab(pixels: Array, area: float) -> Array:
    """Resize to about `area` pixels, and convert to CIELAB."""
    return cv2.cvtColor(to_float_rgb(pixels, area), cv2.COLOR_RGB2Lab)


def extract_patches(colours: Array, patch_size: int, stride: int = 1) -> Array:
    """Return every square patch that lies wholly inside the image, as rows x columns x values."""
    windows = np.lib.stride_tricks.sliding_window_view(colours, (patch_size, patch_size, 3))[
        ::stride, ::stride
    ]
    return windows.reshape(*windows.shape[:2], -1)


def build_pyramid(channel: Array, level_count: int) -> list[Array]:
    """Build a Gaussian pyramid whose levels have aligned centres, unlike those of cv2.pyrDown."""
    pyramid = [channel]
    while len(pyramid) < level_count:
        width, height = get_size(pyramid[-1])
        blurred = cv2.GaussianBlur(pyramid[-1], (3, 3), 0)
        pyramid.append(resize_array(blurred, ((width + 1) // 2, (height + 1) // 2)))
    return pyramid


def _build_gabor_pair(degrees: float) -> list[Array]:
    kernels = (
        cv2.getGaborKernel((9, 9), 2.0, math.radians(degrees), 5.0, 1.0, phase, cv2.CV_32F)
        for phase in (0, math.pi / 2)
    )
    return [kernel - kernel.mean() for kernel in kernels]


_GABOR_PAIRS = [_build_gabor_pair(degrees) for degrees in (0, 45, 90, 135)]


def compute_orientation_energies(intensity: Array) -> list[Array]:
    """Return the Gabor energy at 0, 45, 90 and 135 degrees."""
    return [
        np.hypot(cv2.filter2D(intensity, -1, even), cv2.filter2D(intensity, -1, odd))
        for even, odd in _GABOR_PAIRS
    ]


def attenuate_borders(feature: Array, border_fraction: float = 0.1) -> Array:
    """Suppress filter responses to the image border, over `border_fraction` of the longer side."""
    distances = (
        np.minimum(np.arange(length) + 0.5, np.arange(length, 0, -1) - 0.5)
        for length in feature.shape
    )
    return feature * np.outer(
        *((distance / (border_fraction * max(feature.shape))).clip(max=1) for distance in distances)
    )


def upsample_and_blur(saliency: Array, sigma: float, border: int = cv2.BORDER_REFLECT) -> Array:
    """Upsample by 4 and blur. `sigma` is a fraction of the square root of the area."""
    width, height = get_size(saliency)
    upsampled = resize_array(saliency, (4 * width, 4 * height))
    return cv2.GaussianBlur(upsampled, (0, 0), sigma * math.sqrt(upsampled.size), borderType=border)

"""Hou and Zhang 2007: saliency from the residual of the smoothed log amplitude spectrum."""

import cv2
import numpy as np

from saliency_core.models.baselines.filters import to_float_rgb, upsample_and_blur
from saliency_core.types import Array


def predict_spectral_residual(pixels: Array) -> Array:
    grey = to_float_rgb(pixels, 64 * 48).mean(axis=2, dtype=float)
    if not np.ptp(grey):
        return np.zeros_like(grey)
    spectrum = np.fft.fftshift(np.fft.fft2(grey))
    # The offset keeps exact zeros in the spectra of synthetic shapes from dominating.
    log_amplitude = np.log(np.abs(spectrum) + 1e-2 * np.abs(spectrum).mean())
    whitened = spectrum * np.exp(-cv2.blur(log_amplitude, (3, 3)))
    return upsample_and_blur(np.abs(np.fft.ifft2(np.fft.ifftshift(whitened))) ** 2, 0.045)

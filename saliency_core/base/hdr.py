"""Tone mapping of HDR images and video frames to sRGB.

The signal becomes display light by ITU-R BT.2100. Reference white, 203 cd/m² in ITU-R BT.2408,
maps to sRGB white, and that report's EETF compresses the highlights to fit below it. The curve
is static, so brightness does not fluctuate between video frames.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Transfer functions and primaries are identified by their ITU-T H.273 codes, as in files.
PQ, HLG = 16, 18
_BT709, _BT2020, _DISPLAY_P3 = 1, 9, 12
_CHROMATICITIES = {
    _BT709: ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    _BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    _DISPLAY_P3: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),
}
_D65 = 0.3127, 0.3290
# In cd/m². The peak is that of HLG's reference display, and of most PQ masters.
_WHITE_LUMINANCE, _PEAK_LUMINANCE = 203, 1000
_HLG_GAMMA = 1.2
_M1, _M2 = 2610 / 16384, 2523 / 32
_C1, _C2, _C3 = 3424 / 4096, 2413 / 128, 2392 / 128
_TABLE_SIZE = 1 << 14  # Entries in the lookup tables that are indexed by linear light.
_CHUNK_PIXELS = 1 << 14  # Small enough for the float arrays to stay in the CPU cache.


@dataclass(frozen=True)
class ColourEncoding:
    """The colour primaries and transfer function that a file declares."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)


def tone_map(signal: NDArray[Any], encoding: ColourEncoding) -> NDArray[np.uint8]:
    """Convert a full-range uint8 or uint16 RGB signal of shape (..., 3) to 8-bit sRGB."""
    to_light = _build_light_table(encoding.transfer, np.iinfo(signal.dtype).max)
    to_xyz = _build_xyz_matrix(encoding.primaries)
    to_bt709 = np.linalg.solve(_build_xyz_matrix(_BT709), to_xyz)
    gains, to_srgb = _build_gain_table(), _build_srgb_table()
    pixels = signal.reshape(-1, 3)
    srgb = np.empty(pixels.shape, np.uint8)
    for start in range(0, len(pixels), _CHUNK_PIXELS):
        light = to_light.take(pixels[start : start + _CHUNK_PIXELS].T)
        if encoding.transfer == HLG:
            light *= (to_xyz[1] @ light) ** (_HLG_GAMMA - 1)
        light = (to_bt709 @ light).clip(min=0)
        # One gain for all three channels preserves the hue.
        max_channel = light.max(axis=0).clip(min=1e-9)
        light *= gains.take((max_channel * _TABLE_SIZE).astype(np.intp), mode="clip")
        light *= _TABLE_SIZE / max_channel.clip(min=1)
        encoded = to_srgb.take(light.astype(np.intp), mode="clip")
        for channel in range(3):  # Much faster than one transposed copy.
            srgb[start : start + _CHUNK_PIXELS, channel] = encoded[channel]
    return srgb.reshape(signal.shape)


@cache
def _build_light_table(transfer: int, max_code: int) -> NDArray[np.float32]:
    """Return the display light (PQ) or scene light (HLG) of each code, with the peak at 1."""
    signal = np.linspace(0, 1, max_code + 1)
    if transfer == PQ:
        return (_decode_pq(signal) / _PEAK_LUMINANCE).astype(np.float32)
    a = 0.17883277
    b, c = 1 - 4 * a, 0.5 - a * np.log(4 * a)
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return scene.astype(np.float32)


@cache
def _build_gain_table() -> NDArray[np.float32]:
    """Return the gain from HDR light, up to the peak, to sRGB light (BT.2408, Annex 5)."""
    light = (np.arange(_TABLE_SIZE) + 0.5) / _TABLE_SIZE
    peak = _encode_pq(_PEAK_LUMINANCE)
    signal, white = _encode_pq(light * _PEAK_LUMINANCE) / peak, _encode_pq(_WHITE_LUMINANCE) / peak
    knee = 1.5 * white - 0.5
    t = (signal - knee) / (1 - knee)
    shoulder = (
        (2 * t**3 - 3 * t**2 + 1) * knee
        + (t**3 - 2 * t**2 + t) * (1 - knee)
        + (3 * t**2 - 2 * t**3) * white
    )
    mapped = _decode_pq(np.where(signal < knee, signal, shoulder) * peak) / _WHITE_LUMINANCE
    return (mapped / light).astype(np.float32)


@cache
def _build_srgb_table() -> NDArray[np.uint8]:
    light = (np.arange(_TABLE_SIZE) + 0.5) / _TABLE_SIZE
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * encoded).astype(np.uint8)


@cache
def _build_xyz_matrix(primaries: int) -> NDArray[np.float32]:
    """Return the RGB-to-XYZ matrix. Unknown `primaries` mean BT.2020, as BT.2100 prescribes."""
    points = (*_CHROMATICITIES.get(primaries, _CHROMATICITIES[_BT2020]), _D65)
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in points]).T
    return (xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])).astype(np.float32)


def _decode_pq(signal: Any) -> Any:
    root = signal ** (1 / _M2)
    return 10_000 * (np.maximum(root - _C1, 0) / (_C2 - _C3 * root)) ** (1 / _M1)


def _encode_pq(light: Any) -> Any:
    power = (light / 10_000) ** _M1
    return ((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2

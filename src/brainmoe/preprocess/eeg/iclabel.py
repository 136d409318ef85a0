"""ICLabel's probabilities: mne-icalabel's network, on inputs that are computed for all components at once.

mne-icalabel's own inputs are the same, but it draws each scalp map pixel by pixel, which takes seconds.
"""

import numpy as np
from mne_icalabel.iclabel import run_iclabel
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import resample_poly
from scipy.spatial.distance import cdist
from scipy.special import xlogy

CLASSES = ("brain", "muscle", "eye", "heart", "line noise", "channel noise", "other")
MAINS = (50, 60)  # Hz: ICLabel allows for a notch at either
_PIXELS, _BINS = 32, 100


def classify(maps: np.ndarray, positions: np.ndarray, activations: np.ndarray, rate: float) -> np.ndarray:
    """(component, class) probabilities."""
    return run_iclabel(*network_inputs(maps, positions, activations, rate), backend="torch")


def network_inputs(maps: np.ndarray, positions: np.ndarray, activations: np.ndarray, rate: float) -> list[np.ndarray]:
    """From (component, channel) maps and (component, sample) activations in microvolts."""
    curves = (_spectra(activations, int(rate)), _autocorrelations(activations, int(rate)))
    features = [_images(maps, positions), *(curve.T[None] for curve in curves)]
    return [0.99 * feature[:, :, None].astype(np.float32) for feature in features]


def _images(maps: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(forward, right, component): a biharmonic spline through the electrodes, flattened onto a unit disc."""
    right, forward, up = positions.T
    from_vertex = np.arctan2(np.hypot(right, forward), up)
    radius = from_vertex / np.clip(1.02 * from_vertex.max(), np.pi / 2, np.pi) / 2
    azimuth = np.arctan2(right, forward)
    electrodes = np.column_stack([radius * np.cos(azimuth), radius * np.sin(azimuth)])
    pixels = np.mgrid[-0.5 : 0.5 : _PIXELS * 1j, -0.5 : 0.5 : _PIXELS * 1j].reshape(2, -1).T

    def influence(points: np.ndarray) -> np.ndarray:
        distances = cdist(points, electrodes)
        return xlogy(distances**2, distances) - distances**2

    images = influence(pixels) @ np.linalg.lstsq(influence(electrodes), maps.T)[0]
    images[np.linalg.norm(pixels, axis=1) > 0.5] = 0
    return (images / np.abs(images).max(axis=0)).reshape(_PIXELS, _PIXELS, -1)


def _spectra(activations: np.ndarray, rate: int) -> np.ndarray:
    """(component, 1 to 100 Hz): the median over seconds, in ICLabel's doubled decibels."""
    window = np.hamming(rate)
    power = np.array([np.median(np.abs(rfft(window * _windows(one, rate))) ** 2, axis=0) for one in activations])
    power = power[:, 1 : _BINS + 1] * 2 / (rate * np.sum(window**2))
    if rate // 2 <= _BINS:
        power[:, -1] /= 2
    levels = np.pad(20 * np.log10(power), ((0, 0), (0, _BINS - power.shape[1])), "edge")
    for frequency in MAINS:
        below, at, above = levels[:, frequency - 2 : frequency + 1].T
        levels[:, frequency - 1] = np.where(np.minimum(below, above) - at > 5, (below + above) / 2, at)
    return levels / np.abs(levels).max(axis=1, keepdims=True)


def _autocorrelations(activations: np.ndarray, rate: int) -> np.ndarray:
    """(component, lag of 10 to 1000 ms), from windows of three seconds."""
    size = min(3 * rate, activations.shape[1])
    padded = 2 * next_fast_len(size, real=True)
    power = np.array([np.mean(np.abs(rfft(_windows(one, size), padded)) ** 2, axis=0) for one in activations])
    sums = irfft(power)[:, : rate + 1]
    overlap = np.maximum(size - np.arange(rate + 1), 1) / size
    return resample_poly(sums / sums[:, :1] / overlap, _BINS, rate, axis=1)[:, 1 : _BINS + 1]


def _windows(signal: np.ndarray, size: int) -> np.ndarray:
    """(window, sample), each overlapping the last by half."""
    starts = np.ceil(np.arange(2 * (len(signal) // size) - 1) * size / 2).astype(int)
    return np.lib.stride_tricks.sliding_window_view(signal, size)[starts]

"""Finds bad channels and replaces them."""

import mne
import numpy as np
from pyprep import NoisyChannels
from scipy.spatial import KDTree
from scipy.stats import trim_mean

from brainmoe.preprocess.eeg.montage import Montage
from brainmoe.preprocess.eeg.settings import EEGSettings

_NEIGHBOURS = 4
_DETECTION_RATE = 100  # Hz
_LOUD = 2  # times the median channel's amplitude


def find_uncorrelated(epochs: np.ndarray, rate: float, settings: EEGSettings) -> np.ndarray:
    """Which channels of low-passed (channel, epoch, sample) fail PREP's correlation criterion, or drop out."""
    # PREP would filter down to 50 Hz itself, at several times the cost. Skipping samples keeps correlations.
    thinned = epochs[..., :: int(np.ceil(rate / _DETECTION_RATE))]
    thinned = thinned - thinned.mean(axis=-1, keepdims=True)
    info = mne.create_info(len(epochs), thinned.shape[-1] * rate / epochs.shape[-1], "eeg")
    detector = NoisyChannels(mne.io.RawArray(thinned.reshape(len(epochs), -1), info), ransac=False)
    detector.find_bad_by_correlation(
        correlation_threshold=settings.min_channel_correlation, frac_bad=settings.max_failed_share
    )
    return np.isin(info.ch_names, detector.get_bads())


def find_hidden_by_shared_noise(epochs: np.ndarray, rate: float, settings: EEGSettings) -> np.ndarray:
    """Loose electrodes that correlate with the rest only through what all channels share.

    They must also be loud: on a sparse cap, a good channel that resembles the mean keeps little that correlates.
    """
    referenced = epochs - trim_mean(epochs, 0.25)
    amplitude = np.median(referenced.std(axis=2), axis=1)
    return find_uncorrelated(referenced, rate, settings) & (amplitude > _LOUD * np.median(amplitude))


def restoring_matrix(montage: Montage, bad: np.ndarray, settings: EEGSettings) -> np.ndarray:
    """The (channel, good channel) matrix that fills in the bad channels, then takes the average reference."""
    matrix = np.eye(len(bad))[:, ~bad]
    if settings.interpolation == "spline":
        weights = mne.io.RawArray(matrix, montage.info(rate=1))
        weights.info["bads"] = np.array(montage.names)[bad].tolist()
        matrix = weights.interpolate_bads().get_data() if bad.any() else matrix
    else:
        _, nearest = KDTree(montage.positions[~bad]).query(montage.positions[bad], _NEIGHBOURS)
        matrix[bad] = matrix[~bad][nearest].mean(axis=1)
    return matrix - matrix.mean(axis=0)

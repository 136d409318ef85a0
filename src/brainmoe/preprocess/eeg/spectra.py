"""The power of epochs, by frequency."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import periodogram

FREQUENCIES = np.arange(1.0, 101.0)  # the grid of every recording's quality-control spectra, in Hz


@dataclass(frozen=True)
class Spectra:
    frequencies: np.ndarray
    density: np.ndarray  # (channel, epoch, frequency), in units squared per Hz

    @classmethod
    def of(cls, epochs: np.ndarray, rate: float) -> "Spectra":
        """Hann periodograms of (channel, epoch, sample)."""
        frequencies = np.fft.rfftfreq(epochs.shape[-1], 1 / rate)
        return cls(frequencies, np.array([periodogram(channel, rate, "hann")[1] for channel in epochs]))

    def power(self, low: float, high: float) -> np.ndarray:
        """(channel, epoch) power from `low` to `high` Hz, with both ends."""
        step = self.frequencies[1]
        slack = step / 4  # at a rate that is not a whole number, the bin of 8 Hz may lie at 7.99
        inside = (self.frequencies >= low - slack) & (self.frequencies <= high + slack)
        return self.density[..., inside].sum(axis=-1) * step

    def mean(self, epochs: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Over channels and epochs, at FREQUENCIES, in squared microvolts per Hz."""
        density = self.density.mean(axis=0)[epochs].mean(axis=0)
        return 1e12 * np.interp(FREQUENCIES, self.frequencies, density, right=np.nan)

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.signal import periodogram

from brainmoe.preprocess.eeg.segments import Mark, find_stretches
from brainmoe.preprocess.eeg.settings import EEGSettings
from brainmoe.preprocess.eeg.spectra import FREQUENCIES, Spectra


def noise(seconds=10):
    return np.random.default_rng(0).standard_normal((4, 100 * seconds))


@pytest.mark.parametrize(
    ("mark", "bounds"),
    [
        (Mark("boundary", 3.495, 60), [(0, 350), (350, 1000)]),
        (Mark("New Segment/", 3.5, 0.01), [(0, 350), (350, 1000)]),
        (Mark("BAD boundary", 3.5, 0), [(0, 350), (350, 1000)]),
        (Mark("break cnt", 0.5, 0), [(50, 1000)]),
        (Mark("BAD_movement", 2, 1.5), [(0, 200), (350, 1000)]),
        (Mark("instructed_toCloseEyes", 2, 5), [(0, 1000)]),
    ],
)
def test_marks_split_the_recording(mark, bounds):
    assert find_stretches(noise(), 100, [mark], 1).bounds == bounds


def test_spans_that_were_not_recorded_are_left_out():
    signal = noise()
    signal[:, 200:250] = 0
    signal[:, 700:705] = np.nan
    signal[0, 400] = np.nan  # one channel's fault
    assert find_stretches(signal, 100, [], 1).bounds == [(0, 200), (250, 700), (705, 1000)]


def test_neither_epochs_nor_filters_reach_across_a_cut():
    signal = noise()
    stretches = find_stretches(signal, 100, [Mark("boundary", 3.495, 0)], 1)
    assert stretches.onsets.tolist() == [0, 100, 200, 350, 450, 550, 650, 750, 850]
    changed = signal.copy()
    changed[:, 350:] = 1000 * changed[::-1, 350:] + 5000
    assert np.array_equal(stretches.epochs(signal, 0.2, 40)[:, :3], stretches.epochs(changed, 0.2, 40)[:, :3])


def test_band_power_is_half_the_squared_amplitude_of_a_wave_inside_it():
    waves = 2 * np.sin(2 * np.pi * np.array([[10], [8], [12], [20]]) * np.arange(128) / 128)
    spectra = Spectra.of(waves[:, None], 128)
    # The Hann window gives a sixth of a wave's power to each neighbouring bin.
    assert spectra.power(8, 12)[:, 0] == pytest.approx([2, 2 * 5 / 6, 2 * 5 / 6, 0])
    assert np.array_equal(np.isnan(spectra.mean()), FREQUENCIES > 64)


@pytest.mark.parametrize("samples", [100, 125])
def test_spectra_are_scipys_periodograms(samples):
    epochs = 5 + noise().reshape(4, -1, samples)
    np.testing.assert_allclose(Spectra.of(epochs, 100).density, periodogram(epochs, 100, "hann")[1])


@pytest.mark.parametrize("given", [{"band": (12, 8)}, {"band": (30, 50)}, {"epoch_seconds": 0.1}])
def test_a_band_that_cannot_be_measured_is_refused(given):
    with pytest.raises(ValidationError, match="Hz"):
        EEGSettings(**given)

"""Times the EEG chain beside the usual MNE route, on one thread and a simulated recording of HBN's size.

    python benchmarks/eeg.py

Both routes are handed the template's lead field, and use the same criterion for bad channels and the same number of
components and samples for ICA. The usual route needs about 7 GB of memory.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import numpy as np
import torch
from mne.minimum_norm import apply_inverse_raw, make_inverse_operator
from mne_icalabel.iclabel import iclabel_label_components
from pyprep import NoisyChannels
from threadpoolctl import threadpool_limits

from brainmoe.preprocess.eeg.chain import extract
from brainmoe.preprocess.eeg.finding import find_recordings
from brainmoe.preprocess.eeg.iclabel import CLASSES
from brainmoe.preprocess.eeg.montage import EGI, standard_montage
from brainmoe.preprocess.eeg.settings import EEGSettings
from brainmoe.preprocess.eeg.simulation import RATE, write_recording
from brainmoe.preprocess.eeg.sources import source_model, template_head, template_model

SETTINGS = EEGSettings()
SECONDS = 360
ACTIVE = [3, 61, 56]


def timed(route, *inputs):
    torch.set_num_threads(1)
    with threadpool_limits(1):
        start = time.process_time()
        output = route(*inputs)
        return time.process_time() - start, output


def usual_cleaning(path):
    raw = mne.io.read_raw_eeglab(path, preload=True).set_montage(EGI)
    raw.annotations.rename({"boundary": "EDGE boundary"})
    detector = NoisyChannels(raw.copy().drop_channels("Cz"), ransac=False)
    detector.find_bad_by_correlation(frac_bad=SETTINGS.max_failed_share)
    raw.info["bads"] = detector.get_bads()
    raw.set_eeg_reference()
    wide = raw.copy().filter(1, 100).notch_filter(60, skip_by_annotation="edge")
    ica = mne.preprocessing.ICA(SETTINGS.components, method="infomax", fit_params={"extended": True}, rng=1)
    probabilities = iclabel_label_components(wide, ica.fit(wide, decim=6))
    artefacts = probabilities[:, [CLASSES.index("eye"), CLASSES.index("muscle")]].max(axis=1) > 0.9
    ica.apply(raw.filter(0.2, 40), exclude=np.flatnonzero(artefacts).tolist())
    return raw.interpolate_bads().set_eeg_reference(projection=True).crop(0, SETTINGS.points, include_tmax=False)


def usual_sources(raw, head):
    inverse = make_inverse_operator(raw.info, head.forward, mne.make_ad_hoc_cov(raw.info))
    estimate = apply_inverse_raw(raw, inverse, 1 / 9, "sLORETA", pick_ori="normal")
    return mne.extract_label_time_course(estimate, head.parcels, inverse["src"], mode="mean_flip")


def usual_power(regional):
    density, _ = mne.time_frequency.psd_array_welch(regional, RATE, 8, 12, n_fft=RATE, window="hann", average=None)
    return density.sum(axis=1)


def simulate(folder):
    rng = np.random.default_rng(0)
    return write_recording(folder, "sub-1", rng, seconds=SECONDS, active=ACTIVE, cache=folder / "cache")


def first_extraction(recording, cache):
    """The seconds and peak gigabytes of a process that has to build the template head as well."""
    seconds, _ = timed(extract, recording, SETTINGS, cache)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def in_child(job, *inputs):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *inputs).result()


def print_row(step, usual, ours):
    print(f"| {step} | {usual:.3g} | {ours:.3g} | {usual / ours:.1f}x |", flush=True)


def least_correlation(first, second):
    return min(np.corrcoef(one, other)[0, 1] for one, other in zip(first, second, strict=True))


def compare(folder):
    # A child starts from its parent's peak memory, so these two run while this process is still small.
    planted = in_child(simulate, folder)
    (recording,) = find_recordings(folder, SETTINGS, None)
    first_seconds, peak = in_child(first_extraction, recording, folder / "empty-cache")

    montage, cache = standard_montage(EGI), folder / "cache"
    _, head = timed(template_head, montage, SETTINGS)
    our_seconds, result = timed(extract, recording, SETTINGS, cache)
    cleaning_seconds, raw = timed(usual_cleaning, recording.path)
    source_seconds, expected = timed(usual_sources, raw, head)
    power_seconds, power = timed(usual_power, expected)
    kept_seconds, regional = timed(lambda: template_model(montage, None, SETTINGS, cache).kernel @ raw.get_data())
    fresh_seconds, _ = timed(lambda: source_model(head, montage, None, SETTINGS).kernel @ raw.get_data())

    print("| Step | Usual, s | brainmoe, s | Ratio |\n|---|---|---|---|")
    print_row("Source extraction, matrix kept (template head)", source_seconds, kept_seconds)
    print_row("Source extraction, matrix built (individual head)", source_seconds, fresh_seconds)
    print_row("Whole chain", cleaning_seconds + source_seconds + power_seconds, our_seconds)
    seconds = result.curves["epoch_onsets"].astype(int)
    print(
        f"\nSimulated: 129 channels, {SECONDS} s at {RATE} Hz. The regional signals differ by at most "
        f"{np.abs(regional - expected).max() / np.abs(expected).max():.0e} of their peak. The two chains' power "
        f"correlates at {least_correlation(result.series, power[:, seconds]):.4f} or more in every region, and ours "
        f"with the planted power at {least_correlation(result.series[ACTIVE], planted[ACTIVE][:, seconds]):.3f} or "
        f"more. A first recording, which also builds the head, takes {first_seconds:.3g} s and peaks at {peak:.2f} GB."
    )


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    mne.set_log_level("ERROR")
    with TemporaryDirectory() as folder:
        compare(Path(folder))


if __name__ == "__main__":
    main()

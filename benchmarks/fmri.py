"""Times parcel extraction beside nilearn's masker, each on one thread in a process of its own.

    python benchmarks/fmri.py

The image is simulated: 78 x 93 x 78 x 375 in float32, compressed, with signal in the brain and zeros around it.
Our side also surveys the voxels and checks each parcel's coverage. Imports are left out of both times.
"""

import gzip
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.affines import from_matvec
from nilearn.maskers import NiftiLabelsMasker
from scipy import ndimage
from threadpoolctl import threadpool_limits

from brainmoe.preprocess.fmri.labels import template_labels
from brainmoe.preprocess.fmri.parcels import check_coverage, on_grid, parcel_means, place_parcels, survey_run

SHAPE, VOLUMES = (78, 93, 78), 375
AFFINE = from_matvec(np.eye(3) * 2.5, [-96, -132, -78])


def write_image(path):
    grid = nib.Nifti1Image(np.zeros(SHAPE, np.float32), AFFINE)
    brain = ndimage.binary_dilation(on_grid(template_labels(), grid) > 0, iterations=4)
    grid.header.set_data_shape((*SHAPE, VOLUMES))
    rng = np.random.default_rng(0)
    volume = np.zeros(SHAPE, np.float32)
    with gzip.open(path, "wb", compresslevel=1) as file:
        grid.header.write_to(file)
        for _ in range(VOLUMES):
            volume[brain] = rng.normal(1000, 20, brain.sum())
            file.write(volume.tobytes("F"))


def usual(path):
    return NiftiLabelsMasker(template_labels(), standardize=None, reports=False).fit_transform(path).T


def ours(path):
    survey = survey_run(path, range(VOLUMES))
    parcels = place_parcels(template_labels(), survey)
    check_coverage(parcels, 0.5)
    return parcel_means(path, range(VOLUMES), parcels, survey)


def measure(route, path):
    """The series, the CPU seconds and the process's peak memory in GB, which Linux alone reports this way."""
    with threadpool_limits(1):
        start = time.process_time()
        series = route(path)
        seconds = time.process_time() - start
    peak_kib = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return series, seconds, int(peak_kib) * 1024 / 1e9


def in_child(route, path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, route, path).result()


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bold.nii.gz"
        write_image(path)
        series, seconds, memory = zip(in_child(usual, path), in_child(ours, path), strict=True)
    print("| Parcel extraction | NiftiLabelsMasker | brainmoe | Ratio |\n|---|---|---|---|")
    for name, (first, second) in (("CPU time, s", seconds), ("Peak memory, GB", memory)):
        print(f"| {name} | {first:.3g} | {second:.3g} | {first / second:.1f}x |")
    print(f"\nLargest difference: {np.abs(series[0] - series[1]).max():.1e}, on means near 1000.")


if __name__ == "__main__":
    main()

"""Motion regression, then the band-pass. Both are linear, so they act on parcel means as they would on voxels."""

from typing import Any

import numpy as np
from nilearn.signal import clean

from brainmoe.errors import RecordError
from brainmoe.preprocess.fmri.settings import FMRISettings

_FILTER_PADDING = 33  # what scipy mirrors at each end for nilearn's fifth-order band-pass


def repetition_time(metadata: dict[str, Any], settings: FMRISettings) -> float:
    """Never the header's, which some versions of both programs set to 1."""
    seconds = metadata.get("RepetitionTime")
    if not isinstance(seconds, int | float) or not seconds > 0:
        raise RecordError(
            "no repetition time",
            "no sidecar gives RepetitionTime as a number of seconds. Copy the raw run's _bold.json beside the image.",
        )
    if settings.high_hz >= 0.5 / seconds:
        raise RecordError(
            "band above the Nyquist frequency",
            f"a RepetitionTime of {seconds:g} s holds nothing above {0.5 / seconds:.3g} Hz. "
            "Check that the sidecar gives seconds, or lower `high_hz`.",
        )
    return float(seconds)


def fewest_volumes(settings: FMRISettings) -> int:
    """The filter needs its padding, and the regression, with its mean and trend, may take half of the freedom."""
    return max(_FILTER_PADDING + 1, 2 * (settings.motion_regressors + 2))


def clean_series(
    series: np.ndarray, regressors: np.ndarray | None, seconds: float, settings: FMRISettings
) -> np.ndarray:
    """(region, volume) series without their (volume, regressor) nuisance. In one call nilearn would filter first."""
    residuals = clean(series.T, detrend=True, standardize=None, confounds=regressors, filter=False)
    band = {"high_pass": settings.low_hz, "low_pass": settings.high_hz}
    return clean(residuals, detrend=False, standardize=None, t_r=seconds, **band).T

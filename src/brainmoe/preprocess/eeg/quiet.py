"""Keeps the EEG libraries from printing."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import mne


@contextmanager
def quietly() -> Iterator[None]:
    """Their warnings name no recording. What would make a result wrong is checked, and excludes it by name."""
    with mne.use_log_level("ERROR"), warnings.catch_warnings(action="ignore"):
        yield

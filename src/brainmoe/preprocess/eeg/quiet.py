"""Keeps the EEG libraries from printing."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import mne


@contextmanager
def quietly() -> Iterator[None]:
    """Their warnings name no recording. What would make a result wrong is checked, and excludes it by name."""
    with mne.use_log_level("ERROR"), warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        yield

"""Hands fits to the workers."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from brainmoe.study import Study
from brainmoe.training.fits import Fit
from brainmoe.workers import run_on_workers


def uses_gpu(study: Study) -> bool:
    """Loads torch only where the answer could be yes."""
    if study.device == "cpu" or version("torch").endswith("+cpu"):
        return False
    from brainmoe.training.hardware import choose_device

    return choose_device(study.device).type == "cuda"


def with_workers(study: Study) -> Study:
    """Processes that share a GPU only slow each other down."""
    return study.model_copy(update={"workers": 1}) if not study.workers and uses_gpu(study) else study


def run_on_fits(description: str, job: str, fits: Sequence[Fit], costs: Sequence[float]) -> list[Any]:
    return run_on_workers(description, job, fits, costs, with_workers(fits[0].study)) if fits else []

"""Hands work on fits to the workers."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from brainmoe.study import Study
from brainmoe.workers import run_on_workers, worker_count


def uses_gpu(study: Study) -> bool:
    """Loads torch only where the answer could be yes."""
    if study.device == "cpu" or version("torch").endswith("+cpu"):
        return False
    from brainmoe.training.hardware import choose_device

    return choose_device(study.device).type == "cuda"


def workers_for(study: Study) -> int:
    """Processes that share a GPU only slow each other down."""
    return 1 if not study.workers and uses_gpu(study) else worker_count(study)


def run_on_fits(description: str, job: str, items: Sequence[Any], costs: Sequence[float], study: Study) -> list[Any]:
    if not items:
        return []
    return run_on_workers(description, job, items, costs, study.model_copy(update={"workers": workers_for(study)}))

"""The finished fits of a run, found from its folder alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from brainmoe.data.cache import checked_cohort, stored_cohort
from brainmoe.data.cohort import Cohort
from brainmoe.errors import BrainMoEError, suggest
from brainmoe.run.folder import RunFolder, remembered
from brainmoe.study import Study
from brainmoe.training.fits import Fit
from brainmoe.training.plan import Plan


@dataclass
class Ensembles:
    study: Study
    cohort: Cohort
    fits: dict[tuple[str, str], list[Fit]]  # by task and model
    unfinished: list[tuple[str, str]]


def find_ensembles(run: Path, models: Sequence[str]) -> Ensembles:
    """`run` is a run folder or a study file. Nothing is trained."""
    study, cache = (Study.load(run), None) if run.is_file() else remembered(run)
    # This machine need not be the one that trained.
    study = study.model_copy(update={"scheduler": None, "device": study.device.replace("cuda", "auto")})
    if not (study.output / "fits").is_dir():
        raise BrainMoEError(f"{run} has no trained model. Finish `brainmoe run` first.")
    if not (found := cache and stored_cohort(cache)):
        if not study.data.is_dir():
            raise BrainMoEError(
                f"{run} needs its training records, and {study.data} is gone. Put them back, or give a study file "
                "that says where they are."
            )
        with RunFolder(study).locked():
            found = checked_cohort(study)
    plan = Plan(study, *found)
    names = [model.name for model in plan.models]
    for name in models:
        if name not in names:
            raise BrainMoEError(f"{run} has no model '{name}'. {suggest(name, names)}")
    wanted = [fit for fit in plan.fits if fit.model.name in (models or names)]
    planned = {keys: list(fits) for keys, fits in groupby(wanted, lambda fit: (fit.task.name, fit.model.name))}
    finished = {keys: fits for keys, fits in planned.items() if all(fit.summary() for fit in fits)}
    if not finished:
        raise BrainMoEError(
            f"{run} has no model with all its folds for the present data and settings. Finish `brainmoe run` first."
        )
    return Ensembles(study, found[0], finished, [keys for keys in planned if keys not in finished])

"""The permutation test: the first repetition's cross-validation, made again on shuffled labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brainmoe.data.cohort import Task
from brainmoe.files import read_checked
from brainmoe.models.catalogue import Model
from brainmoe.training.fits import Fit

COLUMNS = ["task", "model", "state", "auc", "permutations", "null_mean", "null_high", "p"]


@dataclass(frozen=True)
class Shuffle:
    """One permutation of one task and model. Its number is its seed."""

    first: Fit
    number: int

    @property
    def model(self) -> Model:
        return self.first.model

    @property
    def file(self) -> Path:
        return self.first.folder / f"permutation-{self.number:04d}.json"

    def fits(self) -> list[Fit]:
        task = shuffled(self.first.task, self.number, within_sites=self.first.study.split == "site")
        return [replace(self.first, task=task, fold=fold) for fold in range(1, self.first.folds + 1)]

    def saved(self) -> dict[str, Any] | None:
        """`auc` by state and `top_region` by modality, or None if it is still to do."""
        return read_checked(self.file)


def shuffled(task: Task, seed: int, within_sites: bool) -> Task:
    """People swap labels, each with all their records, and only with people who allow the same states."""
    facts = pd.DataFrame({state: task.allows(state) for state in task.states}, index=task.records.index)
    if within_sites:
        facts["site"] = task.covariates.site
    blocks = facts.groupby(task.records.person).max()
    labels, rng = task.records.groupby("person").label.first(), np.random.default_rng(seed)
    labels = labels.groupby([blocks[name] for name in blocks]).transform(rng.permutation)
    return replace(task, records=task.records.assign(label=task.records.person.map(labels)))


def permutation_test(observed: float, null: Sequence[float]) -> dict[str, float]:
    """One-sided. A shuffle that leaves a fold unscorable counts against the model."""
    values = pd.Series(null, dtype=float)
    as_good = int((~(values < observed - 1e-12)).sum())
    return {
        "auc": observed,
        "permutations": len(values),
        "null_mean": values.mean(),
        "null_high": values.quantile(0.95, interpolation="higher"),
        "p": np.nan if np.isnan(observed) else (1 + as_good) / (1 + len(values)),
    }

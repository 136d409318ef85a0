"""What could tell the classes apart without brain data."""

from collections.abc import Sequence
from functools import lru_cache

import pandas as pd

from brainmoe.data.cohort import Cohort, Task
from brainmoe.data.columns import QUANTITIES, lab_names, standard_name
from brainmoe.data.covariates import CATEGORIES, PROCESSING, contradicts, typed_covariates
from brainmoe.data.record import MODALITIES

_MODALITY = {"head_model": "eeg", "parcellation": "fmri", "motion": "fmri"}  # a record without it has none


def confound_names(covariates: pd.DataFrame, named: Sequence[str] = ()) -> list[str]:
    """The standard ones, any that the study has `named`, and columns such as a `scanner` that differs from `site`."""
    standard = (*CATEGORIES, *QUANTITIES)
    aliases = {column: name for name in standard for column in lab_names(name, covariates)}
    further = [column for column, name in aliases.items() if contradicts(covariates[column], covariates[name])]
    return list(dict.fromkeys([*standard, *PROCESSING, *further, *(name for name in named if name not in aliases)]))


def possible_confounds(task: Task, named: Sequence[str] = (), like: Task | None = None) -> pd.DataFrame:
    """New records get the columns of `like`, the training task."""
    table = typed_covariates(task, confound_names((like or task).covariates, named), like)
    for modality, name in MODALITIES.items():
        table[f"{name} length"] = task.records[f"{modality}_points"].astype(float)
        table[f"having {name}"] = task.records[f"has_{modality}"].astype(float)
    return table


@lru_cache(maxsize=32)
def confound_table(task: Task) -> pd.DataFrame:
    """What the model of confounds sees."""
    return suspect_table(task, ())


def suspect_table(task: Task, named: Sequence[str]) -> pd.DataFrame:
    """The confounds and any further covariates that the study suspects, as far as they vary in this task."""
    table = possible_confounds(task, named)
    return table.loc[:, table.nunique(dropna=False) > 1]


def unknown(table: pd.DataFrame, records: pd.DataFrame) -> dict[str, pd.Series]:
    """By column, which records lack it, of those that could have it. What is unknown cannot be held equal."""
    gaps = {}
    for name, values in table.items():
        could = records[f"has_{_MODALITY[name]}"] if name in _MODALITY else None
        gaps[name] = values.isna() if could is None or not could.any() else values[could].isna()
    return gaps


def with_gaps(table: pd.DataFrame, records: pd.DataFrame) -> list[str]:
    return [
        name + (f" (unknown for {gaps.sum()} of {len(gaps)})" if gaps.any() else "")
        for name, gaps in unknown(table, records).items()
    ]


def describe_covariates(cohort: Cohort, named: Sequence[str]) -> list[str]:
    """Which are checked as confounds and which are not, so that an unknown column name cannot hide one."""
    covariates = cohort.covariates
    checked = [name for name in confound_names(covariates, named) if name in covariates]
    lines = [f"Checked as confounds: {', '.join(with_gaps(covariates[checked], cohort.records)) or 'no covariate'}."]
    if others := [name for name in covariates if name not in checked and standard_name(name) not in checked]:
        lines.append(
            f"Not checked: {', '.join(others)}. If one is sex, age, site or motion, rename it. "
            "For any other, see remove_covariates."
        )
    return lines

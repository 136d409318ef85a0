"""Covariates as models and subgroups use them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from brainmoe.data.cohort import Task
from brainmoe.data.record import MODALITIES
from brainmoe.data.tables import as_number
from brainmoe.errors import BrainMoEError

CATEGORIES = ("sex", "site")  # even where a lab codes them as numbers
QUANTITIES = ("age", "motion")
PROCESSING = ("head_model", "parcellation")  # from `brainmoe preprocess`
_MOST_NUMERIC_LEVELS = 6


@lru_cache(maxsize=32)
def confound_table(task: Task) -> pd.DataFrame:
    """All that could tell the classes apart without brain data, as far as it varies in this task."""
    table = possible_confounds(task)
    return table.loc[:, table.nunique(dropna=False) > 1]


def suspect_table(task: Task, named: Sequence[str]) -> pd.DataFrame:
    """The confounds, and any further covariates that the study suspects."""
    confounds = confound_table(task)
    return confounds.join(typed_covariates(task, [name for name in named if name not in confounds]))


def possible_confounds(task: Task) -> pd.DataFrame:
    table = typed_covariates(task, [*CATEGORIES, *QUANTITIES, *PROCESSING])
    for modality, name in MODALITIES.items():
        table[f"{name} length"] = task.records[f"{modality}_points"].astype(float)
        table[f"having {name}"] = task.records[f"has_{modality}"].astype(float)
    return table


def typed_covariates(task: Task, names: Sequence[str], like: Task | None = None) -> pd.DataFrame:
    """Numbers for the quantities and for any other column that holds nothing else, and text for the rest.

    New records' columns take the types that they have in `like`, the training task.
    """
    table, model = (own.covariates.reindex(columns=names).astype(object) for own in (task, like or task))
    for name in names:
        numbers = as_numbers(table[name])
        unread = table[name][numbers.isna()].dropna()
        if name in QUANTITIES and unread.size:
            raise BrainMoEError(
                f"{task.records.file[unread.index[0]]}: its {name} is '{unread.iloc[0]}', which is not a number. "
                "Correct it in the participants table, or write n/a."
            )
        if name not in (*CATEGORIES, *PROCESSING) and as_numbers(model[name]).count() == model[name].count():
            table[name] = numbers
    return table


def one_spelling(covariates: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Values that differ only in letter case take the spelling in `like`, or else the commonest."""
    sexes = set(covariates.get("sex", pd.Series()).dropna())
    if (letters := sexes & {"M", "F"}) and (codes := {value for value in sexes if as_number(value) is not None}):
        raise BrainMoEError(
            f"sex is given both as {min(letters)} and as {min(codes)}, and labs disagree on what a code means. "
            "Use one coding in the participants table and the records."
        )
    tidied = covariates.copy()
    for name, values in covariates.items():
        preferred = like[name].dropna() if like is not None and name in like else ()
        spellings = {value.casefold(): value for value in (*values.value_counts(ascending=True).index, *preferred)}
        tidied[name] = values.map(str.casefold, na_action="ignore").map(spellings)
    return tidied


def as_numbers(values: pd.Series) -> pd.Series:
    return values.map(as_number, na_action="ignore").astype(float)


def levels(values: pd.Series) -> pd.Series:
    """Each record's subgroup. A quantity with many values is cut into thirds."""
    numbers = as_numbers(values)
    if values.name in CATEGORIES or numbers.count() < values.count() or numbers.nunique() <= _MOST_NUMERIC_LEVELS:
        return values
    thirds = numbers.groupby(np.searchsorted(numbers.quantile([1 / 3, 2 / 3]), numbers))
    digits = 4 if numbers.abs().max() < 1e4 else 12
    named = thirds.transform(lambda own: f"third {own.name + 1}, {own.min():.{digits}g} to {own.max():.{digits}g}")
    return named.where(numbers.notna())

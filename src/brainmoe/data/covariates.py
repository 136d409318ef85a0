"""Covariates as models and subgroups use them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from brainmoe.data.cohort import Task
from brainmoe.data.columns import QUANTITIES, best_name, standard_name
from brainmoe.data.participants import not_a_number
from brainmoe.data.record import MODALITIES
from brainmoe.data.tables import as_number
from brainmoe.errors import BrainMoEError

CATEGORIES = ("sex", "site")  # even where a lab codes them as numbers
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
    further = typed_covariates(task, [name for name in named if name not in confounds])
    copies = [name for name, values in further.items() if values.equals(confounds.get(standard_name(name)))]
    return confounds.join(further.drop(columns=copies))


def possible_confounds(task: Task) -> pd.DataFrame:
    table = typed_covariates(task, [*CATEGORIES, *QUANTITIES, *PROCESSING])
    for modality, name in MODALITIES.items():
        table[f"{name} length"] = task.records[f"{modality}_points"].astype(float)
        table[f"having {name}"] = task.records[f"has_{modality}"].astype(float)
    return table


def describe_covariates(covariates: pd.DataFrame, named: Sequence[str]) -> list[str]:
    """Which are checked as confounds and which are not, so that an unknown column name cannot hide one."""
    checked = [name for name in dict.fromkeys((*CATEGORIES, *QUANTITIES, *PROCESSING, *named)) if name in covariates]
    gaps = covariates.isna().sum()
    listed = ", ".join(
        name + (f" (unknown for {gaps[name]} of {len(covariates)})" if gaps[name] else "") for name in checked
    )
    lines = [f"Checked as confounds: {listed or 'no covariate'}."]
    if others := [name for name in covariates if name not in checked and standard_name(name) not in checked]:
        lines.append(
            f"Not checked: {', '.join(others)}. If one is sex, age, site or motion, rename it. "
            "For any other, see remove_covariates."
        )
    return lines


def typed_covariates(task: Task, names: Sequence[str], like: Task | None = None) -> pd.DataFrame:
    """Numbers for the quantities and for any other column that is one, and text for the rest.

    New records' columns take the types that they have in `like`, the training task.
    """
    table, model = (own.covariates.reindex(columns=names).astype(object) for own in (task, like or task))
    for name in names:
        if _is_quantity(name, model[name]):
            numbers = as_numbers(table[name])
            if (unread := table[name][numbers.isna()].dropna()).size:
                raise not_a_number(task.records.file[unread.index[0]], name, unread.iloc[0])
            table[name] = numbers
    return table


def _is_quantity(name: str, values: pd.Series) -> bool:
    """One stray word must not turn a column of scores into a category per score."""
    if standard_name(name) in (*CATEGORIES, *PROCESSING):
        return False
    numbers = as_numbers(values)
    mostly = numbers.nunique() > _MOST_NUMERIC_LEVELS and 2 * numbers.count() > values.count()
    return name in QUANTITIES or mostly or numbers.count() == values.count()


def _with_standard_names(covariates: pd.DataFrame) -> pd.DataFrame:
    """A lab's `gender` is also `sex`, so that it is checked as a confound and a study can use either name."""
    added = {}
    for name in (*CATEGORIES, *QUANTITIES):
        if (own := best_name(name, covariates)) and name not in covariates:
            values = covariates[own]
            in_months = "months" in own.lower()
            added[name] = (as_numbers(values) / 12).map("{:.15g}".format, na_action="ignore") if in_months else values
    return covariates.assign(**added)


def one_spelling(covariates: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Values that differ only in letter case take the spelling in `like`, or else the commonest."""
    covariates = _with_standard_names(covariates)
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
    is_category = standard_name(str(values.name)) in CATEGORIES
    if is_category or numbers.count() < values.count() or numbers.nunique() <= _MOST_NUMERIC_LEVELS:
        return values
    thirds = numbers.groupby(np.searchsorted(numbers.quantile([1 / 3, 2 / 3]), numbers))
    digits = 4 if numbers.abs().max() < 1e4 else 12
    named = thirds.transform(lambda own: f"third {own.name + 1}, {own.min():.{digits}g} to {own.max():.{digits}g}")
    return named.where(numbers.notna())

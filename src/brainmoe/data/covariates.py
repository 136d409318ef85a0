"""Covariates as models and subgroups use them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from brainmoe.data.cohort import Task
from brainmoe.data.columns import QUANTITIES, lab_names, standard_name
from brainmoe.data.participants import not_a_number
from brainmoe.data.tables import as_number
from brainmoe.errors import BrainMoEError

CATEGORIES = ("sex", "site")  # even where a lab codes them as numbers
PROCESSING = ("head_model", "parcellation")  # from `brainmoe preprocess`
_MOST_NUMERIC_LEVELS = 6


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
    """A lab's `gender` is also `sex`, so that it is checked as a confound and a study can use either name.

    Further names for it fill its gaps, unless they contradict it.
    """
    merged = covariates.copy()
    for name in (*CATEGORIES, *QUANTITIES):
        for column in lab_names(name, covariates):
            values = _in_standard_units(covariates[column])
            if name not in merged:
                merged[name] = values
            elif not contradicts(covariates[column], merged[name]):
                merged[name] = merged[name].where(merged[name].notna(), values)
    return merged


def _in_standard_units(values: pd.Series) -> pd.Series:
    in_months = "months" in str(values.name).lower()
    return (as_numbers(values) / 12).map("{:.15g}".format, na_action="ignore") if in_months else values


def contradicts(values: pd.Series, standard: pd.Series) -> bool:
    """Whether a lab's column differs from the standard one in a record that has both."""
    both = pd.concat([_in_standard_units(values), standard], axis=1).dropna()
    return any(first.casefold() != second.casefold() for first, second in both.to_numpy())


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
    named = thirds.transform(lambda own: f"third {own.name + 1}, {own.min():.4g} to {own.max():.4g}")
    return named.where(numbers.notna())

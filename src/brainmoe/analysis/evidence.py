"""How sure each region's occlusion score is, and whether a model of shuffled labels reaches it too."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brainmoe.analysis.attribution import Drops, explained_cases, log_odds_drops
from brainmoe.analysis.significance import ALPHA
from brainmoe.training.fits import Fit

COLUMNS = ["people", "low", "high", "log_odds", "log_odds_low", "log_odds_high", "null_reference", "finding"]
FEWEST_PEOPLE = 5


def weigh_regions(
    folds: Sequence[tuple[Fit, Drops, Mapping[str, Any]]], null: np.ndarray | None, resamples: int
) -> pd.DataFrame:
    """From each fold's fit, drops and predictions, and the top score of each shuffle, if there are any."""
    people = np.concatenate([fit.task.records.person.to_numpy()[drops.positions] for fit, drops, _ in folds])
    values = np.concatenate([drops.values for _, drops, _ in folds])
    table = pd.DataFrame({"region_index": range(values.shape[1]), "people": len(set(people)), "finding": False})
    if len(set(people)) < FEWEST_PEOPLE:
        return table
    # Against the null, probabilities would mislead: the surer a model is, the less one region can move it.
    log_odds = np.concatenate([log_odds_drops(drops, explained_cases(fit, saved)) for fit, drops, saved in folds])
    table["low"], table["high"] = interval_over_people(values, people, resamples)
    table["log_odds"] = log_odds.mean(axis=0)
    table["log_odds_low"], table["log_odds_high"] = interval_over_people(log_odds, people, resamples)
    table["null_reference"] = np.nan if null is None else null_reference(null)
    table["finding"] = (table.low > 0) & ~(table.log_odds <= table.null_reference)
    return table


def interval_over_people(values: np.ndarray, people: np.ndarray, resamples: int) -> np.ndarray:
    """(2, region) bounds of the mean of (case, region). All of a person's rows are drawn together."""
    by_person = pd.DataFrame(values).groupby(people, sort=False)
    count = by_person.ngroups
    drawn = np.random.default_rng(1).multinomial(count, np.full(count, 1 / count), resamples).astype(float)
    means = drawn @ by_person.sum().to_numpy() / (drawn @ by_person.size().to_numpy())[:, None]
    return np.quantile(means, [ALPHA / 2, 1 - ALPHA / 2], axis=0)


def null_reference(top_scores: np.ndarray) -> float:
    """The score above which a region has a permutation p of at most 0.05, with all regions searched."""
    return np.sort(top_scores)[-int(ALPHA * (len(top_scores) + 1) + 1e-9)]

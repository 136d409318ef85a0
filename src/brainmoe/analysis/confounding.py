"""Whether a model still tells cases from controls who are alike in age, sex, site and the rest."""

from typing import Any

import numpy as np
import pandas as pd

from brainmoe.analysis.metrics import auc, auc_within_reach, resample_participants

HOLDS, EXPLAINED, INSEPARABLE = "holds", "explained by confounds", "inseparable from confounds"
UNSURE, NOTHING_TO_EXPLAIN, UNCHECKED = "not shown to hold", "nothing to explain", "no confound is known"
DOUBTFUL = (EXPLAINED, INSEPARABLE)
FEWEST_ALIKE = 3  # people's worth of overlap in each class
COLUMNS = ["task", "model", "state", "auc", "balanced_auc", "low", "high", "loss_low", "overlap", "verdict"]


def overlap_weights(confounds: pd.DataFrame, labels: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each record's share times its chance of being in the other class, given its confounds.

    With these weights (Li, Morgan and Zaslavsky 2018), the classes have the same mean in every column. They only
    weigh the scoring, and never reach a model.
    """
    from sklearn.linear_model import LogisticRegression

    from brainmoe.models.estimators.confounds import CovariateEncoder

    design = CovariateEncoder().fit(confounds).transform(confounds)
    if not design.size:
        return shares
    # Squares match the spreads. Products catch, say, cases who are older at one site only; they are many, so their
    # small scale gives them a real penalty.
    first, second = np.triu_indices(design.shape[1], 1)
    products = design[:, first] * design[:, second]
    design = np.hstack([design, design**2, 0.015 * products[:, products.any(axis=0)]])
    regression = LogisticRegression(C=1e4, solver="newton-cholesky").fit(design, labels, sample_weight=shares)
    return shares * regression.predict_proba(design)[np.arange(len(labels)), 1 - labels]


def _effective_people(weights: pd.Series) -> float:
    """Kish's effective size: the head count if all weigh the same, and fewer if some weigh little."""
    return weights.sum() ** 2 / (weights**2).sum()


def hold_confounds_equal(cell: pd.DataFrame, confounds: pd.DataFrame, above: bool, resamples: int) -> dict[str, Any]:
    """`cell` is one model's predictions in one state, and `confounds` is indexed by record_id."""
    records = cell.drop_duplicates("record_id").set_index("record_id")
    shares = 1 / records.groupby("participant_id").label.transform("size")
    overlap = pd.Series(
        overlap_weights(confounds.loc[records.index], records.label.to_numpy(), shares.to_numpy()), records.index
    )
    person, counts = resample_participants(cell, resamples)
    counts = np.column_stack([np.ones(len(counts)), counts])  # the cohort itself, then its resamples
    labels, probabilities = cell.label.to_numpy(), cell.probability.to_numpy()

    def pooled(by_record: pd.Series) -> np.ndarray:
        weights = cell.record_id.map(by_record).to_numpy()[:, None]
        repeats = cell.groupby("repeat").indices.values()
        return np.mean([auc(labels[own], probabilities[own], weights[own] * counts[person[own]]) for own in repeats], 0)

    plain, alike = pooled(shares), overlap.groupby(records.label).sum().min()
    result = {"auc": plain[0], "overlap": alike}
    if alike < min(FEWEST_ALIKE, shares.groupby(records.label).sum().min() / 4):
        return result | {"verdict": INSEPARABLE if above else NOTHING_TO_EXPLAIN}
    balanced = pooled(overlap)
    by_class = overlap.groupby([records.label, records.participant_id]).sum().groupby("label")
    smaller_class = by_class.agg(_effective_people).min()
    low, high = auc_within_reach(np.nanquantile(balanced[1:], [0.025, 0.975]), smaller_class)
    loss_low = np.nanquantile((plain - balanced)[1:], 0.025)
    outcomes = [not above, confounds.columns.empty, low > 0.5, loss_low > 0]
    verdict = np.select(outcomes, [NOTHING_TO_EXPLAIN, UNCHECKED, HOLDS, EXPLAINED], UNSURE).item()
    return result | {"balanced_auc": balanced[0], "low": low, "high": high, "loss_low": loss_low, "verdict": verdict}

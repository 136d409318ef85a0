"""Saved occlusion drops, and their group-level ranking and stability."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from brainmoe.analysis.metrics import THRESHOLD
from brainmoe.data.archive import read_arrays, write_arrays
from brainmoe.files import file_digest
from brainmoe.training.fits import Fit

GROUP = ["task", "model", "modality"]
Group = tuple[str, str, str]


class Drops(NamedTuple):
    positions: np.ndarray  # (case,) in the task's records
    values: np.ndarray  # (case, region)


def explained_cases(fit: Fit, predictions: Mapping[str, Any]) -> pd.DataFrame:
    """State and probability, by position, of each held-out case that is called correctly in its fullest state."""
    fullest: dict[str, list[Any]] = {}  # states are listed fullest first
    for record, *facts in zip(
        *(predictions[name] for name in ("record_id", "state", "label", "probability")), strict=True
    ):
        fullest.setdefault(record, facts)
    correct = {
        record: (state, probability)
        for record, (state, label, probability) in fullest.items()
        if label == 1 and probability >= THRESHOLD
    }
    positions = pd.Index(fit.task.records.record_id).get_indexer(list(correct))
    return pd.DataFrame(list(correct.values()), positions, ["state", "probability"])


def log_odds_drops(drops: Drops, cases: pd.DataFrame) -> np.ndarray:
    """The same drops in log odds. Within 1e-12 of certainty, rounding would decide them."""
    intact = cases.probability.loc[drops.positions].to_numpy(float)[:, None]
    before, after = (logit(values.clip(1e-12, 1 - 1e-12)) for values in (intact, intact - drops.values))
    return before - after


def save_drops(fit: Fit, drops: Mapping[str, Drops]) -> None:
    arrays: dict[str, np.ndarray] = {}
    for modality, own in drops.items():
        arrays |= {f"{modality}_positions": own.positions, modality: own.values}
    write_arrays(_drops_file(fit), {}, arrays)


def load_drops(fit: Fit) -> dict[str, Drops] | None:
    """By modality, or None if they are missing or damaged."""
    saved = read_arrays(_drops_file(fit))[1]
    try:
        return {name: Drops(saved[f"{name}_positions"], saved[name]) for name in fit.task.layout.points}
    except KeyError:
        return None


def _drops_file(fit: Fit) -> Path:
    """Named after the weights, because a fit made again on another machine has other drops."""
    return fit.file(f".occlusion-{file_digest(fit.weights_file)[:8]}.npz")


def region_scores(drops: Mapping[Group, Sequence[Drops]], regions: Sequence[str]) -> pd.DataFrame:
    rows = [(*key, *row) for key, by_fold in drops.items() for row in rank_regions(by_fold, regions).itertuples(False)]
    return pd.DataFrame(rows, columns=[*GROUP, "region", "region_index", "score", "rank"])


def stability(drops: Mapping[Group, Sequence[Drops]], regions: Sequence[str]) -> pd.DataFrame:
    rows = [
        dict(zip(GROUP, key, strict=True)) | top_region_stability(by_fold, regions) for key, by_fold in drops.items()
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*GROUP, "region"])


def rank_regions(by_fold: Sequence[Drops], regions: Sequence[str]) -> pd.DataFrame:
    """Each region's mean drop over all explained cases of all folds. With no case, it is missing."""
    values = np.concatenate([drops.values for drops in by_fold])
    score = pd.Series(values.mean(axis=0) if len(values) else np.full(len(regions), np.nan))
    rank = score.rank(ascending=False, method="first")
    return pd.DataFrame({"region": regions, "region_index": range(len(regions)), "score": score, "rank": rank})


def top_region_stability(by_fold: Sequence[Drops], regions: Sequence[str]) -> dict[str, object]:
    """In how many folds the overall top region comes first. A fold with no correct case counts against it."""
    winners = [int(drops.values.mean(axis=0).argmax()) for drops in by_fold if len(drops.values)]
    top = int(rank_regions(by_fold, regions).score.idxmax()) if winners else None
    return {
        "region": None if top is None else regions[top],
        "top_1_folds": winners.count(top) if top is not None else 0,
        "folds": len(by_fold),
        "folds_without_a_correct_case": len(by_fold) - len(winners),
        "explained_cases": len({position for drops in by_fold for position in drops.positions}),
        "chance_named_before": len(winners) / len(regions) / len(by_fold),
        "chance_picked_after": chance_of_the_commonest(len(winners), len(regions)) / len(by_fold),
    }


def chance_of_the_commonest(folds: int, regions: int) -> float:
    """The expected wins of whichever region wins most, if each fold picked one at random."""
    return float(np.random.default_rng(1).multinomial(folds, np.full(regions, 1 / regions), 4000).max(axis=1).mean())

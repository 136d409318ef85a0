"""A worker's job: one shuffle of the permutation test."""

import numpy as np
import pandas as pd

from brainmoe.analysis.attribution import explained_cases, log_odds_drops
from brainmoe.analysis.metrics import auc
from brainmoe.analysis.occlusion import occlude_records
from brainmoe.analysis.permutation import Shuffle
from brainmoe.files import write_checked
from brainmoe.training.fitting import held_out_predictions, learner_for, working_on


def refit(shuffle: Shuffle) -> None:
    """Save each state's mean AUC and, for a model with occlusion, the score of each modality's top region."""
    aucs: dict[str, list[float]] = {state: [] for state in shuffle.first.states}
    drops: dict[str, list[np.ndarray]] = {}
    for fit in shuffle.fits():
        with working_on(fit):
            learner = learner_for(fit)
            learner.train(fit.trained)
            predictions = held_out_predictions(learner)
            states, labels, probabilities = (np.array(predictions[name]) for name in ("state", "label", "probability"))
            for state, own in aucs.items():
                own.append(auc(labels[states == state], probabilities[states == state]).item())
            if fit.model.is_brainmoe:
                cases = explained_cases(fit, predictions)
                for modality, found in occlude_records(learner, learner.inputs, cases.state.to_dict()).items():
                    drops.setdefault(modality, []).append(log_odds_drops(found, cases))
    # With no correct case there is no top region, and so nothing that could pass for a finding.
    top = {modality: pd.DataFrame(np.concatenate(own)).mean().fillna(0).max() for modality, own in drops.items()}
    write_checked(shuffle.file, {"auc": {state: np.mean(own) for state, own in aucs.items()}, "top_region": top})

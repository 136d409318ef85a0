"""What one fold's model is asked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brainmoe.data.arrays import Arrays
from brainmoe.data.cohort import Task
from brainmoe.data.record import MODALITIES
from brainmoe.models.catalogue import Model
from brainmoe.training.fits import Fit


@dataclass(frozen=True)
class Request:
    fit: Fit
    records: Task  # the new ones
    arrays: Arrays
    explain: bool

    @property
    def model(self) -> Model:
        return self.fit.model

    def allowed(self) -> np.ndarray:
        """(state, record): a record has what the state shows, and its owner is not in this training fold."""
        unseen = ~seen_in(self.records.records, self.fit.task.records[~self.fit.held_out])
        return np.stack([self.records.allows(state) & unseen for state in self.fit.states])


def seen_in(new: pd.DataFrame, training: pd.DataFrame) -> np.ndarray:
    """Whether each new record's owner is in `training`: by id, or by the same data under any id."""
    same = new.person.isin(training.person)
    for modality in MODALITIES:
        same |= new[f"{modality}_digest"].isin(training[f"{modality}_digest"].dropna())
    return new.person.isin(new.person[same]).to_numpy()

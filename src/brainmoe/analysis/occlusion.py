"""A worker's job: how far each case's probability falls when one region is silenced."""

from collections.abc import Mapping

import numpy as np

from brainmoe.analysis.attribution import Drops, explained_cases, save_drops
from brainmoe.data.cohort import STATES
from brainmoe.training.fits import Fit
from brainmoe.training.fitting import restored, working_on
from brainmoe.training.inputs import Inputs
from brainmoe.training.learner import Learner


def occlude_fit(fit: Fit) -> None:
    """Explain the held-out cases that one fit got right, and save the drops."""
    cases = explained_cases(fit, (fit.summary() or {})["predictions"])
    with working_on(fit):
        learner = restored(fit)
        save_drops(fit, occlude_records(learner, learner.inputs, cases.state.to_dict()))


def occlude_records(learner: Learner, inputs: Inputs, states: Mapping[int, str]) -> dict[str, Drops]:
    """By modality, the drops of the records at these positions, each in its state."""
    drops = {}
    for modality in learner.fit.layout.points:
        positions = np.array([position for position, state in states.items() if modality in STATES[state]], int)
        values = np.zeros((len(positions), len(learner.fit.layout.regions)))
        for state in {states[position] for position in positions}:
            chosen = np.array([states[position] == state for position in positions])
            values[chosen] = learner.occlude(inputs, positions[chosen], state, modality)
        drops[modality] = Drops(positions, values)
    return drops

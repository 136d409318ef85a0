"""The run's findings in words, each computed from its results."""

from typing import Any

import pandas as pd

from brainmoe.data.atlas import full_name
from brainmoe.data.record import MODALITIES
from brainmoe.report.cohort import describe_cohort
from brainmoe.report.comparison import reference_sentences
from brainmoe.report.display import STATE_NAMES, Html, bullets, counted
from brainmoe.report.methods import departures, design
from brainmoe.report.regions import top_is_finding
from brainmoe.report.trust import confound_sentences
from brainmoe.run import Run


def headline(run: Run) -> Html:
    scores = run.of_main(run.against_chance)
    return bullets(_task_finding(run, task, own) for task, own in scores.groupby("task", sort=False))


def basis(run: Run) -> Html:
    notes = ["The scores are internal estimates: no other cohort was tested.", departures(run)]
    if "eeg" in run.cohort.layout.points:
        notes.append(
            "Neighbouring EEG regions share much of their signal, so a top one may lie beside the true source."
        )
    return bullets([*describe_cohort(run), *design(run), *notes])


def _task_finding(run: Run, task: str, scores: pd.DataFrame) -> str:
    verdicts = scores.above.map({True: "beats chance", False: "is not shown to beat chance"})
    verdicts = verdicts.mask(scores.undefined_folds > 0, "cannot be scored")
    sentences = [
        f"{run.main.title} {verdict} with {', or with '.join(map(_state_score, own.itertuples()))}."
        for verdict, own in scores.groupby(verdicts, sort=False)
    ]
    sentences += confound_sentences(run, task) + reference_sentences(run, task)
    tops = run.stability[(run.stability.task == task) & (run.stability.model == run.main.name)]
    sentences += [
        f"The top {MODALITIES[top.modality]} region is {full_name(top.region)}, "
        f"first in {top.top_1_folds} of {top.folds} folds."
        for top in tops.dropna(subset="region").itertuples()
        if top_is_finding(run, task, top.modality)
    ]
    return f"{task}: " + " ".join(sentences)


def _state_score(score: Any) -> str:
    if score.undefined_folds:
        return f"{STATE_NAMES[score.state]} (a class is absent from {counted(score.undefined_folds, 'fold')})"
    return f"{STATE_NAMES[score.state]} (AUC {score.mean:.2f} [{score.low:.2f}, {score.high:.2f}])"

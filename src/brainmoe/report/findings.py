"""The run's findings in words, each computed from its results."""

from typing import Any

import pandas as pd

from brainmoe.data.atlas import full_name
from brainmoe.data.record import MODALITIES
from brainmoe.report.cohort import describe_cohort
from brainmoe.report.comparison import reference_sentences
from brainmoe.report.display import STATE_NAMES, Html, bullets, counted
from brainmoe.report.regions import top_is_finding
from brainmoe.report.trust import confound_sentences
from brainmoe.run import Run
from brainmoe.study import Recipe, Study


def headline(run: Run) -> Html:
    scores = run.of_main(run.against_chance)
    return bullets(_task_finding(run, task, own) for task, own in scores.groupby("task", sort=False))


def basis(run: Run) -> Html:
    design = f"Scores come from {validation_design(run)}. They are internal estimates: no other cohort was tested."
    removed = ", ".join(run.study.remove_covariates)
    removal = [f"Regressed out of the inputs, within each training fold: {removed}."] if removed else []
    return bullets([*describe_cohort(run), design, *removal, departures(run)])


def validation_design(run: Run) -> str:
    if run.study.split == "site":
        return "leaving out one site at a time"
    return f"{counted(run.study.repeats, 'repetition')} of {run.study.folds}-fold cross-validation over participants"


def departures(run: Run) -> str:
    split = ("split",) if run.study.split == "site" else ("repeats", "folds")
    names = (*split, *Recipe.model_fields, "width", "dropout")
    defaults = {name: Study.model_fields[name].default for name in names}
    changed = [
        f"{name} {getattr(run.study, name)} (the paper has {default})"
        for name, default in defaults.items()
        if getattr(run.study, name) != default
    ]
    return (
        f"Settings that depart from the paper: {', '.join(changed)}."
        if changed
        else "Training uses the paper's settings."
    )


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

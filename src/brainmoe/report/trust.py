"""Tables and verdicts on whether a result can be trusted."""

from typing import Any

import pandas as pd

from brainmoe.analysis import confounding
from brainmoe.analysis.metrics import CELL
from brainmoe.data.confounds import suspect_table, with_gaps
from brainmoe.report.display import (
    MISSING,
    STATE_NAMES,
    Html,
    absent,
    bullets,
    counted,
    p_value,
    paragraphs,
    percent,
    table,
)
from brainmoe.run import Run
from brainmoe.training.folds import held_out_sites

NO_PERMUTATIONS = (
    "No model of this study had a permutation test. For one, set `permutations: 99`, which costs as much as 99 more "
    "repetitions of the main model."
)


def _confound_sentences(run: Run, task: str) -> list[str]:
    """What holding the confounds equal does to the main model, in each state in which it beats chance."""
    names = ", ".join(with_gaps(suspect_table(run.tasks[task], run.study.remove_covariates), run.tasks[task].records))
    openings = {
        confounding.EXPLAINED: f"The result is explained by confounds ({names}). With them held equal, AUC falls to",
        confounding.HOLDS: f"The result holds with confounds ({names}) held equal: AUC is then",
        confounding.UNSURE: f"The result is not shown to hold with confounds ({names}) held equal: AUC is then",
    }
    sentences = []
    for verdict, own in run.of_main(run.confounding[run.confounding.task == task]).groupby("verdict"):
        if verdict == confounding.INSEPARABLE:
            sentences.append(
                f"With {' or '.join(STATE_NAMES[state] for state in own.state)}, the result may be wholly explained "
                f"by confounds ({names}): almost no case and control are alike in them."
            )
        elif verdict in openings:
            scores = [
                f"{row.balanced_auc:.2f} [{row.low:.2f}, {row.high:.2f}] with {STATE_NAMES[row.state]}"
                for row in own.itertuples()
            ]
            sentences.append(f"{openings[verdict]} {', '.join(scores)}.")
    return sentences


def confound_verdicts(run: Run) -> Html:
    lines = []
    for task in run.tasks:
        known = len(suspect_table(run.tasks[task], run.study.remove_covariates).columns)
        silent = "It is not shown to beat chance." if known else "No confound is known, so none could be checked."
        lines += [
            f"{task}, {own.main.title}: {' '.join(_confound_sentences(own, task)) or silent}" for own in run.featured
        ]
    return bullets(lines)


def confound_scores(run: Run) -> Html:
    rows = [
        _naming(run, row)
        | {
            "AUC, pooled": percent(row.auc),
            "With confounds held equal": MISSING
            if pd.isna(row.balanced_auc)
            else f"{percent(row.balanced_auc)}\n[{percent(row.low)}, {percent(row.high)}]",
            "Overlap, people": f"{row.overlap:.1f}",
            "Verdict": row.verdict,
        }
        for row in run.confounding.itertuples()
    ]
    return table(pd.DataFrame(rows)) if rows else absent("No model of this study sees brain data.")


def removal_note(run: Run) -> Html:
    if not run.study.remove_covariates:
        return absent("No covariate was removed. To remove some, set `remove_covariates: [age, sex, site]`.")
    return paragraphs(
        f"Removed from the inputs of every model but Confounds: {', '.join(run.study.remove_covariates)}. Each "
        "training fold had its own regression, which was then applied to its test fold."
    )


def permutation_table(run: Run) -> Html:
    rows = [
        _naming(run, row)
        | {
            "AUC, first repetition": percent(row.auc),
            "Shuffled: mean, 95th percentile": f"{percent(row.null_mean)}, {percent(row.null_high)}",
            "p": f"{p_value(row.p)}\n{counted(row.permutations, 'shuffle')}",
        }
        for row in run.permutation_tests.itertuples()
    ]
    if not rows:
        return absent(NO_PERMUTATIONS)
    untested = [model.title for model in run.plan.featured if not run.plan.permutations.get(model.name)]
    notes = [f"{title} had no permutation test. For one, name it under `permutation_models`." for title in untested]
    return table(pd.DataFrame(rows)) + paragraphs(*notes)


def site_table(run: Run) -> Html:
    if run.study.split != "site":
        return absent(
            "This study splits participants, so every site is on both sides of a fold. To see whether a model carries "
            "over to a site that it has not seen, set `split: site`."
        )
    scores, rows, notes = run.in_comparison_state(run.fold_scores).set_index([*CELL[:2], "fold"]).auc, [], []
    for name, task in run.tasks.items():
        sites, models = held_out_sites(task), [model for model in run.plan.compared if (name, model) in scores]
        for fold, site in enumerate(sites, 1):
            own = task.records[(task.covariates.site == site) & task.allows(task.comparison_state)]
            labels = own.drop_duplicates("person").label
            row = {"Held-out site": f"{site}\n{name}", "Cases, controls": f"{labels.sum()}, {(1 - labels).sum()}"}
            rows.append(row | {run.model(model).title: percent(scores[name, model, fold]) for model in models})
        if others := sorted(set(task.covariates.site) - set(sites)):
            notes.append(f"{name}: these sites lack a class, so they train and are never tested: {', '.join(others)}.")
    run.save_table("sites", pd.DataFrame(rows).replace("\n", ", ", regex=True))
    return table(pd.DataFrame(rows)) + paragraphs(*notes)


def _naming(run: Run, row: Any) -> dict[str, str]:
    return {"Task": row.task, "Model": f"{run.model(row.model).title}\n{STATE_NAMES[row.state]}"}

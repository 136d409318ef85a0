"""Figures of the checks on a result."""

import numpy as np
from matplotlib.figure import Figure

from brainmoe.data.record import MODALITIES
from brainmoe.report.display import STATE_NAMES, Html, Picture, absent
from brainmoe.report.figures.calibration import draw_calibration
from brainmoe.report.figures.saving import panels, publish, wrapped
from brainmoe.report.figures.style import COLOURS, GREY
from brainmoe.report.regions import TOP
from brainmoe.run import Run


def calibration_plot(run: Run) -> Picture:
    titles = {name: run.model(name).title for name in run.plan.compared}
    bins = run.in_comparison_state(run.calibration)
    return publish(run, "calibration", "Calibration by model and task", lambda: draw_calibration(bins, titles))


def permutation_histograms(run: Run) -> Picture | Html:
    tests = run.in_comparison_state(run.permutation_tests)
    if tests.empty:
        return absent("Without shuffles, there is nothing to draw.")
    draws = run.null_draws[run.null_draws.measure == "auc"].groupby(["task", "model", "of"]).value

    def draw() -> Figure:
        figure, every = panels(len(tests), min(3, len(tests)), 2.0)
        for axes, row in zip(every, tests.itertuples(), strict=True):
            null = draws.get_group((row.task, row.model, row.state)).dropna()
            axes.hist(null, np.linspace(0, 1, 51).tolist(), color=GREY, label="shuffled labels")
            axes.axvline(row.auc, color=COLOURS["fmri"], linewidth=2, label="true labels")
            title = f"{wrapped(row.task)}\n{run.model(row.model).title}, {STATE_NAMES[row.state]}"
            axes.set(xlabel="AUC", ylabel="Shuffles", xlim=(0, 1.02))
            axes.set_title(title, fontsize=9)
            axes.locator_params(axis="y", integer=True)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
        return figure

    return publish(run, "permutations", "AUC with true and with shuffled labels", draw)


def regions_against_null(run: Run) -> Picture | Html:
    groups = run.region_evidence.dropna(subset="null_reference").groupby(["task", "model", "modality"], sort=False)
    if not groups.ngroups:
        return absent("No model has both a permutation test and five cases that it calls correctly.")

    def draw() -> Figure:
        figure, every = panels(groups.ngroups, len(run.cohort.layout.points), 2.1)
        for axes, ((task, model, modality), own) in zip(every, groups, strict=True):
            top = own.nsmallest(TOP, "rank")
            colours = np.where(top.finding, COLOURS[modality], GREY).tolist()
            axes.hlines(range(len(top)), top.log_odds_low, top.log_odds_high, colours, linewidth=1)
            axes.scatter(top.log_odds, range(len(top)), 12, np.where(top.finding, colours, "white"), edgecolors=colours)
            axes.axvline(top.null_reference.iloc[0], color="black", linestyle="--", linewidth=1)
            axes.axvline(0, color=GREY, linewidth=0.5)
            axes.set_yticks(range(len(top)), [run.region_title(region) for region in top.region], fontsize=7)
            axes.invert_yaxis()
            axes.locator_params(axis="x", nbins=4)
            axes.set_xlabel("Drop in log odds", fontsize=8)
            axes.set_title(f"{wrapped(task, 24)}\n{run.model(model).title}, {MODALITIES[modality]}", fontsize=9)
        figure.suptitle(
            "Dashed: the top region of models fitted on shuffled labels.\n"
            "Filled: a finding, which must pass that line and three other checks.",
            fontsize=8,
        )
        return figure

    return publish(run, "regions_against_null", "Top regions against models of shuffled labels", draw)

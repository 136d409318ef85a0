"""Figures of occlusion results, and of the model that they explain."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from brainmoe.data.atlas import has_surface
from brainmoe.data.record import MODALITIES
from brainmoe.report.display import Html, Picture, absent
from brainmoe.report.figures.architecture import draw_architecture
from brainmoe.report.figures.saving import panels, publish, wrapped
from brainmoe.report.figures.style import COLOURS, GREY
from brainmoe.report.figures.surface import draw_surfaces
from brainmoe.report.regions import AT_CHANCE, NOT_OCCLUDED, planted, top_regions
from brainmoe.run import Run


def top_region_charts(run: Run) -> Picture | Html:
    """The paper's Figure 2."""
    if not (tops := top_regions(run)):
        return absent(NOT_OCCLUDED)

    def draw() -> Figure:
        figure, every = panels(len(tops), len(run.cohort.layout.points), 2.1)
        for axes, ((task, modality), top) in zip(every, tops.items(), strict=True):
            readable, truth = top.finding.any(), planted(run, task, modality)
            names = [run.region_title(region) + (" *" if region in truth else "") for region in top.region]
            axes.barh(range(len(top)), top.score, color=[COLOURS[modality] if own else GREY for own in top.finding])
            axes.hlines(range(len(top)), top.low.astype(float), top.high.astype(float), "black", linewidth=0.8)
            axes.set_yticks(range(len(top)), names, fontsize=7)
            axes.invert_yaxis()
            axes.xaxis.set_major_locator(MaxNLocator(3))
            axes.xaxis.set_major_formatter("{x:.2g}")
            axes.tick_params(axis="x", labelsize=7)
            axes.set_xlabel("Drop in probability", fontsize=8)
            remark = "\nno correct case" if top.empty else "" if readable else f"\n{AT_CHANCE}"
            axes.set_title(wrapped(f"{task}, {MODALITIES[modality]}", 24) + remark, fontsize=9)
        if any(planted(run, *keys) for keys in tops):
            figure.suptitle("* marks a region in which the simulator planted an effect", fontsize=8)
        return figure

    return publish(run, "top_regions", "The ten top-ranked regions by task and modality", draw)


def surface_maps(run: Run) -> Picture | Html:
    """The paper's Figure 3, or why there is none."""
    peaks: dict[str, dict[str, str]] = {}
    doubtful = set()
    for (task, modality), top in top_regions(run).items():
        if len(top) and has_surface(top.region.iloc[0]):
            peaks.setdefault(task, {})[modality] = top.region.iloc[0]
            if not top.finding.iloc[0]:
                doubtful.add((task, modality))
    if not run.main.is_brainmoe:
        return absent(NOT_OCCLUDED)
    if not peaks:
        return absent("No top region is a named Desikan-Killiany parcel, so there are charts and no surface map.")
    return publish(run, "surfaces", "Each task's top regions on the cortex", lambda: draw_surfaces(peaks, doubtful))


def architecture(run: Run) -> Picture | Html:
    if not run.main.is_brainmoe or run.main.is_quick:
        return absent("The diagram is of BrainMoE as published, and this page is about another model.")
    layout = run.cohort.layout
    return publish(
        run,
        "architecture",
        "BrainMoE's architecture at this study's sizes",
        lambda: draw_architecture(len(layout.regions), layout.features, run.study.width),
    )

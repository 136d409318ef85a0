"""Occlusion results, and which of them may be read as findings."""

import pandas as pd

from brainmoe.analysis import attribution, evidence, significance
from brainmoe.analysis.attribution import Drops, Group
from brainmoe.analysis.confounding import DOUBTFUL
from brainmoe.run.trust import Scrutinised
from brainmoe.training.dispatch import run_on_fits
from brainmoe.training.fits import Fit


class Explained(Scrutinised):
    @property
    def region_scores(self) -> pd.DataFrame:
        """Each region's occlusion score and rank, by task, model and modality."""
        regions = self.cohort.layout.regions
        table = self._cached("region_scores", lambda: attribution.region_scores(self._by_fold(), regions))
        return table.astype({"score": float, "rank": "Int64"})

    @property
    def stability(self) -> pd.DataFrame:
        return self._cached("stability", lambda: attribution.stability(self._by_fold(), self.cohort.layout.regions))

    @property
    def informative(self) -> set[tuple[str, str]]:
        """The (task, modality) pairs in which the main model beats chance, and not through confounds."""
        verdicts = self.of_main(self.against_chance)
        doubtful = self.of_main(self.confounding[self.confounding.verdict.isin(DOUBTFUL)])
        sound = ~verdicts.set_index(["task", "state"]).index.isin(doubtful.set_index(["task", "state"]).index)
        return significance.informative(verdicts.assign(above=verdicts.above & sound))

    @property
    def region_evidence(self) -> pd.DataFrame:
        """`region_scores` with each region's interval, its null reference, and whether it is a finding."""

        def compute() -> pd.DataFrame:
            null = self.null_draws[self.null_draws.measure == "top_region"].groupby(["task", "model", "of"]).value
            null_by_group, rows = {keys: draws.to_numpy() for keys, draws in null}, []
            for (task, model, modality), by_fit in self._drops().items():
                folds = [(fit, drops, (self.summary(fit) or {})["predictions"]) for fit, drops in by_fit]
                own = evidence.weigh_regions(folds, null_by_group.get((task, model, modality)), self.study.resamples)
                own["finding"] &= (task, modality) in self.about(model).informative
                rows += own.assign(task=task, model=model, modality=modality).to_dict("records")
            keys = [*attribution.GROUP, "region_index"]
            table = pd.DataFrame(rows, columns=[*keys, *evidence.COLUMNS])
            return self.region_scores.astype({"rank": float}).merge(table.astype(self.region_scores.dtypes[keys]))

        return self._cached("region_evidence", compute)

    def _by_fold(self) -> dict[Group, list[Drops]]:
        return {keys: [drops for _, drops in by_fit] for keys, by_fit in self._drops().items()}

    def _drops(self) -> dict[Group, list[tuple[Fit, Drops]]]:
        return self._once("drops", self._occlude)

    def _occlude(self) -> dict[Group, list[tuple[Fit, Drops]]]:
        self._finished(self.fits)
        fits = [fit for fit in self.fits if fit.model in self.plan.featured and fit.model.is_brainmoe]
        with self.folder.locked():
            saved = [attribution.load_drops(fit) for fit in fits]
            pending = [fit for fit, found in zip(fits, saved, strict=True) if found is None]
            costs = [fit.task.labels.sum() * (0.02 if fit.model.is_quick else 1) for fit in pending]
            run_on_fits("Occluding", "brainmoe.analysis.occlusion:occlude_fit", pending, costs, self.study)
        grouped: dict[Group, list[tuple[Fit, Drops]]] = {}
        for fit, found in zip(fits, saved, strict=True):
            for modality, drops in (found or attribution.load_drops(fit) or {}).items():
                grouped.setdefault((fit.task.name, fit.model.name, modality), []).append((fit, drops))
        return grouped

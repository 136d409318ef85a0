"""A study's steps. Each one does the steps before it if they are missing, and nothing twice."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from brainmoe.analysis import attribution, comparison, metrics, significance, subgroups
from brainmoe.data.cache import checked_cohort
from brainmoe.data.cohort import Task
from brainmoe.data.covariates import levels
from brainmoe.demo import default_demo_folder, prepare_demo
from brainmoe.errors import BrainMoEError, suggest
from brainmoe.files import code_fingerprint, fingerprint, read_saved_json, write_json
from brainmoe.models.catalogue import Model
from brainmoe.run_folder import RunFolder
from brainmoe.study import Study
from brainmoe.training.dispatch import run_on_fits
from brainmoe.training.fits import Fit
from brainmoe.training.plan import Plan, train_fits

PREDICTION_COLUMNS = [*metrics.CELL, "repeat", "fold", "participant_id", "record_id", "label", "probability"]


class Run:
    """A study and its run folder. Making one checks the cohort."""

    def __init__(self, study: Study) -> None:
        self.study, self.folder = study, RunFolder(study)
        self._summaries: dict[Path, dict[str, Any] | None] = {}
        with self.folder.locked():
            self.cohort, self.arrays = checked_cohort(study)
            cohort_key, exclusions = fingerprint(self.cohort.to_json()), self.cohort.exclusions[["file", "reason"]]
            self.folder.describe(cohort=cohort_key)
            self.folder.write_table("exclusions", exclusions, self.cohort.simulated)  # they may be why planning fails
            self.plan = Plan(study, self.cohort, self.arrays)
            self.tasks, self.fits, self.main = self.plan.tasks, self.plan.fits, self.plan.models[0]
            fits = [(fit.folder.name, fit.keys) for fit in self.fits]
            self._key = fingerprint(cohort_key, fits, self.plan.subgroups, study.resamples)
            self.save_table("exclusions", exclusions)

    @classmethod
    def open(cls, study_file: str | Path) -> Self:
        """`"demo"` opens the simulated demo study, and writes it first if need be."""
        return cls(Study.load(prepare_demo(default_demo_folder()) if study_file == "demo" else study_file))

    def task(self, name: object = "") -> Task:
        """A task by name. With no name, the first."""
        wanted = str(name) or next(iter(self.tasks))
        if wanted not in self.tasks:
            raise BrainMoEError(f"This study has no task '{wanted}'. {suggest(wanted, self.tasks)}")
        return self.tasks[wanted]

    def model(self, name: str) -> Model:
        return next(model for model in self.plan.models if model.name == name)

    def of_main(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table.model == self.main.name]

    def summary(self, fit: Fit) -> dict[str, Any] | None:
        if not self._summaries.get(fit.summary_file):
            self._summaries[fit.summary_file] = fit.summary()
        return self._summaries[fit.summary_file]

    def train(self, task: object = None) -> list[dict[str, Any]]:
        """Fit every unfinished fold, of one task or of all, and return what each fold saved."""
        fits = [fit for fit in self.fits if task is None or fit.task is self.task(task)]
        with self.folder.locked():
            train_fits([fit for fit in fits if not self.summary(fit)], self.study)
        return [self.summary(fit) or {} for fit in fits]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every held-out prediction with its gate weights: the source of every metric."""
        by_fit = zip(self.fits, self.train(), strict=True)
        return pd.concat([pd.DataFrame(fit.keys | saved["predictions"]) for fit, saved in by_fit], ignore_index=True)

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        return self._cached("fold_scores", lambda: metrics.fold_scores(self.predictions))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._cached("scores", lambda: metrics.summarise(self.predictions, self.study.resamples))

    @cached_property
    def against_chance(self) -> pd.DataFrame:
        return self._cached(
            "against_chance",
            lambda: significance.against_chance(self.scores, self.fold_scores, self.predictions),
        )

    @cached_property
    def informative(self) -> set[tuple[str, str]]:
        """The (task, modality) pairs whose occlusion scores may be read as findings."""
        return significance.informative(self.of_main(self.against_chance))

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The main model's AUC against each model that is no ablation."""
        return self._cached("comparison", lambda: self._against_baselines(["auc"]))

    @cached_property
    def comparison_other_metrics(self) -> pd.DataFrame:
        return self._cached("other_metrics", lambda: self._against_baselines(["balanced_accuracy", "f1", "accuracy"]))

    def _against_baselines(self, names: list[str]) -> pd.DataFrame:
        scores = self.in_comparison_state(self.fold_scores)
        return comparison.compare(scores, self.main.name, self.plan.baselines, names, self.study.folds)

    @cached_property
    def ablations(self) -> pd.DataFrame:
        """The main model against each ablation, in AUC averaged over the states."""

        def compute() -> pd.DataFrame:
            scores = comparison.mean_of_states(self.fold_scores)
            return comparison.compare(scores, self.main.name, self.plan.ablations, ["auc"], self.study.folds)

        return self._cached("ablations", compute)

    @cached_property
    def subgroups(self) -> pd.DataFrame:
        def compute() -> pd.DataFrame:
            by_task = {
                name: task.covariates[self.plan.subgroups].apply(levels).set_axis(task.records.record_id)
                for name, task in self.tasks.items()
            }
            predictions = self.in_comparison_state(self.of_main(self.predictions))
            return subgroups.compare_subgroups(predictions, by_task, self.study.resamples)

        return self._cached("subgroups", compute)

    def in_comparison_state(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table.state == table.task.map({name: task.comparison_state for name, task in self.tasks.items()})]

    def evaluate(self) -> pd.DataFrame:
        """Save the predictions and all that is computed from them, and return the metrics."""
        self.save_table("predictions", self.predictions[PREDICTION_COLUMNS])
        self.save_table("fold_metrics", self.fold_scores)
        self.save_table("metrics", self.scores)
        for name in ("against_chance", "comparison", "comparison_other_metrics", "ablations", "subgroups"):
            if len(table := getattr(self, name)):
                self.save_table(name, table)
        return self.scores

    @cached_property
    def drops(self) -> dict[tuple[str, str, str], list[attribution.Drops]]:
        """Each fold's occlusion drops by task, model and modality, if the main model is a BrainMoE."""
        self.train()
        fits = [fit for fit in self.fits if fit.model is self.main and self.main.is_brainmoe]
        with self.folder.locked():
            saved = [attribution.load_drops(fit) for fit in fits]
            pending = [fit for fit, found in zip(fits, saved, strict=True) if found is None]
            cases = [fit.task.records.label.sum() for fit in pending]
            run_on_fits("Occluding", "brainmoe.analysis.occlusion:occlude_fit", pending, cases)
        grouped: dict[tuple[str, str, str], list[attribution.Drops]] = {}
        for fit, found in zip(fits, saved, strict=True):
            for modality, drops in (found or attribution.load_drops(fit) or {}).items():
                grouped.setdefault((fit.task.name, fit.model.name, modality), []).append(drops)
        return grouped

    @cached_property
    def region_scores(self) -> pd.DataFrame:
        return attribution.region_scores(self.drops, self.cohort.layout.regions)

    @cached_property
    def stability(self) -> pd.DataFrame:
        return attribution.stability(self.drops, self.cohort.layout.regions)

    def occlude(self) -> pd.DataFrame:
        """Save every region's occlusion score and the top regions' stability, and return the scores."""
        self.save_table("occlusion", self.region_scores)
        self.save_table("stability", self.stability)
        return self.region_scores

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """The run folder, locked and rid of any other settings' tables, figures and site."""
        with self.folder.locked():
            self.folder.describe(results=self._key)
            yield self.folder.path

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        with self.writing():
            self.folder.write_table(name, table, self.cohort.simulated)

    def _cached(self, name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        checksums = [saved["checksum"] for saved in self.train()]
        key = fingerprint(self._key, checksums, code_fingerprint("."))
        path = self.folder.path / f"cache/{name}.json"
        saved = read_saved_json(path)
        if not saved or saved["key"] != key:
            saved = {"key": key, "table": compute().to_dict("list")}
            write_json(path, saved)
        return pd.DataFrame(saved["table"])

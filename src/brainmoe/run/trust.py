"""The checks on a result: shuffled labels, confounds and calibration."""

import pandas as pd

from brainmoe.analysis import calibration, confounding, permutation
from brainmoe.analysis.metrics import CELL
from brainmoe.analysis.permutation import Shuffle
from brainmoe.data.confounds import suspect_table
from brainmoe.progress import announce, duration
from brainmoe.run.scores import Scored
from brainmoe.training.dispatch import run_on_fits, workers_for


class Scrutinised(Scored):
    @property
    def null_draws(self) -> pd.DataFrame:
        """A row for each shuffle's `auc` in each state, and for its `top_region` score in each modality."""

        def compute() -> pd.DataFrame:
            firsts = [fit for fit in self.fits if fit.repeat == fit.fold == 1]
            counts = self.plan.permutations
            shuffles = [Shuffle(fit, n + 1) for fit in firsts for n in range(counts.get(fit.model.name, 0))]
            self._refit([shuffle for shuffle in shuffles if not shuffle.saved()])
            rows = [
                (shuffle.first.task.name, shuffle.first.model.name, shuffle.number, measure, part, value)
                for shuffle in shuffles
                for saved in [shuffle.saved() or {}]
                for measure in ("auc", "top_region")
                for part, value in saved[measure].items()
            ]
            return pd.DataFrame(rows, columns=["task", "model", "permutation", "measure", "of", "value"])

        return self._cached("null_draws", compute)

    @property
    def permutation_tests(self) -> pd.DataFrame:
        first = self.fold_scores[self.fold_scores.repeat == 1].groupby(CELL).auc
        draws = self.null_draws[self.null_draws.measure == "auc"].groupby(["task", "model", "of"], sort=False).value
        rows = [
            dict(zip(CELL, keys, strict=True))
            | permutation.permutation_test(first.get_group(keys).mean(skipna=False), null)
            for keys, null in draws
        ]
        return pd.DataFrame(rows, columns=permutation.COLUMNS)

    @property
    def confounding(self) -> pd.DataFrame:
        """Every model that sees brain data, ablations aside, with the confounds held equal."""

        def compute() -> pd.DataFrame:
            above = self.against_chance.set_index(CELL).above
            confounds = {
                name: suspect_table(task, self.study.remove_covariates).set_axis(task.records.record_id)
                for name, task in self.tasks.items()
            }
            predictions = self.predictions[self.predictions.model.isin(set(self.plan.compared) - {"confounds"})]
            rows = [
                dict(zip(CELL, keys, strict=True))
                | confounding.hold_confounds_equal(cell, confounds[keys[0]], above[keys], self.study.resamples)
                for keys, cell in predictions.groupby(CELL, sort=False)
                if cell.label.nunique() == 2
            ]
            return pd.DataFrame(rows, columns=confounding.COLUMNS)

        return self._cached("confounding", compute)

    @property
    def calibration(self) -> pd.DataFrame:
        return self._cached("calibration", lambda: calibration.calibration(self.predictions))

    def _refit(self, shuffles: list[Shuffle]) -> None:
        if not shuffles:
            return
        costs = [(self.summary(shuffle.first) or {})["seconds"] * shuffle.first.folds for shuffle in shuffles]
        estimate = duration(sum(costs) / workers_for(self.study, shuffles))
        announce(f"Label shuffles to refit: {len(shuffles):,}. Estimated time: at least {estimate}.")
        with self.folder.locked():
            run_on_fits("Shuffling", "brainmoe.analysis.refitting:refit", shuffles, costs, self.study)

"""What a quality-control notebook opens: the quality results, and the run that they belong to, if any."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

import pandas as pd
from matplotlib.figure import Figure

from brainmoe.errors import BrainMoEError
from brainmoe.files import read_text
from brainmoe.preprocess.demo import default_recordings_folder, prepare_recordings_demo
from brainmoe.preprocess.pipeline import preprocess, preprocess_modality
from brainmoe.preprocess.quality import Quality
from brainmoe.report.display import Html, Picture
from brainmoe.report.figures.saving import embedded, publish
from brainmoe.run import Run
from brainmoe.study import CONTROL, Study


class Review:
    def __init__(self, quality: Quality, run: Run | None = None) -> None:
        self.quality, self.run = quality, run

    @classmethod
    def open(cls, source: str | Path, modality: str | None = None) -> Self:
        """`source` is "demo", a preprocessed folder, a study file whose data is one, or a preprocessing file.

        Only the last does any work: that of `modality` or, without one, all of it.
        """
        path = prepare_recordings_demo(default_recordings_folder()) if source == "demo" else Path(str(source))
        if not path.exists():
            raise BrainMoEError(f"{path} does not exist. Give a settings file, a preprocessed folder or a study file.")
        if path.is_dir():
            return cls(Quality.load(path))
        if re.search(r"""(^|[{,]) *["']?data["']? *:""", read_text(path), re.MULTILINE):
            study = Study.load(path)
            return cls(Quality.load(study.data), Run(study))
        return cls(preprocess_modality(path, modality) if modality else preprocess(settings=path).quality)

    def classes(self, labels: pd.Series) -> pd.Series:
        """Labels by the study's names for them, controls first. Without a study, a number names no diagnosis."""
        tasks = self.run.cohort.labels(self.run.study.tasks) if self.run else {}
        names = {label: name for name, label in tasks.items()} | {CONTROL: "controls"}
        present = {label: names.get(label, f"label {label:.0f}") for label in sorted(labels.unique())}
        return labels.map(present).astype(pd.CategoricalDtype(list(present.values())))

    def publish(self, name: str, description: str, draw: Callable[[], Figure]) -> Picture | Html:
        """Without a run, the figure is only shown."""
        if self.run:
            return publish(self.run, name, description, draw)
        return embedded(description, draw, self.quality.simulated)

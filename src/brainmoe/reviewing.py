"""What a quality-control notebook opens, and the preprocessing that it may have to do first."""

import re
from pathlib import Path

from brainmoe.errors import BrainMoEError
from brainmoe.files import read_text
from brainmoe.preprocess.demo import default_recordings_folder, prepare_recordings_demo
from brainmoe.preprocess.pipeline import preprocess, preprocess_modality
from brainmoe.preprocess.quality import Quality
from brainmoe.report.review import Review
from brainmoe.run import Run
from brainmoe.study import Study


def open_review(source: str | Path, modality: str | None = None) -> Review:
    """`source` is "demo", a preprocessed folder, a study file whose data is one, or a preprocessing file.

    Only the last does any work: that of `modality` or, without one, all of it.
    """
    path = prepare_recordings_demo(default_recordings_folder()) if source == "demo" else Path(str(source))
    if not path.exists():
        raise BrainMoEError(f"{path} does not exist. Give a settings file, a preprocessed folder or a study file.")
    if path.is_dir():
        return Review(Quality.load(path))
    if re.search(r"""(^|[{,]) *["']?data["']? *:""", read_text(path), re.MULTILINE):
        study = Study.load(path)
        return Review(Quality.load(study.data), Run(study))
    return Review(preprocess_modality(path, modality) if modality else preprocess(settings=path).quality)

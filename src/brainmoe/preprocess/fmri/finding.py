"""The resting runs of a folder of fMRIPrep or C-PAC derivatives, with one image for each."""

from collections import defaultdict
from pathlib import Path

from brainmoe.errors import BrainMoEError, RecordError, list_some
from brainmoe.preprocess.anatomy import find_anatomy
from brainmoe.preprocess.bids import is_rest, joined
from brainmoe.preprocess.extraction import Recording
from brainmoe.preprocess.fmri.inputs import NIFTI, Inputs, gather_inputs
from brainmoe.preprocess.fmri.names import FileName
from brainmoe.preprocess.fmri.settings import FMRISettings

_PREPROCESSED = rf"preproc-?\d*_bold{NIFTI}"  # C-PAC numbers the forks of a pipeline


def find_recordings(root: Path, settings: FMRISettings, subjects_dir: Path | None = None) -> list[Recording]:
    runs = defaultdict(list)
    for name in _resting_images(root, settings):
        runs[name.run].append(name)
    return [_choose_image(runs[run], settings, subjects_dir) for run in sorted(runs)]


def _preprocessed_images(root: Path) -> list[FileName]:
    for above in ("", "*/", "*/*/"):  # C-PAC writes below output/pipeline_NAME
        paths = [path for visit in ("", "ses-*/") for path in root.glob(f"{above}sub-*/{visit}func/sub-*_bold.nii*")]
        names = [name for name in map(FileName.parse, sorted(paths)) if name.is_a(_PREPROCESSED)]
        if names:
            return names
    raise BrainMoEError(
        f"{root}: found no sub-*/func/*_desc-preproc_bold.nii.gz. Give the output folder of fMRIPrep or C-PAC. "
        "Raw BOLD must go through one of them first: the manual's fMRI page has the commands."
    )


def _resting_images(root: Path, settings: FMRISettings) -> list[FileName]:
    names = _preprocessed_images(root)
    tasks = sorted({name.entities["task"] for name in names if "task" in name.entities})
    # Single echoes and phase images are by-products of the combined run.
    names = [
        name
        for name in names
        if is_rest(name.entities.get("task", ""), settings.task)
        and "echo" not in name.entities
        and name.entities.get("part", "mag") == "mag"
    ]
    if not names:
        raise BrainMoEError(
            f"{root}: no run has the task {settings.task or 'rest'}. Set the fMRI `task` to one of: {list_some(tasks)}."
        )
    strategies = sorted({name.entities["reg"] for name in names if "reg" in name.entities})
    if settings.cpac_regressors and settings.cpac_regressors not in strategies:
        raise BrainMoEError(
            f"{root}: no image has reg-{settings.cpac_regressors} in its name. "
            f"Leave out `cpac_regressors`, or set it to a name that is there: {list_some(strategies) or 'none is'}."
        )
    return names


def _choose_image(names: list[FileName], settings: FMRISettings, subjects_dir: Path | None) -> Recording:
    if len(folders := sorted({name.path.parent for name in names})) > 1:
        raise BrainMoEError(f"{folders[0]} and {folders[1]} hold the same run. Give the folder of one pipeline.")
    entities = dict(names[0].run)
    participant_id, session = f"sub-{entities.pop('sub')}", entities.pop("ses", None)
    if entities["task"] == "rest":  # any other name may be all that tells two runs apart
        del entities["task"]
    anatomy = find_anatomy(subjects_dir, participant_id, session)
    options = [gather_inputs(name, anatomy, settings) for name in names]
    ranks = [_rank(option, settings) for option in options]
    best = [option for option, rank in zip(options, ranks, strict=True) if rank == min(ranks)]
    strategies = sorted({option.bold.entities.get("reg", "") for option in best})
    if len(strategies) > 1 and not settings.cpac_regressors:
        raise BrainMoEError(
            f"{folders[0]}: C-PAC cleaned these runs in several ways, which give different graphs. "
            f"Set `cpac_regressors` to one of: {list_some(strategies)}."
        )
    run = joined(entities.items()) or None
    return Recording("fmri", participant_id, session, run, best[0].bold.path, best[0].files, anatomy)


def _rank(inputs: Inputs, settings: FMRISettings) -> tuple[int, ...]:
    """Lowest is best: the cleaning asked for, the best parcellation, then an image that our settings clean."""
    try:
        cleaned = inputs.is_cleaned()
    except RecordError:  # reported when the run is extracted
        cleaned = False
    unasked = settings.cpac_regressors not in (None, inputs.bold.entities.get("reg"))
    return unasked, inputs.route, cleaned

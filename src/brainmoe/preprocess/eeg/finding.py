"""Finds the resting EEG runs of a BIDS dataset, and the files that each depends on."""

from pathlib import Path

from brainmoe.errors import BrainMoEError, list_some
from brainmoe.preprocess.anatomy import find_anatomy
from brainmoe.preprocess.bids import entities_of, is_listed, is_rest, joined
from brainmoe.preprocess.eeg.settings import EEGSettings
from brainmoe.preprocess.extraction import Recording

# A run that is stored in two formats is read from the one that comes first here.
FORMATS = (".set", ".vhdr", ".fif", ".bdf", ".edf", ".mff", ".raw")
_COMPANIONS = {".set": (".fdt",), ".vhdr": (".eeg", ".dat", ".vmrk")}
SIDECARS = ("eeg.json", "channels.tsv", "events.tsv", "electrodes.tsv")
_ANATOMY_FILES = ("surf/?h.white", "surf/?h.sphere", "label/?h.aparc.annot", "bem/*.surf", "bem/*-fiducials.fif")
_REGISTRATION_FILES = ("mri/transforms/talairach.xfm", "mri/orig.mgz", "bem/*-head-dense.fif", "surf/lh.*seghead")


def find_recordings(root: Path, settings: EEGSettings, subjects_dir: Path | None) -> list[Recording]:
    if not root.is_dir():
        raise BrainMoEError(f"{root}: this is not a folder. Give the root of a BIDS dataset.")
    if settings.noise_covariance and not settings.noise_covariance.is_file():
        raise BrainMoEError(f"{settings.noise_covariance}: there is no such file. Correct noise_covariance.")
    files = [*root.glob("sub-*/eeg/sub-*_eeg.*"), *root.glob("sub-*/ses-*/eeg/sub-*_eeg.*")]
    files = [path for path in files if path.suffix.lower() in FORMATS]
    if not files:
        raise BrainMoEError(
            f"{root}: found no sub-*/[ses-*/]eeg/sub-*_eeg file in any of the formats {', '.join(FORMATS)}. "
            "Give the root of a BIDS dataset."
        )
    runs: dict[Path, list[Path]] = {}
    for path in sorted(files, key=lambda path: (FORMATS.index(path.suffix.lower()), path)):
        entities = entities_of(path)
        if is_rest(entities.get("task", ""), settings.task):
            entities.pop("split", None)
            runs.setdefault(path.with_name(joined(entities.items())), []).append(path)
    if not runs:
        tasks = sorted({entities_of(path).get("task", "(none)") for path in files})
        raise BrainMoEError(
            f"{root}: no EEG recording has the task {settings.task or 'rest'}. Its tasks are {list_some(tasks, 10)}. "
            "Set the EEG setting `task` to the one that is rest."
        )
    return [_describe(root, runs[name], settings, subjects_dir) for name in sorted(runs)]


def coordinate_system_file(electrodes: Path) -> Path:
    return electrodes.with_name(electrodes.name.replace("electrodes.tsv", "coordsystem.json"))


def _describe(root: Path, files: list[Path], settings: EEGSettings, subjects_dir: Path | None) -> Recording:
    path = files[0]
    entities = entities_of(path)
    participant_id, session = f"sub-{entities['sub']}", entities.get("ses")
    anatomy = None if settings.head_model == "template" else find_anatomy(subjects_dir, participant_id, session)

    sources = [*files, *path.glob("*"), *_companions(path)]
    sidecars = _sidecars(root, path)
    sources += sidecars + [coordinate_system_file(file) for file in sidecars if file.name.endswith("electrodes.tsv")]
    if anatomy:
        sources += [file for pattern in _ANATOMY_FILES + _REGISTRATION_FILES for file in sorted(anatomy.glob(pattern))]
    if settings.noise_covariance:
        sources.append(settings.noise_covariance)

    # The task tells runs apart only where the person has several that count as rest.
    tasks = {entities_of(file).get("task", "") for file in path.parent.glob("sub-*_eeg.*")}
    several = sum(is_rest(task, settings.task) for task in tasks) > 1
    shared = {"sub", "ses", "split"} if several else {"sub", "ses", "split", "task"}
    run = joined(pair for pair in entities.items() if pair[0] not in shared)
    present = (file for file in sources if file != path and is_listed(file))
    return Recording("eeg", participant_id, session, run or None, path, (path, *present), anatomy)


def _companions(path: Path) -> list[Path]:
    """The files that a header may point to. Those of a recording that was renamed for BIDS may keep their old names."""
    beside = sorted(path.parent.iterdir())
    others = {file.stem for file in beside if file.suffix.lower() in _COMPANIONS} - {path.stem}
    suffixes = _COMPANIONS.get(path.suffix.lower(), ())
    return [file for file in beside if file.suffix.lower() in suffixes and file.stem not in others]


def _sidecars(root: Path, path: Path) -> list[Path]:
    """Those that apply by BIDS's inheritance principle, the most specific last."""
    own = entities_of(path)
    folders = [root / folder for folder in reversed(path.relative_to(root).parents)]
    return [
        file
        for folder in folders
        for ending in SIDECARS
        for file in sorted(folder.glob(f"*{ending}"), key=lambda file: (len(entities_of(file)), file))
        if file.name.split("_")[-1] == ending
        and all(key == "space" or own.get(key) == value for key, value in entities_of(file).items())
    ]

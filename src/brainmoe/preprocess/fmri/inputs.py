"""The files that go with one BOLD image, and which parcellation they allow."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from brainmoe.errors import RecordError
from brainmoe.preprocess.bids import is_listed, joined
from brainmoe.preprocess.fmri.names import FileName, list_names
from brainmoe.preprocess.fmri.settings import FMRISettings

NIFTI = r"\.nii(\.gz)?"
_OWN_LABELS = f"aparcaseg_dseg{NIFTI}"
_ANATOMICAL_SPACES = ("T1w", "anat")
_FREESURFER_IMAGES = ("brain.mgz", "brainmask.mgz", "T1.mgz", "orig.mgz")


class Route(IntEnum):
    """How labels reach the image, best first."""

    ALIGNED = 0  # the participant's own, already in the image's space
    REGISTERED = 1  # the participant's own, after a rigid registration
    TEMPLATE = 2
    NONE = 3


@dataclass(frozen=True)
class Inputs:
    bold: FileName
    route: Route
    labels: Path | None  # the participant's own
    t1: Path | None  # in the space of `labels`, where they need registering
    mask: Path | None
    reference: Path | None  # C-PAC's mean image from before the cleaning
    movement: Path | None
    regressors: Path | None  # C-PAC's, which hold the movement too
    sidecars: tuple[Path, ...]  # the most specific first

    @property
    def files(self) -> tuple[Path, ...]:
        paths = (self.bold.path, self.labels, self.t1, self.mask, self.reference, self.movement, self.regressors)
        return (*(path for path in paths if path), *self.sidecars)

    def metadata(self) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for path in reversed(self.sidecars):
            try:
                merged.update(json.loads(path.read_bytes()))
            except (OSError, ValueError, TypeError) as error:
                raise RecordError("unreadable sidecar", f"{path.name} is not valid JSON. Copy it again.") from error
        return merged

    def is_cleaned(self) -> bool:
        """C-PAC puts `reg-` in the name only where it wrote several versions. Its provenance always tells."""
        return "reg" in self.bold.entities or "nuisance_regression" in str(self.metadata().get("CpacProvenance"))


def gather_inputs(bold: FileName, anatomy: Path | None, settings: FMRISettings) -> Inputs:
    same_run = [name for name in list_names(bold.path.parent) if name.run == bold.run]
    same_run.sort(key=bold.likeness, reverse=True)
    same_space = [name for name in same_run if name.space == bold.space]
    route, labels, t1 = Route.NONE, None, None
    if settings.parcellation != "template":
        route, labels, t1 = _own_parcellation(bold, same_space, anatomy)
    if route is Route.NONE and bold.in_mni and settings.parcellation != "individual":
        route = Route.TEMPLATE
    return Inputs(
        bold,
        route,
        labels,
        t1,
        mask=_first(same_space, f"(brain|bold)_mask{NIFTI}"),
        reference=_first(same_space, f"mean_bold{NIFTI}") or _first(same_space, f"_sbref{NIFTI}"),
        movement=_first(same_run, r"movementParameters_motion\.1D|confounds_(timeseries|regressors)\.tsv"),
        regressors=_first(same_run, r"_regressors\.1D|confounds_timeseries\.1D"),
        sidecars=_sidecars(bold),
    )


def _first(names: Iterable[FileName], pattern: str) -> Path | None:
    return next((name.path for name in names if name.is_a(pattern)), None)


def _participant_folder(bold: FileName) -> Path:
    visit = bold.path.parent.parent
    return visit.parent if visit.name.startswith("ses-") else visit


def _sidecars(bold: FileName) -> tuple[Path, ...]:
    """The image's own, then those that BIDS lets it inherit from its run and its task."""
    paths = (
        bold.path.with_name(f"{bold.path.name.partition('.nii')[0]}.json"),
        bold.path.with_name(f"{joined(bold.run)}_bold.json"),
        _participant_folder(bold).parent / f"task-{bold.entities['task']}_bold.json",
    )
    return tuple(filter(is_listed, paths))


def _anatomical_names(bold: FileName) -> list[FileName]:
    """fMRIPrep keeps its one anatomical reference with the session, the participant or another session."""
    person = _participant_folder(bold)
    for folder in (bold.path.parent.parent / "anat", person / "anat", *sorted(person.glob("ses-*/anat"))):
        if _first(names := list_names(folder), f"{_OWN_LABELS}|preproc_T1w{NIFTI}"):
            return names
    return []


def _own_parcellation(
    bold: FileName, same_space: list[FileName], anatomy: Path | None
) -> tuple[Route, Path | None, Path | None]:
    anatomical = _anatomical_names(bold)
    as_scanned = [name for name in anatomical if name.space is None]
    if bold.space in _ANATOMICAL_SPACES:
        same_space = same_space + as_scanned
    elif bold.space:
        same_space = same_space + [name for name in anatomical if name.space == bold.space]
    if labels := _first(same_space, _OWN_LABELS):
        return Route.ALIGNED, labels, None
    if bold.space in (None, *_ANATOMICAL_SPACES):  # no rigid move undoes a warp to a template
        pairs = [(anatomy / "mri/aparc+aseg.mgz", anatomy / "mri" / name) for name in _FREESURFER_IMAGES if anatomy]
        for labels, t1 in (*pairs, (_first(as_scanned, _OWN_LABELS), _first(as_scanned, f"preproc_T1w{NIFTI}"))):
            if labels and t1 and is_listed(labels) and is_listed(t1):
                return Route.REGISTERED, labels, t1
    return Route.NONE, None, None

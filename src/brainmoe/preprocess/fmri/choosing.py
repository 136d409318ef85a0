"""Which of each run's images is taken. A cohort that mixed kinds could be classified by them."""

from collections import defaultdict
from pathlib import Path

from brainmoe.errors import BrainMoEError, RecordError, list_some
from brainmoe.preprocess.fmri.inputs import Inputs, Route
from brainmoe.preprocess.fmri.names import FileName
from brainmoe.preprocess.fmri.settings import FMRISettings

_FORKS = ("reg", "filt", "desc")  # C-PAC's regressors, its filter of the movement, and its number for any other choice
_DAMAGED = -1  # ranks first, so that a damaged sidecar excludes its run and does not give it another fork


def choose_images(root: Path, runs: list[list[Inputs]], settings: FMRISettings) -> list[Inputs]:
    """One for each run, even where none will do: extracting it then reports why."""
    shortlists = [_shortlist(options, settings) for options in runs]
    usable = [options for options in shortlists if _is_usable(options[0], settings)]
    kinds = {(option.bold.variant, option.is_cleaned) for options in usable for option in options}
    if len(dict(kinds)) < len(kinds):
        mend = "No setting can tell them apart. Process everyone with one C-PAC pipeline."
        raise _refusal(root, "have one name and were not all cleaned", usable, mend)
    if settings.variants:
        return [options[0] for options in shortlists]
    if len({_fork(option) for options in usable for option in options}) > 1:
        raise _refusal(root, "were processed in several ways", usable)
    variants = {}
    for route in sorted({options[0].route for options in usable}):
        alike = [options for options in usable if options[0].route is route]
        if not (shared := set.intersection(*({option.bold.variant for option in options} for options in alike))):
            raise _refusal(root, "have no space and resolution in common", alike)
        variants[route] = min(shared)
    return [min(options, key=lambda one: one.bold.variant != variants.get(one.route)) for options in shortlists]


def is_asked_for(bold: FileName, settings: FMRISettings) -> bool:
    listed = not settings.variants or bold.variant in settings.variants
    return listed and settings.cpac_regressors in (None, bold.entities.get("reg"))


def _shortlist(options: list[Inputs], settings: FMRISettings) -> list[Inputs]:
    """Of those asked for, the best parcellation, then the order of `variants`, then what our settings clean."""
    order = {variant: place for place, variant in enumerate(settings.variants)}

    def rank(option: Inputs) -> tuple[int, ...]:
        unasked = not is_asked_for(option.bold, settings)
        return unasked, option.route, order.get(option.bold.variant, 0), _cleaning(option)

    best = min(map(rank, options))
    return [option for option in options if rank(option) == best]


def _cleaning(option: Inputs) -> int:
    try:
        return option.is_cleaned
    except RecordError:
        return _DAMAGED


def _is_usable(option: Inputs, settings: FMRISettings) -> bool:
    return is_asked_for(option.bold, settings) and option.route is not Route.NONE and _cleaning(option) != _DAMAGED


def _fork(option: Inputs) -> tuple[object, ...]:
    return option.is_cleaned, *map(option.bold.entities.get, _FORKS)


def _refusal(root: Path, cause: str, runs: list[list[Inputs]], mend: str = "") -> BrainMoEError:
    options = [option for run in runs for option in run]
    kinds = defaultdict(list)
    for option in options:
        kinds[option.bold.variant + ", cleaned by C-PAC" * option.is_cleaned].append(option.bold.participant_id)
    listing = "".join(f"\n  {kind}: {list_some(dict.fromkeys(people), 3)}" for kind, people in sorted(kinds.items()))
    if len(strategies := sorted({option.bold.entities.get("reg", "") for option in options} - {""})) > 1:
        mend = mend or f"Set `cpac_regressors` to one of: {list_some(strategies)}."
    mend = mend or "Set the fMRI setting `variants` to a list of the one to take. A run that lacks it is then excluded."
    return BrainMoEError(f"{root}: the images {cause}, which changes the graphs.{listing}\n{mend}")

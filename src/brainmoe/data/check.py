"""The checker: which records of a folder can be used, and why the others cannot."""

import glob
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from brainmoe.data.arrays import reserve_rows
from brainmoe.data.cohort import Cohort
from brainmoe.data.covariates import one_spelling
from brainmoe.data.layout import Layout
from brainmoe.data.participants import Participants, person_key, record_id
from brainmoe.data.record import MODALITIES, SUFFIXES, Header, Identity
from brainmoe.data.tables import read_table
from brainmoe.errors import BrainMoEError, RecordError, list_some
from brainmoe.study import CONTROL, PAPER_TASKS, CohortSettings, Study
from brainmoe.workers.chunks import for_each

NOT_IMPORTED = "not_imported.tsv"


@dataclass
class Exclusion:
    file: str
    reason: str
    kind: str
    label: int | None


def find_records(folder: Path) -> dict[str, Path]:
    """Record files by their path below `folder`, without hidden files such as macOS's `._` copies."""
    if not folder.is_dir():
        raise BrainMoEError(
            f"{folder} is not a folder. Give the folder of H5 records, which `brainmoe import` makes from a table."
        )
    # Unlike pathlib's, this glob follows linked folders and skips hidden files.
    files = sorted(Path(file) for file in glob.iglob("**", root_dir=folder, recursive=True))  # noqa: PTH207
    found = {
        file.as_posix(): folder / file
        for file in files
        if file.suffix.lower() in SUFFIXES and not (folder / file).is_dir()
    }
    if not found:
        raise BrainMoEError(f"{folder} holds no .h5 records. `brainmoe import` makes them from region matrices.")
    return found


def read_headers(paths: dict[str, Path], exclusions: list[Exclusion], workers: int | None = None) -> dict[str, Header]:
    """The headers that can be read. The other files join `exclusions`."""
    found = for_each(
        "Reading", "brainmoe.data.record:read_header", [(path.absolute(),) for path in paths.values()], workers
    )
    headers = _sift(dict(zip(paths, found, strict=True)), {}, exclusions)
    if not headers:
        raise _nothing_usable(exclusions)
    return headers


def check_cohort(settings: Study, store: Path | None = None, trained_on: Layout | None = None) -> Cohort:
    """Read every record. With `store`, also keep the usable ones there as arrays for the models.

    Records to predict are brought to the layout that a run was `trained_on`, and need no label.
    """
    paths = find_records(settings.data)
    exclusions = _left_out_on_import(settings.data)
    participants = Participants(settings)
    headers: dict[str, Header] = {}
    for file, header in read_headers(paths, exclusions, settings.workers).items():
        try:
            header = replace(header, identity=participants.identify(file, header.identity))
            headers[file] = trained_on.keep_known_modalities(header) if trained_on else _labelled(header, settings)
        except RecordError as error:
            _sift({file: error}, {file: header}, exclusions)
    participants.require_a_match(paths)
    _require_participants(headers, exclusions)

    layout = trained_on or Layout.agree(list(headers.values()), settings)
    if store:
        reserve_rows(store, layout, len(headers))
    calls = [
        (paths[file].absolute(), header, layout, store and store.absolute(), row)
        for row, (file, header) in enumerate(headers.items())
    ]
    found = for_each("Checking", "brainmoe.data.reading:take_in", calls, settings.workers)
    contents = dict(zip(headers, found, strict=True))
    lone_faults = Counter(own.regions[0] for own in found if isinstance(own, RecordError) and len(own.regions) == 1)
    rows = [_name(file, headers[file].identity) | own for file, own in _sift(contents, headers, exclusions).items()]
    if not rows:
        raise _nothing_usable(exclusions)

    records = _drop_contradictions(pd.DataFrame(rows), exclusions)
    distinct = records.drop_duplicates(["person", "digest"])
    # Ordered by content, so that renaming a file or respelling an id cannot move a result.
    distinct = distinct.sort_values(["person", "digest"], ignore_index=True)
    distinct["participant_id"] = distinct.groupby("person").participant_id.transform("min")
    distinct["record_id"] = distinct.record_id.mask(distinct.record_id.duplicated(keep=False), distinct.file)
    identities = [headers[file].identity for file in distinct.file]
    return Cohort(
        records=distinct,
        covariates=one_spelling(pd.DataFrame([identity.covariates for identity in identities], index=distinct.index)),
        exclusions=pd.DataFrame(map(asdict, exclusions), columns=["file", "reason", "kind", "label"]),
        layout=layout,
        lone_faults=dict(lone_faults.most_common()),
        copies=len(records) - len(distinct),
        simulated=any(identity.simulated for identity in identities),
        names_assumed=settings.regions is None and any(identity.regions is None for identity in identities),
    )


def _sift(found: dict[str, Any], headers: dict[str, Header], exclusions: list[Exclusion]) -> dict[str, Any]:
    """What is no error. The other files join `exclusions`."""
    for file, error in found.items():
        if isinstance(error, RecordError):
            label = headers[file].identity.label if file in headers else error.label
            exclusions.append(Exclusion(file, error.reason, error.kind, label))
    return {file: item for file, item in found.items() if not isinstance(item, RecordError)}


def _left_out_on_import(folder: Path) -> list[Exclusion]:
    rows = read_table(folder / NOT_IMPORTED, "reason").values() if (folder / NOT_IMPORTED).exists() else []
    return [
        Exclusion(row["file"], row["reason"], row["kind"], int(row["label"]) if "label" in row else None)
        for row in rows
    ]


def _labelled(header: Header, settings: CohortSettings) -> Header:
    label = header.identity.label
    if label is None:
        raise RecordError(
            "missing key", "the dataset 'label' is missing. Add it, or give the participants table a label column."
        )
    if label not in {CONTROL, *PAPER_TASKS.values(), *(settings.tasks or {}).values()}:
        raise RecordError(
            "invalid label",
            f"the label is {label}, expected 0 to 5. If it is a diagnosis, name it under `tasks`.",
        )
    return header


def _require_participants(headers: dict[str, Header], exclusions: list[Exclusion]) -> None:
    if not headers:
        raise _nothing_usable(exclusions)
    if unowned := [file for file, header in headers.items() if header.identity.participant_id is None]:
        raise BrainMoEError(
            f"No participant is known for {list_some(unowned)}. Treating files as people would let one "
            "person's sessions fall on both sides of a fold. Put sub-XXX in the file names, give the "
            "participants table a `file` column, or set `participant_pattern`."
        )


def _nothing_usable(exclusions: list[Exclusion]) -> BrainMoEError:
    lines = [f"{exclusion.file}: {exclusion.reason}" for exclusion in exclusions[:20]]
    return BrainMoEError("\n".join([*lines, f"No record is usable. Excluded: {len(exclusions):,}."]))


def _name(file: str, identity: Identity) -> dict[str, Any]:
    return {
        "file": file,
        "record_id": record_id(file),
        "participant_id": identity.participant_id,
        "person": person_key(identity.participant_id or ""),
        "label": identity.label,
    }


def _drop_contradictions(records: pd.DataFrame, exclusions: list[Exclusion]) -> pd.DataFrame:
    """Exclude every side of a contradiction: nothing says which one is right."""
    rules = [
        (f"{modality}_digest", column, "identical data", f"identical {name} data appear under two {owners}")
        for modality, name in MODALITIES.items()
        for column, owners in (("person", "participants"), ("label", "labels"))
    ]
    rules.append(("person", "label", "conflicting labels", "one participant has two labels"))
    faulty: dict[str, Exclusion] = {}
    for shared, differing, kind, problem in rules:
        clashing = records[records.groupby(shared)[differing].transform("nunique") > 1]
        for _, group in clashing.groupby(shared):
            reason = f"{problem}, in {list_some(group.file)}. Remove or correct the wrong ones."
            for file, label in zip(group.file, group.label, strict=True):
                faulty.setdefault(file, Exclusion(file, reason, kind, label))
    exclusions.extend(faulty.values())
    return records[~records.file.isin(faulty)]

"""The checker: which records of a folder can be used, and why the others cannot."""

import glob
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brainmoe.data.arrays import ArrayWriter
from brainmoe.data.cohort import Cohort
from brainmoe.data.layout import Layout
from brainmoe.data.participants import Participants, person_key, record_id
from brainmoe.data.record import MODALITIES, SUFFIXES, Header, Record, read_header, read_matrices
from brainmoe.data.tables import read_table
from brainmoe.errors import BrainMoEError, RecordError, list_some
from brainmoe.files import fingerprint
from brainmoe.progress import tracked
from brainmoe.study import CONTROL, PAPER_TASKS, CohortSettings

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
        raise BrainMoEError(f"{folder} is not a folder. Set `data` to the folder that holds the H5 records.")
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


def read_headers(paths: dict[str, Path], exclusions: list[Exclusion]) -> dict[str, Header]:
    """The headers that can be read. The other files join `exclusions`."""
    headers = {}
    for file in tracked("Reading", paths):
        with _excluding(file, None, exclusions):
            headers[file] = read_header(paths[file])
    if not headers:
        raise _nothing_usable(exclusions)
    return headers


def check_cohort(settings: CohortSettings, store: Path | None = None, trained_on: Layout | None = None) -> Cohort:
    """Read every record. With `store`, also keep the usable ones there as arrays for the models.

    Records to predict are brought to the layout that a run was `trained_on`, and need no label.
    """
    paths = find_records(settings.data)
    exclusions = _left_out_on_import(settings.data)
    participants = Participants(settings)
    headers: dict[str, Header] = {}
    for file, header in read_headers(paths, exclusions).items():
        with _excluding(file, header.identity.label, exclusions):
            header = replace(header, identity=participants.identify(file, header.identity))
            headers[file] = trained_on.keep_known_modalities(header) if trained_on else _labelled(header, settings)
    participants.require_a_match(paths)
    _require_participants(headers, exclusions)

    layout = trained_on or Layout.agree(list(headers.values()), settings)
    rows: list[dict[str, Any]] = []
    with ArrayWriter(store, layout) if store else nullcontext() as writer:
        for file, header in tracked("Checking", headers.items()):
            with _excluding(file, header.identity.label, exclusions):
                record = layout.conform(header, read_matrices(paths[file], header))
                if writer:
                    writer.append(record)
                rows.append(_describe(file, record, header, layout) | {"row": len(rows)})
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
        covariates=pd.DataFrame([identity.covariates for identity in identities], index=distinct.index),
        exclusions=pd.DataFrame(map(asdict, exclusions), columns=["file", "reason", "kind", "label"]),
        layout=layout,
        copies=len(records) - len(distinct),
        simulated=any(identity.simulated for identity in identities),
        names_assumed=settings.regions is None and any(identity.regions is None for identity in identities),
    )


@contextmanager
def _excluding(file: str, label: int | None, exclusions: list[Exclusion]) -> Iterator[None]:
    try:
        yield
    except RecordError as error:
        exclusions.append(Exclusion(file, error.reason, error.kind, error.label if label is None else label))


def _left_out_on_import(folder: Path) -> list[Exclusion]:
    rows = read_table(folder / NOT_IMPORTED, "reason").values() if (folder / NOT_IMPORTED).exists() else []
    return [
        Exclusion(row["file"], row["reason"], row["kind"], int(row["label"]) if "label" in row else None)
        for row in rows
    ]


def _labelled(header: Header, settings: CohortSettings) -> Header:
    label = header.identity.label
    if label is None:
        raise RecordError("missing key", "the dataset 'label' is missing. Add it, or give the participants table one.")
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


def _digest(matrix: np.ndarray) -> str:
    # Rounded to float32, so that a copy saved in either precision is still a copy. The exact
    # scaling by a power of two keeps tiny values from all rounding to zero.
    scaled = np.ldexp(matrix, -np.frexp(np.abs(matrix).max())[1])
    return hashlib.sha256(scaled.astype(np.float32).tobytes()).hexdigest()[:16]


def _describe(file: str, record: Record, header: Header, layout: Layout) -> dict[str, Any]:
    identity = record.identity
    graphs = {modality: _digest(graph) for modality, graph in record.graphs.items()}
    series = {modality: _digest(series) for modality, series in record.series.items()}
    # Copies are looked for in what the model sees, which cropping can make identical.
    seen = graphs | {
        modality: _digest(values[:, :points])
        for modality, values in record.series.items()
        if (points := layout.points[modality])
    }
    return {
        "file": file,
        "record_id": record_id(file),
        "participant_id": identity.participant_id,
        "person": person_key(identity.participant_id or ""),
        "label": identity.label,
        "digest": fingerprint(series, graphs),
        **{f"has_{modality}": modality in graphs for modality in MODALITIES},
        **{f"{modality}_points": header.points.get(modality, 0) for modality in MODALITIES},
        **{f"{modality}_digest": seen.get(modality) for modality in MODALITIES},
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

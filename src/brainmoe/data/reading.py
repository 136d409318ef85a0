"""The checker's work on each file, done in chunks so that workers can share it."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from brainmoe.data.arrays import ArrayWriter
from brainmoe.data.layout import Layout
from brainmoe.data.record import MODALITIES, Header, Record, read_header, read_matrices
from brainmoe.errors import RecordError
from brainmoe.files import fingerprint


@dataclass(frozen=True)
class Chunk:
    files: Sequence[tuple[int, Path, Header]]  # each with its row in the store
    layout: Layout
    store: Path | None


def headers_of(paths: Sequence[Path]) -> list[Header | RecordError]:
    found: list[Header | RecordError] = []
    for path in paths:
        try:
            found.append(read_header(path))
        except RecordError as error:
            found.append(error)
    return found


def contents_of(chunk: Chunk) -> list[dict[str, Any] | RecordError]:
    """Bring each record to the layout, store it if asked, and describe what it holds."""
    found: list[dict[str, Any] | RecordError] = []
    # One thread, so that the number of workers cannot change what is stored.
    with threadpool_limits(1), ArrayWriter(chunk.store, chunk.layout) if chunk.store else nullcontext() as writer:
        for row, path, header in chunk.files:
            try:
                record = chunk.layout.conform(header, read_matrices(path, header))
            except RecordError as error:
                found.append(error)
                continue
            if writer:
                writer.write(row, record)
            found.append(_describe(record, header, chunk.layout) | {"row": row})
    return found


def _describe(record: Record, header: Header, layout: Layout) -> dict[str, Any]:
    graphs = {modality: _digest(graph) for modality, graph in record.graphs.items()}
    series = {modality: _digest(series) for modality, series in record.series.items()}
    # Copies are looked for in what the model sees, which cropping can make identical.
    seen = graphs | {
        modality: series[modality] if points == values.shape[1] else _digest(values[:, :points])
        for modality, values in record.series.items()
        if (points := layout.points[modality])
    }
    return {
        "digest": fingerprint(series, graphs),
        **{f"has_{modality}": modality in graphs for modality in MODALITIES},
        **{f"{modality}_points": header.points.get(modality, 0) for modality in MODALITIES},
        **{f"{modality}_digest": seen.get(modality) for modality in MODALITIES},
    }


def _digest(matrix: np.ndarray) -> str:
    # Rounded to float32, so that a copy saved in either precision is still a copy. The exact
    # scaling by a power of two keeps tiny values from all rounding to zero.
    scaled = np.ldexp(matrix, -np.frexp(np.abs(matrix).max())[1])
    return hashlib.sha256(scaled.astype(np.float32).tobytes()).hexdigest()[:16]

"""The checker's work on one file."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from brainmoe.data.arrays import store_record
from brainmoe.data.layout import Layout
from brainmoe.data.record import MODALITIES, Header, Record, read_matrices
from brainmoe.files import fingerprint


def take_in(path: Path, header: Header, layout: Layout, store: Path | None, row: int) -> dict[str, Any]:
    """Bring a record to the layout, store it if asked, and describe what it holds."""
    record = layout.conform(header, read_matrices(path, header))
    if store:
        store_record(store, layout, row, record)
    return _describe(record, header, layout) | {"row": row}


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

"""Region matrices as text: finding the numbers among titles, comments, headers and row labels."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brainmoe.data.atlas import canonical_name
from brainmoe.data.tables import MISSING, as_number
from brainmoe.errors import RecordError
from brainmoe.files import read_text

_TIME_HEADERS = {"index", "t", "time", "timepoint", "tr", "volume", "frame"}

Names = tuple[str, ...]


@dataclass
class Matrix:
    """Values as the file lays them out, with the names of its rows and of its columns where it has them."""

    values: np.ndarray
    names: tuple[Names | None, Names | None] = (None, None)


def read_text_matrix(path: Path) -> Matrix:
    lines = [line.strip(" ") for line in read_text(path).splitlines() if line.strip(' \t,;"')]
    sample = next((line for line in reversed(lines) if not line.startswith("#")), "")
    separator = next((mark for mark in "\t;|," if mark in sample), " ")
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    start = next((number for number, row in enumerate(rows) if _is_data(row)), None)
    if start is None:
        raise RecordError("not numeric", "it has no rows of numbers. Export the matrix again.")
    body = [row for row in rows[start:] if not _is_comment(row)]
    while all(len(row) > 1 and not row[-1].strip() for row in body):  # a separator ends every line
        body = [row[:-1] for row in body]
    width = len(body[-1])
    if _is_numbering(body[0]) and not all(map(_is_whole, body[-1][1:])):
        header: list[str] | None = body.pop(0)
    else:
        header = _header(rows[start - 1], width) if start else None
    for number, row in enumerate(body, 1):
        if len(row) != width:
            raise RecordError("wrong shape", f"data row {number} has {len(row)} values and the last has {width}.")
    return _label_axes(header, body)


def _is_comment(row: list[str]) -> bool:
    """The space matters: ABIDE's region names start with # too."""
    return row[0] == "#" or row[0].startswith("# ")


def _is_data(row: list[str]) -> bool:
    """Mostly numbers, after a first cell that may name the row."""
    cells = [cell.strip() for cell in row[1:] if cell.strip()]
    numbers = sum(as_number(cell) is not None or cell.lower() in MISSING for cell in cells)
    return 2 * numbers > len(cells) and not _is_comment(row)


def _is_whole(cell: str) -> bool:
    return cell.strip().removesuffix(".0").isdecimal()


def _is_numbering(cells: list[str]) -> bool:
    """Distinct whole numbers, such as atlas ids or a data frame's index."""
    cells = cells if as_number(cells[0]) is not None else cells[1:]  # a corner cell
    return bool(cells) and all(map(_is_whole, cells)) and len(set(cells)) == len(cells)


def _header(row: list[str], width: int) -> list[str] | None:
    """The row above the data, unless it is a title or a comment."""
    cells = [re.sub(r"^#( |$)", "", cell.strip()) for cell in row]
    cells = cells[1:] if row[0] == "#" else cells
    named = [cell for cell in cells if cell]
    if len(named) == width or (len(named) == width - 1 > 1 and not _is_comment(row)):
        return [""] * (width - len(named)) + named
    if len(named) > max(1, width // 2) and not _is_comment(row):
        raise RecordError("region names", f"its header has {len(named)} names above {width} columns.")
    return None


def _label_axes(header: list[str] | None, body: list[list[str]]) -> Matrix:
    first, corner = [row[0].strip() for row in body], header[0].lower() if header else None
    is_text = all(
        as_number(cell) is None and re.search(r"[^\W\d]|#", cell) and cell.lower() not in MISSING for cell in first
    )
    rises = bool(np.all(np.diff([as_number(cell) or 0 for cell in first]) > 0))
    is_time = corner in _TIME_HEADERS and (rises or is_text)
    is_index = len(first) > 2 and _is_numbering(first) and not all(map(_is_whole, body[-1][1:]))
    if is_text or is_time or is_index or (corner == "" and rises):
        header, body = header and header[1:], [row[1:] for row in body]
    elif corner == "":
        raise RecordError("region names", "its first column has no name and is no index. Name every column.")
    values, labels = _to_numbers(body), [first if (is_text or is_index) and not is_time else None, header]
    for axis, own in enumerate(labels):
        clocks = _clocks(np.moveaxis(values, axis, 0))
        values, labels[axis] = np.delete(values, clocks, axis), own and np.delete(own, clocks).tolist()
    rows, columns = (
        tuple(canonical_name(label.removesuffix(".0")) for label in own) if own else None for own in labels
    )
    return Matrix(values, (rows, columns))


def _clocks(lines: np.ndarray) -> np.ndarray:
    """The one or two lines that rise evenly, as no brain signal does: the time, and perhaps a counter."""
    if lines.shape[1] < 8:  # so few values may line up by chance
        return np.array([], dtype=int)
    steps = np.diff(lines)
    found = np.flatnonzero(np.ptp(steps, axis=1) < 0.02 * steps.mean(axis=1))
    return found if len(found) <= 2 < len(lines) else found[:0]


def _to_numbers(body: list[list[str]]) -> np.ndarray:
    try:
        return np.loadtxt(map("\t".join, body), delimiter="\t", comments=None).reshape(len(body), len(body[0]))
    except ValueError:
        return np.array([[_to_number(cell.strip(), row) for cell in cells] for row, cells in enumerate(body, 1)])


def _to_number(cell: str, row: int) -> float:
    if cell.lower().lstrip("+-") in (*MISSING, "inf"):
        return np.nan
    if (number := as_number(cell)) is None:
        raise RecordError("not numeric", f"data row {row} holds '{cell[:40]}', which is not a number.")
    return number

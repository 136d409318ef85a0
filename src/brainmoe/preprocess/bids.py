"""What BIDS file names say, for both modalities."""

from collections.abc import Iterable
from pathlib import Path


def entities_of(path: Path) -> dict[str, str]:
    return {key: value for key, _, value in (part.partition("-") for part in path.name.split("_")[:-1])}


def joined(entities: Iterable[tuple[str, str]]) -> str:
    return "_".join(f"{key}-{value}" for key, value in entities)


def is_rest(task: str, wanted: str | None) -> bool:
    """`wanted` is the `task` setting. Case is ignored."""
    if not wanted:
        return task.lower().startswith("rest")
    return task.lower() == wanted.lower().removeprefix("task-")


def is_listed(path: Path) -> bool:
    """A link to a file that DataLad has not fetched counts, so that reading it fails and nothing is passed over."""
    return path.is_file() or path.is_symlink()

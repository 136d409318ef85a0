"""Which folder of FreeSurfer's subjects directory belongs to a participant."""

from pathlib import Path


def find_anatomy(subjects_dir: Path | None, participant_id: str, session: str | None) -> Path | None:
    """The session's own folder, else the participant's, else that of their first session by name.

    The last serves a recording that has no session, such as HBN's EEG. Folders may lack the `sub-` prefix.
    """
    if subjects_dir is None:
        return None
    names = (participant_id, participant_id.removeprefix("sub-"))
    own = [subjects_dir / f"{name}_ses-{session.removeprefix('ses-')}" for name in names] if session else []
    whole = [subjects_dir / name for name in names]
    others = [folder for name in names for folder in sorted(subjects_dir.glob(f"{name}_ses-*"))]
    return next((folder for folder in own + whole + others if folder.is_dir()), None)

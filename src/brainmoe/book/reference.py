"""The manual's settings page, generated from the settings' declarations. `make settings` rewrites it."""

import json

from brainmoe.preprocess.eeg.settings import EEGSettings
from brainmoe.preprocess.fmri.settings import FMRISettings
from brainmoe.preprocess.settings import Preprocessing
from brainmoe.study import CohortSettings, Design, Execution, ModelSettings, Recipe, Settings

_GROUPS: list[type[Settings]] = [CohortSettings, Design, Recipe, ModelSettings, Execution]
_GROUPS += [Preprocessing, EEGSettings, FMRISettings]


def settings_page() -> str:
    lines = [
        "# Settings",
        "",
        "A study file is YAML with one line per setting. Only `data` is required, and paths are relative to the",
        "file. `brainmoe init DATA` writes one to start from. The last three tables are for another file, that of",
        "[preprocessing](preprocessing.md): its own settings, its `eeg_settings` and its `fmri_settings`.",
    ]
    for group in _GROUPS:
        title, _, remark = (group.__doc__ or "").partition(".")
        lines += ["", f"## {title}", "", *([remark.strip(), ""] if remark else [])]
        lines += ["| Setting | Default | Meaning |", "|---|---|---|"]
        for name, field in group.model_fields.items():
            meaning = " ".join((field.description or "").split()).replace("|", "\\|")
            default = "" if field.is_required() or "Left out" in meaning else f"`{_as_yaml(field.default)}`"
            lines.append(f"| `{name}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def _as_yaml(value: object) -> str:
    return json.dumps(value).replace('"', "")


if __name__ == "__main__":
    print(settings_page(), end="")

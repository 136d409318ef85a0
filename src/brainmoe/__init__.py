"""Classify brain disorders from EEG and fMRI with the BrainMoE protocol."""

import pkgutil
from typing import Any

# Imported on first use, so that the command line starts at once.
_PUBLIC = {
    "BrainMoEError": "errors",
    "Identity": "data.record",
    "Record": "data.record",
    "Run": "run",
    "Study": "study",
    "import_records": "data.importing.manifest",
    "predict": "commands.predict",
    "read_record": "data.record",
    "run_study": "commands.run",
    "simulate": "data.simulation.cohort",
    "write_record": "data.record",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'brainmoe' has no attribute '{name}'")
    return pkgutil.resolve_name(f"brainmoe.{_PUBLIC[name]}:{name}")

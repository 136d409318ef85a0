"""The demo: a small simulated cohort and a study file, behind the same interface as any other."""

from pathlib import Path

from brainmoe.errors import BrainMoEError
from brainmoe.files import code_fingerprint, read_saved_json, write_json, write_text

STUDY = """\
# A simulated cohort. Edit this file and run it again with: brainmoe run study.yml
title: BrainMoE demo
data: cohort
output: .
# The paper uses 10 repetitions and 30 epochs. Fewer keep the demo within minutes.
repeats: 2
epochs: 10
# `baselines` would add all fifteen. These are the quicker ones, and they get one task and one repetition.
models: [brainmoe, brainmoe_plus, tangent, confounds, svm, mlp, braingnn, evomoe, neuromoe, ablations]
comparison_tasks: [depression]
comparison_repeats: 1
permutations: 39
permutation_models: [brainmoe_plus]
"""


def default_demo_folder() -> Path:
    """`runs/demo` here, or beside `notebooks/` for a notebook opened in a checkout."""
    here = Path.cwd()
    in_notebooks = here.name == "notebooks" and (here.parent / "_toc.yml").exists()
    return (here.parent if in_notebooks else here) / "runs/demo"


def find_study(name: str | Path) -> Path:
    """A study file. `"demo"` is the demo's, which is written first if need be."""
    return prepare_demo(default_demo_folder()) if name == "demo" else Path(name)


def prepare_demo(folder: Path) -> Path:
    """Write what is missing of the demo, and return its study file. A user's edits to that file stay."""
    study_file, stamp = folder / "study.yml", folder / "cohort/.demo.json"
    if not stamp.exists():
        if (study_file.exists() and study_file.read_bytes() != STUDY.encode()) or any(stamp.parent.glob("*.h5")):
            raise BrainMoEError(f"{folder} holds another study. Give the demo a folder of its own with --output.")
        write_json(stamp, None)  # claims the folder, so that an interrupted demo can go on
    if read_saved_json(stamp) != code_fingerprint("data"):
        from brainmoe.data.simulate import simulate

        simulate(stamp.parent, scale=0.4, people=(20, 40))
        write_json(stamp, code_fingerprint("data"))
    if not study_file.exists():
        write_text(study_file, STUDY)
    return study_file


def prepare_newcomers(folder: Path) -> Path:
    """Other simulated people with the demo's disorders, to predict."""
    from brainmoe.data.simulate import simulate

    return simulate(folder / "newcomers", people=(12, 12), first_person=1001)

from cohorts import POINTS, make_cohort, make_record, quick_run

from brainmoe import report, write_record
from brainmoe.report.findings import details


def test_a_confound_among_the_one_modality_records_is_reported(tmp_path):
    for number in range(60):
        label, paired = number % 2, number < 32
        covariates = {"site": "B" if label and not paired else "A", "family": f"secret{number}", "sex": "F"}
        points = POINTS if paired else {"fmri": 30}
        write_record(
            tmp_path / f"data/sub-{number}.h5", make_record(number, label, points=points, covariates=covariates)
        )
    run = quick_run(tmp_path, models=["brainmoe", "confounds"], subgroups=["family", "sex"])
    confounds = run.against_chance.query("model == 'confounds'").set_index("state")["mean"]
    assert confounds["full"] == 0.5 and confounds["fmri_only"] > 0.7
    assert f"fMRI only, confounds alone have AUC {confounds['fmri_only']:.2f}" in details(run).markup
    assert "the 32 of 60 records" in report.scope(run).markup
    subgroups = report.subgroup_table(run).markup
    assert "32 rare levels" in subgroups and "secret" not in subgroups
    assert "by sex: It does not vary" in report.subgroup_verdicts(run).markup


def test_without_brainmoe_an_ablation_is_an_ordinary_model_and_every_page_still_speaks(tmp_path):
    make_cohort(tmp_path / "data")
    run = quick_run(tmp_path, models=["svm", "no_experts"])
    assert run.ablations.empty and list(run.comparison.model) == ["no_experts"]
    for name in (name for name in report.__all__ if not name.startswith(("prediction", "validation"))):
        task = [""] if name in ("fold_table", "training_summary", "training_curves") else []
        shown = getattr(report, name)(run, *task)
        assert shown.png.exists() if hasattr(shown, "png") else shown.markup

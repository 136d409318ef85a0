"""No covariate is lost or misread on its way from a lab's table to the check for confounds."""

from unicodedata import normalize

import h5py
import numpy as np
import pytest
from cohorts import make_record

from brainmoe import BrainMoEError, Study, read_record, write_record
from brainmoe.data.check import check_cohort
from brainmoe.data.confounds import confound_table, describe_covariates, suspect_table
from brainmoe.data.covariates import typed_covariates


def task_of(folder, header, *rows, ids=None):
    for number, name in enumerate(ids or [row.split(",")[0] for row in rows]):
        write_record(folder / f"sub-{name}.h5", make_record(number, 4 * (number % 2)))
    (folder / "participants.csv").write_text("\n".join([f"participant_id,{header}", *rows]), encoding="utf-8")
    return check_cohort(Study(data=folder)).task("autism", 4)


@pytest.mark.parametrize(
    ("header", "ages"),
    [
        ("sex,age,site,motion", ("010Y", "89+")),
        ("Gender,Age (years),Centre,mean_fd", ("10 years", "89")),
        ("Sex (M/F),AGE_AT_SCAN,SITE_ID,func_mean_fd", ("10", "89")),
        ("gender,age_months,scanner,MeanFD", ("120", "1068")),
    ],
)
def test_confounds_are_checked_under_a_labs_names(tmp_path, header, ages):
    task = task_of(tmp_path, header, f"1,boy,{ages[0]},01,0.1", f"2,Female,{ages[1]},2.0,0.3")
    expected = {"sex": ["M", "F"], "site": ["1", "2"], "age": [10, 89], "motion": [0.1, 0.3]}
    assert confound_table(task).to_dict("list") == expected


def test_a_stand_in_counts_once_and_a_column_that_disagrees_counts_too(tmp_path):
    task = task_of(tmp_path, "centre,site,scanner,sex,gender", "1,a,a,x,M,male", "2,b,b,y,,female")
    expected = {"sex": ["M", "F"], "site": ["a", "b"], "scanner": ["x", "y"]}
    assert confound_table(task).to_dict("list") == expected == suspect_table(task, ["centre", "gender"]).to_dict("list")


def test_a_comma_in_an_age_is_always_a_decimal_one(tmp_path):
    task = task_of(tmp_path, "age,volume", '1,"10,125","1,450"', "2,12,990")
    assert typed_covariates(task, ["age", "volume"]).to_dict("list") == {"age": [10.125, 12], "volume": [1450, 990]}


def test_attributes_in_latin_1_are_read_and_motion_by_volume_is_no_covariate(tmp_path):
    write_record(tmp_path / "a.h5", make_record(1))
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file.attrs.update(site=np.bytes_("Zürich".encode("latin-1")), motion=[0.0, 0.2, 0.1])
    assert read_record(tmp_path / "a.h5").identity.covariates == {"site": "Zürich"}


@pytest.mark.parametrize(("age", "message"), [("20-25", "'20-25', which is not a number"), ("-999", "-999, a usual")])
def test_the_check_refuses_an_age_that_is_none(tmp_path, age, message):
    with pytest.raises(BrainMoEError, match=rf"sub-2\.h5: its age is {message}"):
        task_of(tmp_path, "age", "1,9", f"2,{age}")


def test_a_stray_word_does_not_turn_scores_into_categories(tmp_path):
    task = task_of(tmp_path, "iq", *(f"{number},{90 + number}" for number in range(8)), "8,#DIV/0!")
    with pytest.raises(BrainMoEError, match=r"sub-8\.h5: its iq is '#DIV/0!'"):
        typed_covariates(task, ["iq"])


def test_accents_match_however_they_are_composed(tmp_path):
    ids, site = [normalize("NFD", name) for name in ("Zoé1", "Zoé2")], normalize("NFD", "St  Légier")
    task = task_of(tmp_path, "site", "Zoé1,St Légier", f"Zoé2,{site}", ids=ids)
    assert dict(zip(task.records.person, task.covariates.site, strict=True)) == dict.fromkeys(
        ("zoé1", "zoé2"), "St Légier"
    )


def test_an_id_that_nearly_matches_is_refused(tmp_path):
    with pytest.raises(BrainMoEError, match="has the id hc_01, and the records have hc1"):
        task_of(tmp_path, "sex", "HC_01,M", "P1,F", ids=["HC1", "P1"])
    assert task_of(tmp_path, "sex", "HC_10,M", "P1,F", ids=["HC1", "P1"]).covariates.sex.count() == 1


def test_a_record_without_eeg_does_not_lack_a_head_model(tmp_path):
    for number in range(6):
        facts, points = ({"head_model": "template"}, {"eeg": 20}) if number < 2 else ({"age": "9"}, {"fmri": 30})
        write_record(tmp_path / f"sub-{number}.h5", make_record(number, 0, points=points, covariates=facts))
    expected = ["Checked as confounds: age (unknown for 2 of 6), head_model."]
    assert describe_covariates(check_cohort(Study(data=tmp_path)), []) == expected

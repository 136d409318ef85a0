"""No covariate is lost or misread on its way from a lab's table to the check for confounds."""

from unicodedata import normalize

import pytest
from cohorts import make_record

from brainmoe import BrainMoEError, Study, write_record
from brainmoe.data.check import check_cohort
from brainmoe.data.covariates import confound_table, suspect_table, typed_covariates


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


def test_the_very_name_prevails_and_a_stand_in_counts_once(tmp_path):
    task = task_of(tmp_path, "gender,sex,centre", "1,F,M,1", "2,F,F,2")
    expected = {"sex": ["M", "F"], "site": ["1", "2"], "gender": ["F", "F"]}
    assert suspect_table(task, ["centre", "gender"]).to_dict("list") == expected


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

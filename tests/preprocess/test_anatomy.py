import pytest

from brainmoe.errors import BrainMoEError
from brainmoe.preprocess.anatomy import find_anatomy


@pytest.mark.parametrize(
    ("folders", "session", "expected"),
    [
        (["sub-01", "sub-01_ses-a", "sub-01_ses-b"], "b", "sub-01_ses-b"),
        (["sub-01", "sub-01_ses-a", "sub-01_ses-b"], "ses-b", "sub-01_ses-b"),
        (["sub-01", "sub-01_ses-a"], "b", "sub-01"),
        (["sub-01_ses-b", "sub-01_ses-a"], None, "sub-01_ses-a"),
        (["01", "fsaverage"], None, "01"),
        (["sub-010", "sub-011_ses-a", "fsaverage"], "a", None),
        (["SUB-01_ses-a", "SUB-01_SES-PRE"], "pre", "SUB-01_SES-PRE"),
        (["sub-01_ses-01", "sub-01_ses-02"], "2", "sub-01_ses-02"),
        (["sub-01", "sub-01_ses-a", "sub-01_ses-post+pre"], "pre", "sub-01_ses-post+pre"),
        (["sub-01_ses-post+pre", "sub-01_ses-pre"], "pre", "sub-01_ses-pre"),
        (["sub-01", "sub-01_ses-a.long.sub-01", "sub-01_ses-b.long.sub-01"], "b", "sub-01_ses-b.long.sub-01"),
        (["sub-01_ses-a", "sub-01_ses-a.long.sub-01"], "a", "sub-01_ses-a"),
        (["sub-01_ses-a_run-1_T1w", "sub-01_ses-b_run-1_T1w"], "b", "sub-01_ses-b_run-1_T1w"),
        (["sub-001"], None, "sub-001"),
        (["sub-1_ses-a", "sub-01"], "a", "sub-01"),
        (["sub-01_ses-a_failed", "01_02", "sub-01-2", "sub-02_ses-01", "sub-02_ses-a.long.sub-01"], "a", None),
    ],
)
def test_the_nearest_folder_of_the_same_person_is_taken(tmp_path, folders, session, expected):
    for name in folders:
        (tmp_path / name).mkdir()
    assert find_anatomy(tmp_path, "sub-01", session) == (expected and tmp_path / expected)


def test_no_subjects_directory_means_no_anatomy():
    assert find_anatomy(None, "sub-01", None) is None


@pytest.mark.parametrize("name", ["sub-ndarab12", "NDARab12", "Sub-NDARAB12_ses-HBNsiteRU"])
def test_letter_case_does_not_hide_a_folder(tmp_path, name):
    (tmp_path / name).mkdir()
    assert find_anatomy(tmp_path, "sub-NDARAB12", None) == tmp_path / name


def test_two_other_spellings_may_be_two_people(tmp_path):
    for name in ("001", "sub-1"):
        (tmp_path / name).mkdir()
    with pytest.raises(BrainMoEError, match="001, sub-1 could each be those of sub-01"):
        find_anatomy(tmp_path, "sub-01", None)

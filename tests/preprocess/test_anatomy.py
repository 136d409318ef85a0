import pytest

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
    ],
)
def test_the_nearest_folder_of_the_same_person_is_taken(tmp_path, folders, session, expected):
    for name in folders:
        (tmp_path / name).mkdir()
    assert find_anatomy(tmp_path, "sub-01", session) == (expected and tmp_path / expected)


def test_no_subjects_directory_means_no_anatomy():
    assert find_anatomy(None, "sub-01", None) is None

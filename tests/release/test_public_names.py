"""A program written against a release keeps working."""

from tests.release.surface import pinned_names, public_names


def test_no_released_name_is_gone_and_no_new_one_is_unpinned():
    pinned, public = pinned_names(), public_names()
    assert sorted(pinned - public) == [], "programs depend on these"
    assert sorted(public - pinned) == [], "if these are meant to last, run: python -m tests.release.surface"

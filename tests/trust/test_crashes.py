import pytest

from tests.trust.crashes import KILLS_PER_FOLDER, crash_and_recover


@pytest.mark.parametrize("seed", range(20 // KILLS_PER_FOLDER))
def test_a_killed_run_keeps_every_acknowledged_block_and_ends_like_an_unbroken_one(tmp_path, seed):
    crash_and_recover(tmp_path / "data", seed)

import shutil

import pytest

from blocktimer import Chain
from tests.trust.busy import GENESIS, run_to


@pytest.fixture(scope="session")
def sound_folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "data"
    with Chain.open(path, genesis=GENESIS) as chain:
        run_to(chain, 9)
    return path


@pytest.fixture
def folder(sound_folder, tmp_path):
    """A data folder at height 9."""
    return shutil.copytree(sound_folder, tmp_path / "data")

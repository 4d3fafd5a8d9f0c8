"""A user who may read a data folder, and not write to it."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from blocktimer import Chain, StorageError
from blocktimer.state import data_file, outsider

# Everything is loaded first, as the other user may not be able to read this Python's files.
READER = """
import os, sys
from blocktimer import Chain
import fcntl, encodings.idna

with Chain.open(sys.argv[1], readonly=True) as chain:
    chain.verify()
if os.getuid() == 0:
    os.setuid(65534)
else:
    os.chmod(sys.argv[1] + "/lock.mdb", 0o444)
with Chain.open(sys.argv[1], readonly=True) as chain:
    print("open", flush=True)
    input()
    print(chain.verify().height, len(chain.events("TimerFired")))
"""


@pytest.fixture
def data():
    with tempfile.TemporaryDirectory() as shared:
        Path(shared).chmod(0o755)
        with Chain.open(path := Path(shared) / "data") as chain:
            chain.set_timer(chain.deploy("def tick(payload): pass"), "tick", every=1)
            chain.advance(5)
        yield path


def reading(data):
    pipe = subprocess.PIPE
    reader = subprocess.Popen([sys.executable, "-c", READER, data], stdin=pipe, stdout=pipe, text=True)
    assert reader.stdout.readline() == "open\n"
    return reader


def test_beside_a_writer_it_sees_one_block_however_many_follow(data):
    with Chain.open(data) as chain, reading(data) as reader:
        chain.advance(60)
        assert reader.communicate("\n")[0] == "5 4\n"


def test_with_no_writer_it_keeps_one_out_until_it_is_done(data):
    with reading(data) as reader:
        with pytest.raises(StorageError, match="another user for reading"):
            Chain.open(data)
        assert reader.communicate("\n")[0] == "5 4\n"


def test_a_copy_that_two_commits_overtook_is_never_read(data, tmp_path, monkeypatch):
    last_commit = data_file.last_commit
    monkeypatch.setattr(data_file, "last_commit", lambda path: last_commit(path) + 2 * (path == data))
    with pytest.raises(StorageError, match=r"changes too fast.*lock\.mdb"):
        outsider._copy(data, tmp_path)

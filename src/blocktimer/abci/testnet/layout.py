"""A test network's folder: a home for each node, the funded keys, and a marker that is written last."""

import os
import shutil
import time
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from blocktimer.abci.folder import foreign_entry
from blocktimer.abci.setup import trial
from blocktimer.abci.setup.network_genesis import DEFAULT_POWER, network_genesis
from blocktimer.abci.testnet.home import Home
from blocktimer.devchain.accounts import ACCOUNT_BALANCE
from blocktimer.ledger.genesis import (
    Genesis,
    starting_now,
    starting_rules,
    with_version,
)
from blocktimer.ledger.validators import Validator
from blocktimer.node.keys import Key
from blocktimer.primitives.address import Address, to_hex
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.errors import InvalidInput, StorageError
from blocktimer.state import folder
from blocktimer.vm.executors import DEFAULT_EXECUTOR, agreed_executor
from blocktimer.vm.sandbox import guests

DEFAULT_VALIDATORS, MAX_VALIDATORS = 4, 32
ACCOUNTS = ("account0", "account1", "account2", "account3")
"""The first one governs, and the second answers jobs.

Their keys are random, as the nodes are not in dev mode and answer any web page.
"""

_MARKER, _DRAFT = "testnet.json", "testnet.draft"


class _Marker(msgspec.Struct, frozen=True):
    validators: int
    stated_genesis: str
    """The hash of the genesis that was asked for."""
    executor: str = DEFAULT_EXECUTOR


def home(path: Path, index: int) -> Home:
    return Home(path / f"node{index}")


def key_file(path: Path, name: str) -> Path:
    return path / "keys" / f"{name}.key"


def is_network(path: Path) -> bool:
    return _read_marker(path) is not None


def count_nodes(path: Path, validators: int | None) -> int:
    if validators is not None:
        whole_number(validators, "the number of validators", least=1, most=MAX_VALIDATORS)
    if (marker := _read_marker(path)) is None:
        return validators or DEFAULT_VALIDATORS
    if validators not in (None, marker.validators):
        raise InvalidInput(
            f"{path} holds a network of {marker.validators} validators; leave --validators out, "
            "or use a new folder"
        )
    return marker.validators


def choose_executor(path: Path, genesis: Genesis | None, name: str | None) -> str:
    """The one that is asked for, else the network's own, else the sandbox wherever it can run."""
    stated = genesis or Genesis()
    name = agreed_executor(stated.executor, name)
    if (marker := _read_marker(path)) is not None:
        if name not in (None, marker.executor):
            raise InvalidInput(
                f"{path} holds a network on the executor {marker.executor!r}; leave {name!r:.80} out, "
                "or use a new folder"
            )
        return marker.executor
    if name is not None:
        return name
    needs_host = stated.python_version is not None or "sdk_version" in stated.params
    has_guests = "guest" in starting_rules(with_version(stated)).parameters
    return "sandbox" if guests.is_installed() and has_guests and not needs_host else DEFAULT_EXECUTOR


def open_network(path: Path, count: int, genesis: Genesis | None, executor: str, program: Path) -> int:
    """Make the network if it is new. Gives the descriptor of the folder's lock."""
    stated, lock = genesis or Genesis(), None
    marker = _Marker(count, sha256(stated.to_json()).hexdigest(), executor)
    if not is_network(path):  # One that exists may have a guest that only its nodes' folders hold.
        trial.try_out(stated := trial.pinned(stated, executor), [])
    try:
        folder.require_folder(path, create=True)
        lock = folder.lock_for_writing(path)
        if (existing := _read_marker(path)) is None:
            _create(path, marker, stated, program)
        elif genesis is not None and existing != marker:
            raise InvalidInput(
                f"{path} holds a network with another genesis; leave it out, or use a new folder"
            )
    except BaseException as error:
        if lock is not None:
            os.close(lock)
        if isinstance(error, OSError):
            raise folder.refused_by_system(path, error.errno) from None
        raise
    return lock


def read_keys(path: Path) -> dict[str, Key]:
    files = {name: key_file(path, name) for name in ACCOUNTS}
    return {name: Key.load(file) for name, file in files.items() if file.exists()}


def add_joiner(path: Path, index: int, program: Path) -> Home:
    while (joiner := Home(path / f"joiner{index}")).path.exists():
        index += 1
    joiner.files.make_keys(program)
    joiner.files.install(home(path, 0).files.genesis_file.read_bytes())
    return joiner


def _read_marker(path: Path) -> _Marker | None:
    try:
        return msgspec.json.decode((path / _MARKER).read_bytes(), type=_Marker)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise folder.refused_by_system(path, error.errno) from None
    except (msgspec.MsgspecError, UnicodeError):
        raise StorageError(f"{path / _MARKER} is damaged; restore it, or use a new folder") from None


def _create(path: Path, marker: _Marker, stated: Genesis, program: Path) -> None:
    if (path / _DRAFT).exists():  # An earlier try was cut off before any node ran.
        for made in (path / "keys", *(home(path, index).path for index in range(MAX_VALIDATORS))):
            shutil.rmtree(made, ignore_errors=True)
    elif name := foreign_entry(path):
        raise StorageError(f"{path} holds {name!r}, and is not a test network; name a new or empty folder")
    (path / _DRAFT).write_bytes(msgspec.json.encode(marker))
    (path / "keys").mkdir(mode=0o700)
    homes = [home(path, index) for index in range(marker.validators)]
    for node in homes:
        node.files.make_keys(program)
    validators = {
        node.path.name: Validator(
            node.files.pub_key(), DEFAULT_POWER, _new_key(path, f"{node.path.name}-fees")
        )
        for node in homes
    }
    now_ms = time.time_ns() // 1_000_000
    accounts = [to_hex(_new_key(path, name)) for name in ACCOUNTS]
    roles = {"system_deployers": accounts[:1]}
    if "runners" in starting_rules(stated).parameters:
        roles["runners"] = accounts[1:2]
    genesis = replace(
        starting_now(stated, now_ms),
        params={**roles, **stated.params},
        accounts={**stated.accounts, **dict.fromkeys(accounts, ACCOUNT_BALANCE)},
    )
    for node in homes:
        node.files.install(network_genesis(genesis, validators, now_ms))
    (path / _DRAFT).rename(path / _MARKER)


def _new_key(path: Path, name: str) -> Address:
    (key := Key.generate()).save(key_file(path, name))
    return key.address

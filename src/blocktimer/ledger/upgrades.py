"""Whether this node can run the versions that governance has named, and the way back if nobody can."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from blocktimer.primitives.errors import Incompatible
from blocktimer.rules.params import Params
from blocktimer.rules.versions import NEWEST, VERSIONS
from blocktimer.vm.protocol import Executor


def lacking(changes: Mapping[str, object], executor: Executor[Any]) -> Iterator[str]:
    """The versions among these changes that this node does not have, in words. Never consensus."""
    if (protocol := changes.get("protocol_version", NEWEST.version)) not in VERSIONS:
        yield f"protocol version {protocol} (it knows up to {NEWEST.version})"
    if "sdk_version" in changes and changes["sdk_version"] != (installed := executor.sdk_version):
        yield f"cowboy-actor-sdk {changes['sdk_version']!r} (it has {installed or 'none'})"


def check_sdk(params: Params, executor: Executor[Any]) -> None:
    if params.guest is None and (installed := executor.sdk_version) != params.sdk_version:
        raise Incompatible(
            f"the chain runs cowboy-actor-sdk {params.sdk_version}, and this machine has "
            f"{installed or 'none'}; run `pip install cowboy-actor-sdk=={params.sdk_version}`"
        )


@contextmanager
def naming_the_way_back(height: int, *, is_upgrade: bool) -> Iterator[None]:
    try:
        yield
    except Incompatible as error:
        if not is_upgrade:
            raise
        raise Incompatible(
            f"{error}. If the upgrade at block {height} is a mistake, start every validator with "
            f"`--skip-upgrade {height}`"
        ) from error

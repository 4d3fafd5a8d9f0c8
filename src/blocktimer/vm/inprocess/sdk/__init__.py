"""Hosting `cowboy-actor-sdk`, whose code expects a metered interpreter and keeps state in its modules.

The SDK is never imported. Each thread that runs it borrows a private copy, compiled with guards.
"""

from functools import cache
from importlib import metadata

from blocktimer.vm.inprocess.sdk.frames import Lease, SdkFrame, register_source, steps_set_aside
from blocktimer.vm.inprocess.sdk.loader import SdkCopy

__all__ = ["Lease", "SdkCopy", "SdkFrame", "register_source", "steps_set_aside", "version"]


@cache
def version() -> str | None:
    try:
        return metadata.version("cowboy-actor-sdk")
    except metadata.PackageNotFoundError:
        return None

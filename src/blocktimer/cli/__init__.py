"""The `blocktimer` command."""

from blocktimer.cli.app import main

__all__ = ["main"]

"""Warnings about timers that the protocol accepts but that will probably disappoint. Never consensus."""

from blocktimer.ledger.advice.notices import on_failed_fire, on_scheduling

__all__ = ["on_failed_fire", "on_scheduling"]

"""Warnings about what the protocol accepts but that will probably disappoint. Never consensus."""

from blocktimer.ledger.advice.cowboy import on_long_keys, with_remedy
from blocktimer.ledger.advice.governing import on_governing
from blocktimer.ledger.advice.job_doubts import on_jobs
from blocktimer.ledger.advice.notices import on_failed_fire, on_scheduling

__all__ = ["on_failed_fire", "on_governing", "on_jobs", "on_long_keys", "on_scheduling", "with_remedy"]

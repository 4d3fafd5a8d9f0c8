"""Canned answers to jobs. They are sent as ordinary transactions while the chain advances, so it replays."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum

from blocktimer.devchain import drafting
from blocktimer.devchain.accounts import DEFAULT_SENDER
from blocktimer.devchain.sending import Reverted, has_room, send
from blocktimer.insight.jobs import Job, describe
from blocktimer.ledger import jobs
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Block
from blocktimer.ledger.jobs import JobId, JobRecord
from blocktimer.ledger.machine import Ledger
from blocktimer.ledger.replies import GAVE_UP
from blocktimer.primitives.address import Address, short, to_hex


@dataclass(frozen=True)
class JobFailure:
    """As a canned answer: the runner gives up."""

    reason: str = GAVE_UP


class _Silence(Enum):
    NO_ANSWER = "no answer"


NO_ANSWER = _Silence.NO_ANSWER
"""As a canned answer: the job is left open, to be answered by hand or to time out."""


@dataclass(frozen=True, kw_only=True)
class Canned:
    answer: object
    kind: str | None
    actor: Address | None
    delay: int
    sender: Address | None
    check: bool

    def covers(self, job: JobRecord) -> bool:
        return self.kind in (None, job.kind) and self.actor in (None, job.actor)

    def action_for(self, job: Job) -> tx.Action | None:
        answer = self.answer
        if isinstance(answer, Iterator):
            answer = next(answer, NO_ANSWER)
        if callable(answer):
            answer = answer(job)
        if isinstance(answer, JobFailure):
            return drafting.fail(job, answer.reason)
        return None if answer is NO_ANSWER else drafting.reply(job, answer)


class Answers:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.canned: list[Canned] = []
        self._asked: dict[JobId, int] = {}
        """The open jobs that have had their turn, and in which block."""

    def go_on_from(self, other: "Answers") -> None:
        """Copy those of a chain that has had the same jobs. Their ids may differ, but not their order."""
        self.canned = deepcopy(other.canned)
        pairs = zip(jobs.open_jobs(self._ledger.state), jobs.open_jobs(other._ledger.state), strict=False)
        self._asked = {job.id: other._asked[twin.id] for job, twin in pairs if twin.id in other._asked}

    def advance_to(self, height: int, on_block: Callable[[Block], object] | None) -> None:
        ledger = self._ledger
        ledger.check_can_advance_to(height)
        while self.canned and ledger.height < height:
            next_answer = self.send_due()
            work = ledger.height + 1 if ledger.builder else ledger.next_work()
            stops = (height, work, next_answer and next_answer - 1)
            ledger.advance_to(min(filter(None, stops)), on_block)
        ledger.advance_to(height, on_block)

    def send_due(self) -> int | None:
        """Answer in the next block to be sealed. Returns the first later block in which an answer is due."""
        ledger, later = self._ledger, list[int]()
        now, open_jobs = ledger.height + 1, list(jobs.open_jobs(ledger.state)) if self.canned else []
        # A job whose turn was undone by a revert or a rollback gets it again.
        reached, asked = now if ledger.builder else ledger.height, self._asked
        self._asked = {job.id: asked[job.id] for job in open_jobs if asked.get(job.id, now + 1) <= reached}
        for job in open_jobs:
            canned = next((one for one in reversed(self.canned) if one.covers(job)), None)
            if canned is None or job.id in self._asked:
                continue
            if (due := job.requested_at + canned.delay) > now or not has_room(ledger):
                later.append(max(due, now + 1))
            else:
                self._answer(describe(job), canned)
        return min(later, default=None)

    def _answer(self, job: Job, canned: Canned) -> None:
        action = canned.action_for(job)
        self._asked[job.id] = self._ledger.height + 1
        try:
            if action:
                send(self._ledger, action, canned.sender or self._runner())
        except Reverted as error:
            error.add_note(f"It was the canned answer to job {short(job.id)}, which stays open.")
            if canned.check:
                raise

    def _runner(self) -> Address | str:
        runners = self._ledger.next_block().params.runners
        return DEFAULT_SENDER if not runners or to_hex(DEFAULT_SENDER) in runners else runners[0]

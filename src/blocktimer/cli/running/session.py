"""One run from start to end: the rehearsal that protects a data folder, the real thing, and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from typing import Any

from msgspec.structs import asdict

from blocktimer.cli.describe.timers import next_due
from blocktimer.cli.output import height_bar, say, show, wrapped
from blocktimer.cli.running.answers import AnswerFailed, failed_answers
from blocktimer.cli.running.player import BlocksOnly, StepResult, answering_steps, last_step_height, play
from blocktimer.cli.running.summary import Holder, Outcome, Summary
from blocktimer.cli.running.timeline import Timeline
from blocktimer.cli.scenario.format import Deploy
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.plan import Plan
from blocktimer.cli.scenario.tokens import learn_tokens
from blocktimer.devchain.chain import Chain
from blocktimer.insight import tokens
from blocktimer.insight.decoding import plain_event, with_decoded, with_long_numbers_in_hex
from blocktimer.insight.timers import TimerInfo
from blocktimer.ledger.blocks import Block, Notice
from blocktimer.primitives.events import Event, TokenCreated

LISTED_IN_JSON = 100
_NO_RUNNER = (
    'Nobody answers jobs in this run. In a scenario, add a step with do = "answer_jobs" and, for example, '
    "answers = [{ result = 1 }]. On a node, use `blocktimer reply`."
)


class _Stopped(Exception):
    pass


def rehearse(plan: Plan, twin: Chain, names: Names, until: int) -> None:
    """Try this run's steps on a throwaway chain, so that one which fails has changed nothing."""
    last = max(twin.height, last_step_height(plan, until=until))
    twin._ledger.showings.are_on = False
    # A fork that stays open keeps a copy of all that its parent overwrites.
    with twin, height_bar(twin.height, last, "Trying the steps") as on_block:
        play(plan, twin, names.copy(), last, BlocksOnly(on_block))


class Session:
    def __init__(
        self, plan: Plan, chain: Chain, names: Names, until: int, *, as_json: bool, full: bool, is_dated: bool
    ) -> None:
        self._plan, self._chain, self._names, self._until, self._full = plan, chain, names, until, full
        self._timeline = None if as_json else Timeline(chain, names, plan.clock, until, full=full)
        if self._timeline and (is_dated or any(timer.kind == "CLOCK" for timer in chain.timers())):
            self._timeline.show_times()
        self._summary = Summary()
        self._steps: list[StepResult] = []
        self._warnings: list[Notice] = []
        self._failures: list[Event | AnswerFailed] = []
        self._events: list[dict[str, Any]] = []
        self._move_bar: Callable[[Block], None] = lambda _: None
        self.interrupted = False

    def run(self) -> None:
        chain, start, start_ms = self._chain, self._chain.height, self._chain.time_ms
        if start == 0 and (genesis := chain.block(0)):
            self.on_block(genesis)
        try:
            with (
                # What an actor prints must stay out of the JSON.
                redirect_stdout(sys.stderr) if self._timeline is None else nullcontext(),
                height_bar(start, start if self._may_stop() else self._until, "Running") as self._move_bar,
                self._stop_between_blocks(),
            ):
                play(self._plan, chain, self._names, self._until, self)
        except BaseException:
            # Closing a chain seals its open block, and this one may hold only some of its steps.
            chain.rollback(0)
            raise
        finally:
            if self._timeline:
                self._timeline.close()
        self._report(start, start_ms)

    def _may_stop(self) -> bool:
        """A progress bar would draw over a debugger's prompt."""
        return any(
            isinstance(step, Deploy) and "breakpoint(" in step.source for _, step, _ in self._plan.steps
        )

    def on_step(self, result: StepResult) -> None:
        self._steps.append(result)
        if self._timeline:
            self._timeline.on_step(result)

    def on_block(self, block: Block) -> None:
        for event in block.body.events():
            self._summary.count(event)
            if getattr(event, "code", "") and self._has_room(self._failures):
                self._failures.append(event)
        for failed in (answers := failed_answers(block, self._chain)).values():
            self._summary.failed_answers += 1
            if self._has_room(self._failures):
                self._failures.append(failed)
        for notice in block.body.notices:
            self._summary.warnings[notice.code] += 1
            if self._has_room(self._warnings):
                self._warnings.append(notice)
        if self._timeline:
            if any(isinstance(event, TokenCreated) for event in block.body.events()):
                learn_tokens(self._chain, self._names)
            self._timeline.on_block(block, answers)
        elif self._full:
            outputs = block.body.outputs_by_fire()
            self._events += [plain_event(event, outputs) for event in block.body.events()]
        self._move_bar(block)
        if self.interrupted:
            raise _Stopped

    def _has_room(self, listed: Sized) -> bool:
        return not self._timeline and (self._full or len(listed) < LISTED_IN_JSON)

    @contextmanager
    def _stop_between_blocks(self) -> Iterator[None]:
        """A first Ctrl-C lets the block finish, so that the summary is whole. A second does not wait."""

        def on_interrupt(*_: object) -> None:
            self.interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = signal.signal(signal.SIGINT, on_interrupt)
        try:
            with suppress(_Stopped):
                yield
        finally:
            signal.signal(signal.SIGINT, before)

    def _report(self, start: int, start_ms: int) -> None:
        chain, live = self._chain, self._chain.timers()
        self._summary.live, self._summary.paused = len(live), sum(one.status == "paused" for one in live)
        self._summary.tips_held = sum(one.tip_held for one in live)
        self._summary.open_jobs = len(open_jobs := chain.jobs())
        named = self._names.actors | self._names.accounts
        held = {name: chain.token_balances(address) for name, address in named.items()}
        outcome = Outcome(
            start_height=start,
            height=chain.height,
            start_time_ms=start_ms,
            time_ms=chain.time_ms,
            state_root=chain.state_root,
            policy=chain.params.policy,
            interrupted=self.interrupted,
            actors=self._holders(self._names.actors),
            accounts=self._holders(self._names.accounts),
            token_balances=held,
            tokens={token: tokens.require(chain._ledger, token) for some in held.values() for token in some},
            summary=self._summary,
        )
        if self._timeline:
            say(outcome.text(self._names.label, open_jobs, with_time=self._timeline.shows_times))
            if hint := self._hint(live, start):
                say("\n" + wrapped(hint, indent=0))
            return
        steps = [with_decoded(step, "output", step.output, step.codec) for step in self._steps]
        listed = open_jobs[: None if self._full else LISTED_IN_JSON]
        jobs = [with_long_numbers_in_hex(asdict(job)) for job in listed]
        lists = {"steps": steps, "open_jobs": jobs, "warnings": self._warnings, "failures": self._failures}
        show(asdict(outcome) | lists | ({"events": self._events} if self._full else {}), as_json=True)

    def _hint(self, live: list[TimerInfo], start: int) -> str:
        """Why a run showed no answer or no fire, if the likely cause is how it was started."""
        if self._summary.jobs and not answering_steps(self._plan, until=self._plan.last_height):
            return _NO_RUNNER
        if not (self._plan.is_scenario or start or self._summary.scheduled):
            return "The actor scheduled no timer. If one of its handlers starts it, name that with --call."
        if self._summary.fires or self.interrupted:
            return ""
        if not live or live[0].status != "scheduled":
            return ""
        due, by_clock = next_due(live[0]), live[0].kind == "CLOCK"
        option, key = ("--for or --until", "until") if by_clock else ("--blocks", "blocks")
        where = f", or set {key} in the scenario" if self._plan.is_scenario else ""
        return f"The run ended before the next timer is due, at {due}. Go further with {option}{where}."

    def _holders(self, addresses: dict[str, bytes]) -> dict[str, Holder]:
        return {name: Holder(address, self._chain.balance(address)) for name, address in addresses.items()}

"""A run as lines, printed while it goes. Lines of one kind soon stop, so that rare ones stand out."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from blocktimer.cli.describe.events import describe, returned_by, subject
from blocktimer.cli.describe.jobs import arguments_of
from blocktimer.cli.describe.tokens import tokens_in
from blocktimer.cli.output import say, wrapped
from blocktimer.cli.running.answers import AnswerFailed
from blocktimer.cli.running.player import StepResult
from blocktimer.cli.scenario.clock import Clock
from blocktimer.cli.scenario.names import Names
from blocktimer.devchain.chain import Chain
from blocktimer.insight.decoding import preview
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.blocks import Block, FireOutput
from blocktimer.primitives import events as kinds
from blocktimer.primitives.events import Event
from blocktimer.primitives.text import printable
from blocktimer.primitives.times import format_time

LINES_OF_A_KIND = 20
WARNINGS_OF_A_KIND = 3
LINES_OF_ALL_KINDS = 500
"""After so many, names that actors make up (handlers, labels, errors) no longer tell kinds apart."""

_SAID_BY_THEIR_STEP = (kinds.ScheduleChanged,)


class Timeline:
    def __init__(self, chain: Chain, names: Names, clock: Clock, last_height: int, *, full: bool) -> None:
        self._chain, self._names, self._clock, self._full = chain, names, clock, full
        self._time_width = 0
        self._needs_heading = True
        self._height_width = max(len("block"), len(f"{last_height:,}"))
        self._who_width = max(map(cell_len, ["governance", *names.expected, *names.actors, *names.accounts]))
        self._steps: list[StepResult] = []
        self._outputs: dict[bytes, FireOutput] = {}
        self._seen: Counter[Hashable] = Counter()
        self._printed = self._left_out = 0

    @property
    def shows_times(self) -> bool:
        return self._time_width > 0

    def show_times(self) -> None:
        """From here on, and as finely as the blocks need."""
        finest = ":00" * (not self._clock.keeps_to(60_000)) + ".000" * (not self._clock.keeps_to(1_000))
        self._time_width, self._needs_heading = len(f"2026-01-01 00:00{finest}"), True

    def on_step(self, result: StepResult) -> None:
        self._steps.append(result)

    def on_block(self, block: Block, failed_answers: Mapping[bytes, AnswerFailed]) -> None:
        self._flush_steps(before=block.height)
        if not self.shows_times and any(getattr(one, "kind", "") == "CLOCK" for one in block.body.events()):
            self.show_times()
        self._events(block.body.begin_events)
        sent = zip(block.body.transactions, block.body.receipts, strict=True)
        for step in self._steps:
            self._step(step)
            if step.included:
                self._events([e for e in next(sent)[1].events if not isinstance(e, _SAID_BY_THEIR_STEP)])
        self._steps.clear()
        for answer, receipt in sent:  # Canned answers follow the steps.
            if failed := failed_answers.get(receipt.tx_hash):
                self._failed_answer(failed)
            else:
                self._events(receipt.events, answer.action)
        self._outputs = block.body.outputs_by_fire()
        self._events(block.body.end_events)
        for notice in block.body.notices:
            who = self._names.label(notice.actor)
            if self._admits((notice.code, notice.actor), WARNINGS_OF_A_KIND, notice.height, who):
                self._line(notice.height, who, f"warning: {self._names.put_into(notice.message)}")

    def close(self) -> None:
        self._flush_steps(before=None)
        if self._left_out:
            say(f"{self._left_out:,} lines like those above are left out; --full shows them")
        if self._printed:
            say()

    def _flush_steps(self, before: int | None) -> None:
        """Queries and warps alone make no block."""
        while self._steps and (before is None or self._steps[0].height < before):
            self._step(self._steps.pop(0))

    def _step(self, step: StepResult) -> None:
        returned = f" -> {preview(step.output, step.codec)}" if step.output else ""
        failed = ": fails as expected" if step.code else ""
        self._line(step.height, step.sender or "", f"> {step.action}{returned}{failed}")
        if step.code:
            self._line(None, "", "  " + self._names.put_into(step.error.partition("\n")[0]))

    def _events(self, events: Sequence[Event], cause: tx.Action | None = None) -> None:
        # A loop's fire and the one timer that it re-arms make one line.
        children: dict[bytes | None, list[kinds.TimerScheduled]] = {}
        planned = {event.timer_id for event in events if isinstance(event, kinds.TimerPlanned)}
        for event in events:
            if isinstance(event, kinds.TimerScheduled) and event.parent and event.timer_id not in planned:
                children.setdefault(event.parent, []).append(event)
        merged = set()
        for before, event, after in zip([None, *events], events, [*events[1:], None], strict=False):
            suffix = ""
            # A new timer and its plan make one line too.
            if isinstance(event, kinds.TimerScheduled) and isinstance(after, kinds.TimerPlanned):
                continue
            if isinstance(event, kinds.TimerPlanned) and isinstance(before, kinds.TimerScheduled):
                suffix = f", for {before.handler}"
            elif isinstance(event, kinds.TimerFired) and len(born := children.get(event.timer_id, [])) == 1:
                if born[0].due_height and (born[0].actor, born[0].handler) == (event.actor, event.handler):
                    merged.add(born[0].timer_id)
                    suffix = f"; next at {born[0].due_height:,}"
            elif isinstance(event, kinds.TimerScheduled) and event.timer_id in merged:
                continue
            elif isinstance(event, kinds.JobAnswered) and isinstance(cause, tx.ReplyToJob):
                suffix = f" with {preview(cause.result, 'cbor')}"
            elif isinstance(event, kinds.JobRequested) and (job := self._chain.job(event.job_id)):
                suffix = f" {arguments_of(job)}".rstrip()
            self._event(event, suffix + returned_by(event, self._outputs))

    def _event(self, event: Event, suffix: str) -> None:
        error = getattr(event, "error", "")
        kind: tuple[object, ...] = (event.name, getattr(event, "actor", None), getattr(event, "code", ""))
        if isinstance(event, kinds.TimerPaused | kinds.TimerCharged):
            kind += (event.cause,)
        elif isinstance(event, kinds.TipHeld):
            kind += (event.is_mishap,)
        if self._printed < LINES_OF_ALL_KINDS:
            kind += (*(getattr(event, key, "") for key in ("handler", "label", "schedule")), _place(error))
        who = subject(event, self._names.label)
        if self._admits(kind, LINES_OF_A_KIND, event.height, who):
            self._line(
                event.height,
                who,
                describe(event, self._names.label, tokens_in([event], self._chain)) + suffix,
            )
            self._error(error, kind)

    def _failed_answer(self, failed: AnswerFailed) -> None:
        label, kind = self._names.label, (failed.name, failed.actor, failed.code)
        if self._admits(kind, LINES_OF_A_KIND, failed.height, who := label(failed.actor)):
            text = f"job {label(failed.job_id)} stays open, as the answer of {label(failed.runner)} FAILED"
            self._line(failed.height, who, text)
            self._error(failed.error, kind)

    def _error(self, error: str, kind: Hashable) -> None:
        details = error.split("\n") if error else []
        for detail in details if self._full or self._seen[kind] == 1 else details[:1]:
            self._line(None, "", f"  {detail}")

    def _admits(self, kind: Hashable, limit: int, height: int, who: str) -> bool:
        self._seen[kind] += 1
        if self._full or self._seen[kind] <= limit:
            return True
        if self._seen[kind] == limit + 1:
            self._line(height, who, "... and so on")
        self._left_out += 1
        return False

    def _line(self, height: int | None, who: str, text: str) -> None:
        if self._needs_heading:
            say(self._columns("block", "time (UTC)", "who") + "what")
        self._printed, self._needs_heading = self._printed + 1, False
        if height is None:
            start = self._columns("", "", who)
        else:
            time = format_time(self._clock.time_at(height)).removesuffix(" UTC")
            start = self._columns(f"{height:,}", time, who)
        say(wrapped(printable(start + text), indent=cell_len(start) + 2))

    def _columns(self, block: str, time: str, who: str) -> str:
        time = f"{set_cell_size(time, self._time_width)}  " if self.shows_times else ""
        return f"{block:>{self._height_width}}  {time}{set_cell_size(who, self._who_width)}  "


def _place(error: str) -> tuple[str, ...]:
    """A failure's frames without its message, which may differ in each fire."""
    return tuple(line for line in error.split("\n") if line.lstrip().startswith("File "))

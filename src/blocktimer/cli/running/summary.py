"""What a run adds up to."""

from collections import Counter

import msgspec

from blocktimer.cli.describe import Label
from blocktimer.cli.describe.jobs import arguments_of
from blocktimer.cli.describe.tokens import amount_in_words
from blocktimer.cli.output import table
from blocktimer.insight.jobs import Job
from blocktimer.insight.tokens import TokenInfo
from blocktimer.primitives import events as kinds
from blocktimer.primitives.events import ENDINGS, Event
from blocktimer.primitives.money import format_coins
from blocktimer.primitives.times import format_time

_ENDINGS_IN_WORDS = {"unfunded": "ran out of funds", "dead_lettered": "dead-lettered"}
_JOB_ENDINGS = {"JobAnswered": "answered", "JobFailed": "failed", "JobTimedOut": "timed_out"}
_LISTED_JOBS = 5
_CHARGES_IN_WORDS = {"forfeit": "in forfeited tips", "skip": "for late runs", "hits": "for watch hits"}


class Summary(msgspec.Struct):
    """Of the blocks of one run. Amounts are in units."""

    fires: int = 0
    failed_fires: int = 0
    late_fires: int = 0
    cycles_used: int = 0
    fees: int = 0
    """What the fires cost, tips included."""
    tips: int = 0
    scheduled: int = 0
    ended: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(ENDINGS, 0))
    live: int = 0
    cron_runs: int = 0
    failed_cron_runs: int = 0
    messages: int = 0
    failed_messages: int = 0
    warnings: dict[str, int] = msgspec.field(default_factory=Counter)
    bookings: int = 0
    failed_bookings: int = 0
    premiums: int = 0
    """What the bookings cost, beside their fires' fees."""
    skips: int = 0
    """Each drops one or more slots."""
    pauses: dict[str, int] = msgspec.field(default_factory=Counter)
    resumes: int = 0
    paused: int = 0
    """Of the live timers."""
    charges: dict[str, int] = msgspec.field(default_factory=Counter)
    """What timers paid outside a run, by cause."""
    tips_held: int = 0
    """For the live timers. It is not spent."""
    jobs: int = 0
    ended_jobs: dict[str, int] = msgspec.field(
        default_factory=lambda: dict.fromkeys(_JOB_ENDINGS.values(), 0)
    )
    open_jobs: int = 0
    failed_answers: int = 0
    """Canned answers that failed as transactions, and so left their jobs open."""

    def count(self, event: Event) -> None:
        if isinstance(event, kinds.TimerEvent) and event.ending:
            self.ended[event.ending] += 1
        match event:
            case kinds.TimerFired():
                self.fires += 1
                self.failed_fires += not event.ok
                self.late_fires += event.height > event.due_height
                self.cycles_used += event.cycles_used
                self.fees += event.fee
                self.tips += event.tip
            case kinds.TimerScheduled():
                self.scheduled += 1
            case kinds.TimerBooked():
                self.bookings += 1
                self.premiums += event.premium
            case kinds.BookingFailed():
                self.failed_bookings += 1
            case kinds.TimerCharged():
                self.charges[event.cause] += event.fee
            case kinds.TimerSkipped():
                self.skips += 1
            case kinds.TimerPaused():
                self.pauses[event.cause] += 1
            case kinds.TimerResumed():
                self.resumes += 1
            case kinds.JobRequested():
                self.jobs += 1
            case kinds.JobEvent():
                self.ended_jobs[_JOB_ENDINGS[event.name]] += 1
            case kinds.ScheduleExecuted():
                self.cron_runs += 1
                self.failed_cron_runs += not event.ok
            case kinds.MessageDelivered() | kinds.MessageFailed():
                self.messages += 1
                self.failed_messages += isinstance(event, kinds.MessageFailed)

    def rows(self) -> list[tuple[str, str]]:
        tips = f", of which {format_coins(self.tips)} in tips" if self.tips else ""
        paused = f" ({self.paused:,} paused)" if self.paused else ""
        endings = [(number, _ENDINGS_IN_WORDS.get(ending, ending)) for ending, number in self.ended.items()]
        rows = [
            ("fires", _with_parts(self.fires, (self.failed_fires, "failed"), (self.late_fires, "late"))),
            ("fees", f"{format_coins(self.fees)} coins{tips}"),
            *self._other_costs(),
            ("timers", f"{self.scheduled:,} scheduled, {self.live:,} still live{paused}"),
            ("ended", _with_parts(sum(self.ended.values()), *endings)),
        ]
        if self.tips_held:
            rows.append(("held", f"{format_coins(self.tips_held)} coins, to back the tips of live timers"))
        if self.skips:
            rows.append(("skips", f"{self.skips:,}, of slots that were past their grace"))
        if self.pauses or self.resumes:
            rows.append(("pauses", f"{_by_kind(self.pauses)}, {self.resumes:,} resumed"))
        if self.cron_runs:
            rows.append(("cron runs", _with_parts(self.cron_runs, (self.failed_cron_runs, "failed"))))
        if self.messages:
            rows.append(("messages", _with_parts(self.messages, (self.failed_messages, "failed"))))
        if self.jobs or self.open_jobs or any(self.ended_jobs.values()):
            ended = _by_kind({ending.replace("_", " "): number for ending, number in self.ended_jobs.items()})
            rows.append(("jobs", f"{self.jobs:,} requested, {self.open_jobs:,} still open"))
            rows.append(("ended jobs", ended))
        if self.failed_answers:
            rows.append(("answers", f"{self.failed_answers:,} failed, and did not end a job"))
        if self.warnings:
            rows.append(("warnings", _by_kind(self.warnings)))
        return rows

    def _other_costs(self) -> list[tuple[str, str]]:
        rows, names = [], ["fees"]
        if self.bookings or self.failed_bookings:
            refused = f", {self.failed_bookings:,} refused" if self.failed_bookings else ""
            premiums = f"{format_coins(self.premiums)} coins in premiums"
            rows.append(("bookings", f"{self.bookings:,} for {premiums}{refused}"))
            names.append("premiums")
        if self.charges:
            parts = (
                f"{format_coins(fee)} coins {_CHARGES_IN_WORDS[why]}" for why, fee in self.charges.items()
            )
            rows.append(("charges", ", ".join(parts)))
            names.append("charges")
        if rows:
            total = format_coins(self.fees + self.premiums + sum(self.charges.values()))
            rows.append(("cost", f"{total} coins in {', '.join(names[:-1])} and {names[-1]}"))
        return rows


class Holder(msgspec.Struct, frozen=True):
    address: bytes
    balance: int


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    start_height: int
    height: int
    start_time_ms: int
    time_ms: int
    state_root: bytes
    policy: str
    interrupted: bool
    actors: dict[str, Holder]
    accounts: dict[str, Holder]
    token_balances: dict[str, dict[bytes, int]]
    tokens: dict[bytes, TokenInfo]
    """Those that have a balance here."""
    summary: Summary

    def text(self, label: Label, open_jobs: list[Job], *, with_time: bool) -> str:
        holders = (*self.actors.items(), *self.accounts.items())
        rows = [
            *self.summary.rows(),
            *_headed("open jobs", _open_jobs(open_jobs, label)),
            *_headed("balances", [self._holdings(name, holder, label) for name, holder in holders]),
            ("state root", f"0x{self.state_root.hex()}"),
        ]
        if with_time:
            times = dict.fromkeys((self.start_time_ms, self.time_ms))
            rows.insert(0, ("time", " to ".join(map(format_time, times))))
        if self.height == self.start_height:
            return table(("blocks", f"none run; the chain is at {self.height:,}"), rows)
        return table(("blocks", f"{self.start_height + 1:,} to {self.height:,}, policy {self.policy}"), rows)

    def _holdings(self, name: str, holder: Holder, label: Label) -> str:
        held = self.token_balances[name].items()
        tokens = [amount_in_words(units, token, label, self.tokens[token]) for token, units in held]
        return ", ".join([f"{name} has {format_coins(holder.balance)} coins", *tokens])


def _open_jobs(jobs: list[Job], label: Label) -> list[str]:
    lines = [
        f"{label(job.id)} of {label(job.actor)}, until block {job.expires_at:,}: "
        f"{job.kind} {arguments_of(job)}"
        for job in jobs[:_LISTED_JOBS]
    ]
    return lines + [f"and {len(jobs) - len(lines):,} more"] * (len(jobs) > len(lines))


def _headed(heading: str, lines: list[str]) -> list[tuple[str, str]]:
    return [("" if index else heading, line) for index, line in enumerate(lines)]


def _by_kind(counts: dict[str, int]) -> str:
    return _with_parts(sum(counts.values()), *((number, kind) for kind, number in counts.items()))


def _with_parts(total: int, *parts: tuple[int, str]) -> str:
    listed = ", ".join(f"{number:,} {words}" for number, words in parts if number)
    return f"{total:,} ({listed})" if listed else f"{total:,}"

"""The step `answer_jobs`: a scenario's list of answers, as the canned ones of a `Chain`."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from blocktimer.cli.results import with_bytes
from blocktimer.cli.scenario import format as steps
from blocktimer.cli.scenario.names import Names
from blocktimer.cli.scenario.payloads import cbor_value
from blocktimer.cli.scenario.steps import Bound, bind
from blocktimer.devchain.answers import NO_ANSWER, JobFailure
from blocktimer.devchain.chain import Chain
from blocktimer.files.times import Span, Time
from blocktimer.ledger.replies import MAX_REASON_BYTES
from blocktimer.primitives import cbor
from blocktimer.primitives.address import Address
from blocktimer.primitives.checks import name_text, whole_number
from blocktimer.primitives.errors import InvalidInput


class _Turns(Iterator[object]):
    """Unlike a generator it can be copied, so that a resumed run goes on from the same answer."""

    def __init__(self, answers: list[object], times: list[int], *, repeat: bool) -> None:
        self._answers, self._ends, self._repeat = answers, list(accumulate(times)), repeat
        self._taken = 0

    def __next__(self) -> object:
        turn = self._taken % self._ends[-1] if self._repeat else min(self._taken, self._ends[-1] - 1)
        self._taken += 1
        return self._answers[bisect_right(self._ends, turn)]


@bind.register
def _answer_jobs(step: steps.AnswerJobs, names: Names) -> Bound:
    if not step.answers:
        raise InvalidInput("answers is empty; list one at least, such as { result = 1 } or { silent = true }")
    if isinstance(step.delay, Time):
        raise InvalidInput("delay is a length, not a date; give blocks, or a span such as 5m")
    delay, actor = whole_number(int(step.delay), "delay", least=1), names.maybe_address(step.actor)
    kind = None if step.kind is None else name_text(step.kind, "kind")
    answers = [_canned(answer, names) for answer in step.answers]
    times = [whole_number(answer.times, "times", least=1) for answer in step.answers]

    def run(chain: Chain, sender: Address | None) -> None:
        blocks = -(-delay // chain.block_time_ms) if isinstance(step.delay, Span) else delay
        turns = _Turns(answers, times, repeat=step.repeat)
        # An actor that fails on an answer is a result of the run, as a failed fire is.
        chain.answer_jobs(turns, kind=kind, actor=actor, delay=blocks, sender=sender, check=False)

    whose = "" if step.actor is None else f" of {step.actor}"
    return Bound(f"answer the {f'{kind} ' if kind else ''}jobs{whose} from now on", run)


def _canned(answer: steps.Answer, names: Names) -> object:
    if (answer.result is not None) + (answer.fail is not None) + answer.silent != 1:
        raise InvalidInput("each answer has one form; give exactly one of result, fail and silent = true")
    if answer.fail is not None:
        return JobFailure(name_text(answer.fail, "the reason to fail", most=MAX_REASON_BYTES))
    if answer.silent:
        return NO_ANSWER
    cbor.encode(result := with_bytes(cbor_value(answer.result, names)))  # Refused now, not in mid-run.
    return result

"""Blocks of requests to runners, of their answers, and of timeouts."""

from collections.abc import Callable
from functools import partial

from benchmarks.measure import Timing, require
from benchmarks.worst_block.actors import stepping, stranger
from benchmarks.worst_block.fires import DUE
from benchmarks.worst_block.rig import FUNDS, SIGNER, Kind, Rig
from blocktimer.ledger import transactions as tx
from blocktimer.primitives import cbor
from blocktimer.primitives.address import Address, to_hex
from blocktimer.rules.params import BASE_CYCLES

_ROOM = 65_000
"""For a request's arguments, within its limit."""
_SMALL_BATCH = 50
_ASKER = stepping(
    "pvm_host.submit_job(request)",
    given="request = pvm_host.get_state(b'request')",
    body="def keep(payload):\n    pvm_host.set_state(b'request', payload)",
)


def _request(*arguments: object) -> bytes:
    named = {"kind": "runner_job", "job_type": "http", "reply_handler": "nothing", "cid": bytes(32)}
    return cbor.encode(named | {"payload": {"args": arguments}})


def _full_of(item: object) -> bytes:
    return _request(*[item] * (_ROOM // len(cbor.encode(item))))


def _nested(wrap: Callable[[object], object]) -> object:
    value: object = 0
    for _ in range(cbor.MAX_NESTING - 4):
        value = wrap(value)
    return value


_SMALL, _LARGE = _request(), _request(bytes(_ROOM))


def _asker(rig: Rig, request: bytes, funds: int = FUNDS) -> Address:
    actor = rig.chain.deploy(_ASKER, fund=funds)
    rig.chain.call(actor, "keep", request)
    return actor


def _batch(request: bytes) -> int:
    return _SMALL_BATCH if len(request) < 1_024 else 1


def _requests(request: bytes, rig: Rig, *, funds: int = FUNDS, fails: bool = False) -> Timing:
    rig.start()
    call = tx.Call(_asker(rig, request, funds), "go", b"0 %d" % _batch(request))
    return rig.block_of(lambda _: call, fails=fails)


def _open_jobs(rig: Rig, request: bytes, count: int, funds: int = FUNDS) -> list[bytes]:
    actor = _asker(rig, request, funds)
    for _ in range(0, count, _batch(request)):
        rig.chain.call(actor, "go", b"0 %d" % _batch(request))
    return [event.job_id for event in rig.chain.events("JobRequested")]


def _answers(
    answer: Callable[[bytes], tx.Action], rig: Rig, *, request: bytes = _SMALL, other_runners: int = 0
) -> Timing:
    runners = [to_hex(runner) for runner in (SIGNER, *map(stranger, range(other_runners)))]
    chain = rig.start(runners=runners, job_timeout_blocks=10**6)
    jobs = _open_jobs(rig, request, chain.params.block_cycles // BASE_CYCLES if request is _SMALL else 300)
    rig.begin()
    rig.fill(lambda number: answer(jobs[number]), most=len(jobs))
    return rig.seal()


def _replies(result: object, **scene: object) -> Kind:
    return partial(_answers, partial(tx.ReplyToJob, result=cbor.encode(result)), **scene)


def _timeouts(request: bytes, rig: Rig, *, funds: int) -> Timing:
    """They count as they do against the budget for messages. None is due before all are asked for."""
    chain = rig.start(job_timeout_blocks=DUE, block_cycles=10**12, block_cells=10**12)
    budget, costs = chain.params.message_cycles_per_block, rig.ledger.next_block().rules.costs
    each = costs.job + costs.of_closing_job(len(request))
    jobs = _open_jobs(rig, request, budget // each + 1, funds)
    timing = rig.block_at(chain.job(jobs[0]).expires_at)
    ended = rig.events("JobTimedOut")
    require({not event.code for event in ended} == {bool(funds)}, "the timeouts end as meant")
    counted = timing.cycles + each * len(ended)
    require(counted >= budget, "the timeouts used up their budget")
    return Timing(timing.seconds, counted)


KINDS: dict[str, Kind] = {
    "submit_job": partial(_requests, _SMALL),
    "submit_job, with warnings": partial(_requests, _SMALL, funds=0),
    "submit_job, 64 KiB of bytes": partial(_requests, _LARGE),
    "submit_job, 64 KiB of tiny items": partial(_requests, _full_of(0)),
    "submit_job, 64 KiB of empty maps": partial(_requests, _full_of({})),
    "submit_job, 64 KiB of large integers": partial(_requests, _full_of(2**64)),
    "submit_job, one integer of 64 KiB": partial(_requests, _request(-(256**_ROOM))),
    "submit_job, 64 KiB of nested lists": partial(_requests, _full_of(_nested(lambda inner: [inner]))),
    "submit_job, 64 KiB of nested maps": partial(_requests, _full_of(_nested(lambda inner: {"": inner}))),
    "submit_job, refused at its last byte": partial(_requests, _full_of({})[:-1], fails=True),
    "ReplyToJob": _replies(None),
    "ReplyToJob, with 1 MB": _replies(bytes(1_000_000)),
    "ReplyToJob, to a request of 64 KiB": _replies(None, request=_LARGE),
    "ReplyToJob, by the last of 10,000 runners": _replies(None, other_runners=9_999),
    "FailJob": partial(_answers, partial(tx.FailJob, reason="r" * 256)),
    "timeouts of jobs": partial(_timeouts, _SMALL, funds=FUNDS),
    "timeouts of jobs, unfunded": partial(_timeouts, _SMALL, funds=0),
    "timeouts of jobs of 64 KiB, unfunded": partial(_timeouts, _LARGE, funds=0),
}

"""Blocks of one kind of transaction."""

import json
from collections.abc import Callable
from functools import partial
from itertools import count

from benchmarks.measure import Timing
from benchmarks.worst_block.actors import FAR, IDLE, functions, stranger
from benchmarks.worst_block.rig import SIGNER, Kind, Rig
from blocktimer.ledger import transactions as tx
from blocktimer.ledger import validators
from blocktimer.primitives.address import Address, TimerId
from blocktimer.rules.params import BASE_CYCLES

_MIB = 2**20
_salts = count()
"""A process keeps what it has compiled, so no source is used twice."""


def _each(action: Callable[[Address, int], tx.Action], *, fails: bool = False) -> Kind:
    def kind(rig: Rig) -> Timing:
        rig.start()
        return rig.block_of(partial(action, rig.deploy(IDLE)), fails=fails)

    return kind


def _after(before: Callable[[Address, int], tx.Action], action: Callable[[bytes, int], tx.Action]) -> Kind:
    """Each `action` is given the output of a `before` of its own."""

    def kind(rig: Rig) -> Timing:
        chain = rig.start()
        actor, most = rig.deploy(IDLE), chain.params.block_cycles // BASE_CYCLES
        outputs = [chain._send(before(actor, number), SIGNER).output for number in range(most)]
        return rig.block_of(lambda number: action(outputs[number], number))

    return kind


def _timeout(actor: Address, number: int, payload: bytes = b"") -> tx.Action:
    return tx.SetTimeout(actor, FAR + number, payload, tx.TimerOptions(expires_at=FAR + number))


def _repeat(actor: Address, number: int) -> tx.Action:
    return tx.SetTimer(actor, "go", tx.TimerPlan(every=9_000 + number))


def _resumes(rig: Rig) -> Timing:
    chain = rig.start()
    actor, timers = rig.deploy(IDLE), list[TimerId]()
    for number in range(chain.params.block_cycles // BASE_CYCLES):
        timers.append(chain._send(_repeat(actor, number), SIGNER).output)
        chain.pause_timer(timers[-1], sender=SIGNER)
    return rig.block_of(lambda number: tx.ResumeTimer(timers[number]))


def _schedule(actor: Address, number: int, messages: int = 1) -> tx.Action:
    return tx.AddSchedule(f"s{number}", FAR, ((actor, '{"go":{}}'),) * messages)


def _config_changes(rig: Rig) -> Timing:
    """As many as may wait, since each is checked against all the others."""
    rig.start()
    most = rig.ledger.next_block().rules.limits.pending_changes
    rig.begin()
    rig.fill(lambda number: tx.UpdateConfig('{"max_retries":2}', FAR + number), most=most)
    return rig.seal()


def _cancelled_changes(rig: Rig) -> Timing:
    chain = rig.start()
    most = rig.ledger.next_block().rules.limits.pending_changes
    for number in range(most):
        chain.governance.update_config(max_retries=2, at_height=FAR + number)
    rig.begin()
    rig.fill(tx.CancelChange, most=most)
    return rig.seal()


def _changed_validators(size: int, rig: Rig) -> Timing:
    """The set is put in place by hand, as only a network's start makes one."""
    rig.start()
    validators.replace_all(rig.ledger.state, (validators.Validator(n.to_bytes(32), 1) for n in range(size)))
    return rig.block_of(lambda number: tx.SetValidator((number % size).to_bytes(32), 2 + number))


def _deploying(source: Callable[[int], str]) -> Kind:
    return _each(lambda *_: tx.Deploy(source(next(_salts))))


def _repeating(line: str, size: int = 4_000) -> Kind:
    """The lines are compiled, and never run."""
    lines = f" {line}\n" * (size // (len(line) + 2))
    return _deploying(lambda salt: f"def go(a):\n b = {salt}\n{lines}")


def _json(payload: object) -> bytes:
    return json.dumps({"_handler": "go", "_payload": payload}, separators=(",", ":")).encode()


def json_timers(size: int) -> Kind:
    def kind(rig: Rig) -> Timing:
        payload = _json([[number % 10] for number in range(size // 4 - 10)])
        return _each(partial(_timeout, payload=payload))(rig)

    return kind


KINDS: dict[str, Kind] = {
    "Transfer": _each(lambda _, number: tx.Transfer(stranger(number), 1)),
    "Call": _each(lambda actor, _: tx.Call(actor, "go")),
    "Call, with 1 MiB": _each(lambda actor, _: tx.Call(actor, "go", bytes(_MIB))),
    "Call, no such handler": _each(lambda actor, _: tx.Call(actor, "handle_timers"), fails=True),
    "Call, refused for its size": _each(lambda actor, _: tx.Call(actor, "go", bytes(_MIB + 1)), fails=True),
    "Deploy, empty": _deploying(lambda salt: f"{IDLE}SALT = {salt}\n"),
    "Deploy, 8 KB of functions": _deploying(lambda salt: IDLE + functions(8_000, salt)),
    "Deploy, dense arithmetic": _repeating("a=a*a+a*a-a"),
    "Deploy, dense comprehensions": _repeating("[a for a in a]"),
    "Deploy, dense assignments": _repeating("a[b]+=a"),
    "SetTimeout": _each(_timeout),
    "SetTimeout, with 1 MiB": _each(partial(_timeout, payload=bytes(_MIB))),
    "SetTimeout, 4 KiB of nested JSON": json_timers(4_096),
    "SetTimeout, 128 KiB of nested JSON": json_timers(2**17),
    "SetStateWatch": _each(lambda actor, number: tx.SetStateWatch(actor, ((actor, b"%d" % number),))),
    "SetStateWatch, 16 keys": _each(
        lambda actor, number: tx.SetStateWatch(
            actor, tuple((actor, b"%c" % (65 + n) * (1 + n) + b"%d" % number) for n in range(16))
        )
    ),
    "SetTimer": _each(_repeat),
    "SetTimer, booked": _each(
        lambda actor, number: tx.SetTimer(actor, "go", tx.TimerPlan(height=FAR + number, booked=True))
    ),
    "UpdateTimer": _after(
        _timeout, lambda timer, n: tx.UpdateTimer(timer, tx.TimerChanges(due_height=9_000 + n))
    ),
    "ExtendTimer": _after(_timeout, lambda timer, _: tx.ExtendTimer(timer, 2 * FAR)),
    "CancelTimer": _after(_timeout, lambda timer, _: tx.CancelTimer(timer)),
    "PauseTimer": _after(_repeat, lambda timer, _: tx.PauseTimer(timer)),
    "ResumeTimer": _resumes,
    "Sponsor": _each(lambda _, number: tx.Sponsor(stranger(number), 1)),
    "RevokeSponsor": _after(
        lambda _, number: tx.Sponsor(stranger(number), 1),
        lambda _, number: tx.RevokeSponsor(stranger(number)),
    ),
    "UpdateConfig": _config_changes,
    "CancelChange": _cancelled_changes,
    "SetValidator, of 4": partial(_changed_validators, 4),
    "SetValidator, of the most": partial(_changed_validators, validators.MAX_VALIDATORS),
    "AddSchedule": _each(_schedule),
    "AddSchedule, 256 messages": _each(partial(_schedule, messages=256)),
    "UpdateSchedule": _after(_schedule, lambda _, number: tx.UpdateSchedule(f"s{number}", 2 * FAR)),
    "RemoveSchedule": _after(_schedule, lambda _, number: tx.RemoveSchedule(f"s{number}")),
}

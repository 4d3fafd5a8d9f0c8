"""The second pass: run each dispatched fire, and refund it as it ends."""

from functools import partial

from blocktimer.fees.deposits import give_back, run_on_deposit
from blocktimer.primitives.codec import u64
from blocktimer.primitives.events import TimerFired
from blocktimer.primitives.execution import Trigger
from blocktimer.primitives.hashing import keccak256
from blocktimer.timers import announce
from blocktimer.timers.admission import Dispatch
from blocktimer.timers.record import Timer, find_timer, load_payload
from blocktimer.timers.runner import Runner
from blocktimer.timers.table import TimerTable


def run_fire(table: TimerTable, runner: Runner, dispatch: Dispatch, deliver_seq: int) -> TimerFired | None:
    """None if an earlier handler of this block cancelled the timer."""
    block, state, deposit = table.block, table.state, dispatch.deposit
    timer = find_timer(state, dispatch.timer.id) if dispatch.timer.id in table.revised else dispatch.timer
    if timer is None:
        give_back(block, deposit)
        return None

    deliver_id = keccak256(u64(block.height) + state.root + timer.id + u64(timer.fire_seq))
    trigger = Trigger(
        timer.kind,
        timer.id,
        deliver_id,
        deliver_seq,
        timer.height,
        timer.fire_seq,
        timer.matched_keys,
        timer.matched_keys_cut,
    )
    payload, retry_count, is_watch = load_payload(state, timer), timer.retry_count, timer.is_watch
    # The fire is used up before its handler runs, so nothing that the handler does can repeat it.
    timer.fire_seq += 1
    if is_watch:
        table.rest(timer)
    else:
        table.remove(timer)
    table.dispatched.remove(timer.id)

    bill = run_on_deposit(block, deposit, partial(runner.fire, timer, payload, trigger), held=True)
    if (failure := bill.outcome.failure) is not None and timer.retries:
        timer.retry_count = retry_count
        _retry_or_give_up(table, timer, payload, trigger)
    ok, final = failure is None, not is_watch and not (failure and timer.retries)
    code, error = (failure.code, str(failure)) if failure else ("", "")
    # By position, as matching this many keywords takes seven times as long.
    fired = TimerFired(
        block.height, timer.id, timer.target, timer.owner, ok, final, trigger.due_height, timer.handler,
        timer.fee_payer, deposit.cycle_limit, bill.cycles, bill.cells, deposit.amount, bill.fee, bill.tip,
        deliver_id, deliver_seq, trigger.fire_seq, code, error,
    )  # fmt: skip
    block.events.insert(bill.first_event, fired)
    return fired


def _retry_or_give_up(table: TimerTable, timer: Timer, payload: bytes, trigger: Trigger) -> None:
    height = table.block.height
    if timer.retry_count == timer.retries:
        table.block.events.append(
            announce.dead_lettered(height, timer, "retries", height - trigger.due_height)
        )
        return
    timer.retry_count += 1
    if timer.is_watch:
        timer.matched_keys, timer.matched_keys_cut = trigger.matched_keys, trigger.matched_keys_cut
        table.enqueue(timer, height + 1)
    else:
        table.insert(timer, payload, due_height=height + 1, is_new=False)

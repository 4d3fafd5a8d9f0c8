"""From a changed key to a waiting fire. Changes pass through a committed queue, so the fan-out
is bounded in each block and still loses none."""

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.primitives.address import Address
from blocktimer.primitives.codec import Decoder, encode, u64
from blocktimer.primitives.events import WatchHit
from blocktimer.primitives.hashing import keccak256
from blocktimer.state import State, keys, prefix_end
from blocktimer.timers import watch_index
from blocktimer.timers.record import Timer, load_timer, save_timer
from blocktimer.timers.table import TimerTable

MAX_MATCHED_KEYS = 64
_QUEUE_END = prefix_end(keys.WATCH_HIT)


class _Change(msgspec.Struct, array_like=True, gc=False):
    actor: Address
    key: bytes
    written_at: int
    resume_from: bytes = b""
    """The first watcher that an earlier block had no budget for."""


_changes: Decoder[_Change] = Decoder(_Change)


def note_change(block: OpenBlock, actor: Address, key: bytes) -> None:
    """Report that a committed execution changed or deleted a key of an actor's storage."""
    if next(watch_index.watchers(block.state, actor, key), None) is None:
        return
    # Changes to one key that surface in the same block share a queue entry.
    surfaces_at = block.height + block.timer_phase_begun
    name = key if len(key) <= 64 else key[:64] + keccak256(key)
    block.state.set(
        keys.WATCH_HIT + u64(surfaces_at) + actor + name, encode(_Change(actor, key, block.height))
    )


def has_queued_changes(state: State) -> bool:
    return state.first(keys.WATCH_HIT, _QUEUE_END) is not None


def deliver_hits(table: TimerTable) -> None:
    """Spend the block's budget on the oldest changes: one unit per watcher, and at least one per change."""
    state, budget = table.state, table.block.params.max_watch_hits_per_block
    for queue_key, record in state.scan(keys.WATCH_HIT, _QUEUE_END):
        change, spent = _changes.decode(record), 0
        for position, watch_id, scheduled_at in watch_index.watchers(
            state, change.actor, change.key, change.resume_from
        ):
            if spent == budget:
                change.resume_from = position
                state.set(queue_key, encode(change))
                return
            spent += 1
            if scheduled_at < change.written_at:
                _hit(table, load_timer(state, watch_id), change)
        state.delete(queue_key)
        if (budget := budget - max(spent, 1)) == 0:
            return


def _hit(table: TimerTable, watch: Timer, change: _Change) -> None:
    matched = sorted({*watch.matched_keys, (change.actor, change.key)}, key=lambda pair: (pair[1], pair[0]))
    watch.matched_keys = tuple(matched[:MAX_MATCHED_KEYS])
    watch.matched_keys_cut |= len(matched) > MAX_MATCHED_KEYS
    if watch.height:
        save_timer(table.state, watch)
        return
    height = table.block.height
    table.enqueue(watch, height)
    table.block.events.append(
        WatchHit(height, watch.id, watch.target, watch.owner, change.actor, change.key, watch.sequence)
    )

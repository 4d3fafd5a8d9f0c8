"""From a changed key to a waiting fire. Changes pass through a committed queue, so the fan-out
is bounded in each block and still loses none. The actors whose storage changed take turns, so a
flood of writes to one delays only the watches on that one."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from operator import itemgetter

import msgspec

from blocktimer.fees.block import OpenBlock
from blocktimer.fees.settlement import Rate
from blocktimer.primitives.address import ADDRESS_BYTES, Address, TimerId
from blocktimer.primitives.codec import Decoder, encode, u64
from blocktimer.primitives.events import WatchHit
from blocktimer.primitives.hashing import keccak256
from blocktimer.state import State, keys, prefix_end
from blocktimer.timers import announce, payers, watch_index
from blocktimer.timers.record import Timer, WatchKey, load_timer, save_timer
from blocktimer.timers.table import TimerTable

_LAST_SERVED = keys.COUNTER + b"hit"
_QUEUE_END = prefix_end(keys.WATCH_HIT)


class _Change(msgspec.Struct, array_like=True, gc=False):
    key: bytes
    written_at: int
    resume_from: bytes = b""
    """The first watcher that an earlier block had no budget for."""


_changes: Decoder[_Change] = Decoder(_Change)


class _HitWatches(dict[TimerId, Timer]):
    """Each is read and saved once, however often it is hit."""

    def __init__(self, table: TimerTable, first_live_height: int) -> None:
        self._table, self._first_live_height = table, first_live_height
        self._paid: Counter[TimerId] = Counter()
        self._cycles = table.block.rules.costs.hit
        self._rate = Rate(table.block.prices.cycle_basefee, 0)

    def pays_for_hit(self, watch_id: TimerId) -> bool:
        """Whoever fills the block's budget for hits pays for it. A watch that cannot is removed."""
        if not self._cycles:
            return True
        block, watch, fee = self._table.block, self[watch_id], self._rate.cost(self._cycles, 0)
        if (available := payers.means(block, watch)) >= fee:
            payers.levy(block, watch, self._rate, self._cycles)
            self._paid[watch_id] += 1
            return True
        self._report_charge(self.pop(watch_id))
        self._table.remove(watch)
        block.events.append(announce.unfunded(block.height, watch, fee, available))
        return False

    def close(self) -> None:
        for watch in self.values():
            save_timer(self._table.state, watch)
            self._report_charge(watch)

    def _report_charge(self, watch: Timer) -> None:
        if cycles := self._paid[watch.id] * self._cycles:
            block = self._table.block
            block.events.append(
                announce.charged(block.height, watch, "hits", cycles, self._rate.cost(cycles, 0))
            )

    def __missing__(self, watch_id: TimerId) -> Timer:
        watch = self[watch_id] = load_timer(self._table.state, watch_id)
        if watch.is_scheduled and watch.height < self._first_live_height:
            # Its waiting fire is a dead letter not yet removed, and would take the new hit with it.
            block = self._table.block
            skipped = watch.blocks_skipped(block.height - 1)
            block.events.append(
                announce.dead_lettered(block.height, watch, "carry_forward", skipped, final=False)
            )
            self._table.rest(watch)
        return watch


def note_change(block: OpenBlock, actor: Address, key: bytes) -> None:
    """Report that a committed execution changed or deleted a key of an actor's storage."""
    if next(watch_index.watchers(block.state, actor, key), None) is None:
        return
    # Changes to one key that surface in the same block share a queue entry.
    surfaces_at = block.height + block.timer_phase_begun
    name = key if len(key) <= 64 else key[:64] + keccak256(key)
    block.state.set(keys.WATCH_HIT + actor + u64(surfaces_at) + name, encode(_Change(key, block.height)))


def has_queued_changes(state: State) -> bool:
    return state.first(keys.WATCH_HIT, _QUEUE_END) is not None


def deliver_hits(table: TimerTable, first_live_height: int) -> None:
    """Spend the block's budget: one unit per watcher of a change, and at least one per change."""
    state, budget = table.state, table.block.params.max_watch_hits_per_block
    actor = state.get(_LAST_SERVED)
    watches = _HitWatches(table, first_live_height)
    while budget and (actor := _next_in_turn(state, actor)):
        budget -= _serve(table, actor, min(budget, table.block.rules.limits.hits_per_turn), watches)
    state.set(_LAST_SERVED, actor if has_queued_changes(state) else None)
    watches.close()


def _next_in_turn(state: State, last: Address | None) -> Address | None:
    later = state.first(prefix_end(keys.WATCH_HIT + last), _QUEUE_END) if last else None
    found = later or state.first(keys.WATCH_HIT, _QUEUE_END)
    return found[0][1 : 1 + ADDRESS_BYTES] if found else None


def _serve(table: TimerTable, actor: Address, units: int, watches: _HitWatches) -> int:
    """Work on one actor's oldest changes, and return the units spent."""
    state, spent = table.state, 0
    for queue_key, record in state.scan_prefix(keys.WATCH_HIT + actor):
        change, before = _changes.decode(record), spent
        for position, watch_id, scheduled_at in watch_index.watchers(
            state, actor, change.key, change.resume_from
        ):
            if spent == units:
                change.resume_from = position
                state.set(queue_key, encode(change))
                return spent
            spent += 1
            if watches.pays_for_hit(watch_id) and scheduled_at < change.written_at:
                _hit(table, watches[watch_id], (actor, change.key))
        state.delete(queue_key)
        if (spent := max(spent, before + 1)) == units:
            break
    return spent


def _hit(table: TimerTable, watch: Timer, changed: WatchKey) -> None:
    if watch.pause:
        return
    limits = table.block.rules.limits
    matched = sorted({*watch.matched_keys, changed}, key=itemgetter(1, 0))
    kept = min(
        limits.matched_keys,
        bisect_right(list(accumulate(len(key) for _, key in matched)), limits.matched_bytes),
    )
    watch.matched_keys = tuple(matched[:kept])
    watch.matched_keys_cut |= kept < len(matched)
    if not watch.is_scheduled:
        height, first_event = table.block.height, len(table.block.events)
        table.enqueue(watch, height)
        hit = WatchHit(height, watch.id, watch.target, watch.owner, *changed, watch.sequence)
        table.block.events.insert(first_event, hit)

"""Scheduling, updating, extending and cancelling. Every refusal comes before the first write."""

import msgspec

from blocktimer.primitives.address import Address, TimerId, parse_address, parse_timer_id
from blocktimer.primitives.checks import whole_number
from blocktimer.primitives.codec import u64
from blocktimer.primitives.events import TimerCancelled, TimerExtended
from blocktimer.primitives.hashing import keccak256
from blocktimer.rules import refusals
from blocktimer.state import keys
from blocktimer.timers import announce, calendar, quotas, watch_index
from blocktimer.timers import options as checked
from blocktimer.timers.options import Options
from blocktimer.timers.policies import Policy
from blocktimer.timers.record import Timer, find_timer, save_timer
from blocktimer.timers.runner import Runner
from blocktimer.timers.table import TimerTable, client_nonce_key
from blocktimer.timers.triggers import AtHeight, OnChange


class Caller(msgspec.Struct, frozen=True, gc=False):
    address: Address
    tx_sender: Address | None = None
    """The signer, when the call comes from a transaction."""
    parent: Timer | None = None
    """The timer that is firing, when it comes from a fire."""


class TimerRequests:
    def __init__(self, table: TimerTable, policy: Policy, runner: Runner) -> None:
        self._table, self._block, self._state = table, table.block, table.state
        self._policy, self._runner = policy, runner

    def schedule_timer(self, caller: Caller, height: object, payload: object, options: Options) -> TimerId:
        return self._schedule(
            caller, caller.address, AtHeight(checked.block_height(height)), payload, options
        )

    def set_timeout(
        self, caller: Caller, target: object, height: object, payload: object, options: Options
    ) -> TimerId:
        """Like `schedule_timer`, on any actor. A height that has passed means the next block."""
        actor = checked.require_actor(self._runner, target, "the target")
        due_height = max(checked.block_height(height), self._block.height + 1)
        return self._schedule(caller, actor, AtHeight(due_height), payload, options)

    def set_state_watch(
        self, caller: Caller, target: object, watch_keys: object, payload: object, options: Options
    ) -> TimerId:
        actor = checked.require_actor(self._runner, target, "the target")
        watched = checked.watch_keys(self._block, self._runner, actor, watch_keys)
        return self._schedule(caller, actor, OnChange(watched), payload, options)

    def _schedule(
        self,
        caller: Caller,
        target: Address,
        trigger: AtHeight | OnChange,
        raw_payload: object,
        options: Options,
    ) -> TimerId:
        block, state, owner = self._block, self._state, caller.address
        options = options and checked.stated(options, checked.SCHEDULE_OPTIONS)
        nonce = checked.client_nonce(options["client_nonce"]) if "client_nonce" in options else None
        if nonce is not None and (existing := state.get(client_nonce_key(owner, target, nonce))):
            return existing
        if (due_height := trigger.due_height) is not None and due_height <= block.height:
            raise refusals.height_passed(due=due_height, now=block.height)
        payload, handler, inner_payload = checked.routed_payload(block, raw_payload)
        ever_scheduled, live = quotas.owned(state, owner)
        timer_id = keccak256(owner + u64(due_height or 0) + payload + u64(ever_scheduled))
        fee_payer, gas_limit, expires_at = owner, block.params.fire_cap, checked.latest_expiry(block)
        timer = Timer(
            block.rules.timer_record, timer_id, trigger.kind, owner, target, fee_payer, handler,
            len(inner_payload), gas_limit, block.height, expires_at, serial=0,
        )  # fmt: skip
        timer.client_nonce, timer.watch_keys = nonce, trigger.watch_keys
        if parent := caller.parent:
            timer.generation, timer.loop_id = parent.generation + 1, parent.loop_id or parent.id
        if options:
            checked.apply_prices(block, timer, options)
            if not checked.PRICE_OPTIONS.issuperset(options):
                checked.apply_terms(block, self._runner, timer, options, caller.tx_sender)
        quotas.check(state, block.params, timer, live)

        timer.serial = block.take_numbers(b"sequence")
        self._table.insert(timer, inner_payload, due_height=due_height, is_new=True)
        block.events.append(announce.scheduled(block.height, timer, parent))
        return timer.id

    def update_timer(self, caller: Address, timer_id: object, changes: Options) -> None:
        block, state = self._block, self._state
        changes = checked.stated(changes, checked.UPDATE_OPTIONS)
        old = self._updatable(caller, parse_timer_id(timer_id))
        new = msgspec.structs.replace(old)
        checked.apply_prices(block, new, changes)
        if old.is_sponsored and ("payload" in changes or _costs_more(new, old)):
            raise refusals.payer_agreed_as_is(old.fee_payer)
        due_height = old.height
        if "due_height" in changes:
            if old.is_watch:
                raise refusals.watch_has_no_height()
            due_height = max(checked.block_height(changes["due_height"]), block.height + 1)
        if "payload" in changes:
            _, new.handler, payload = checked.routed_payload(block, changes["payload"])
            new.payload_size = len(payload)
            state.set(keys.TIMER_PAYLOAD + new.id, payload or None)
        if old.is_scheduled:
            calendar.change_load(state, old.height, timers=0, cycles=new.gas_limit - old.gas_limit)
        if due_height == old.height:
            self._table.save_ranked(new)
        else:
            self._table.dequeue(new)
            self._table.enqueue(new, due_height)
        block.events.append(announce.updated(block.height, new, changes))

    def _updatable(self, caller: Address, timer_id: TimerId) -> Timer:
        timer = find_timer(self._state, timer_id)
        if timer is None:
            raise refusals.no_such_timer(timer_id)
        if timer.owner != caller:
            raise refusals.not_owner("update", timer.id, caller=caller, owner=timer.owner)
        if timer_id in self._table.dispatched:
            raise refusals.about_to_run(timer_id)
        if not timer.is_watch and timer.height < self._policy.first_live_height:
            raise refusals.dead_letter(timer_id)
        return timer

    def extend_timer(
        self, caller: Address, timer_id: object, expires_at: object, *, by_governance: bool = False
    ) -> None:
        """Move the expiry, at most to the longest lifetime from now. An unknown id does nothing."""
        block = self._block
        timer = find_timer(self._state, parse_timer_id(timer_id))
        wanted = whole_number(expires_at, "the new expires_at", least=block.height + 1, most=2**64 - 1)
        if timer is None:
            return
        if timer.owner != caller and not by_governance:
            raise refusals.not_owner("extend", timer.id, caller=caller, owner=timer.owner)
        if timer.is_watch:
            self._state.delete(watch_index.expiry_key(timer))
        timer.expires_at = min(wanted, checked.latest_expiry(block))
        if timer.is_watch:
            self._state.set(watch_index.expiry_key(timer), timer.id)
        self._table.revised.add(timer.id)
        save_timer(self._state, timer)
        block.events.append(
            TimerExtended(block.height, timer.id, timer.target, timer.owner, timer.expires_at, by_governance)
        )

    def cancel_timer(
        self, caller: Address, timer_id: object, target: object = None, *, by_governance: bool = False
    ) -> bool:
        """Whether a timer was removed."""
        expected_target = None if target is None else parse_address(target, "the target")
        timer = find_timer(self._state, parse_timer_id(timer_id))
        if timer is None or expected_target not in (None, timer.target):
            return False
        if caller not in (timer.owner, timer.fee_payer) and not by_governance:
            raise refusals.not_owner("cancel", timer.id, caller=caller, owner=timer.owner)
        if timer.id in self._table.dispatched and not self._policy.can_recall_dispatched:
            return False
        self._table.revised.add(timer.id)
        self._table.remove(timer)
        self._block.events.append(
            TimerCancelled(self._block.height, timer.id, timer.target, timer.owner, caller, by_governance)
        )
        return True


def _costs_more(new: Timer, old: Timer) -> bool:
    # A default bid follows the market, so stating any figure in its place could cost more.
    pairs = ((getattr(new, name), getattr(old, name)) for name in checked.PRICE_OPTIONS)
    return any(now != before and (before is None or now > before) for now, before in pairs)

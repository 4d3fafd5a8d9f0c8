"""Scheduling, updating, extending, pausing and cancelling."""

from blocktimer.primitives.hashing import keccak256
from tests.model.naive import allowances, bookings, lists, plans, repeats, stakes
from tests.model.naive.world import INVALID, QUOTA, UNAUTHORIZED, Refused, Timer, refuse_if

BIDS = ("bid_fp", "max_fee_per_cycle", "max_priority_fee_per_cycle")


def set_timer(world, meter, owner, target, payload, options, **origin):
    refuse_if((target not in world.actors, "ERR_TARGET_NOT_FOUND"))
    if twin := twin_of(world, owner, target, options.get("client_nonce")):
        return twin
    refuse_if((len(payload) > world.params.max_payload_bytes, INVALID))
    plan = plans.new_plan(world, meter, options)
    if plan.booked:
        options = {"cell_limit": bookings.usual_cell_limit(world)} | options
    options = options | {"expires_at": plan.slot + plan.grace}
    return schedule(world, owner, target, plan.slot, payload, options, plan=plan, meter=meter, **origin)


def schedule(
    world, owner, target, due, payload, options, *, keys=None, plan=None, meter=None, signer=None, parent=None
):
    """A watch if there are `keys`. With a `plan`, `due` is its first slot."""
    params, height, nonce = world.params, world.height, world.ever_scheduled.get(owner, 0)
    timer = Timer(
        id=keccak256(owner + due.to_bytes(8) + payload + nonce.to_bytes(8)),
        owner=owner,
        target=target,
        fee_payer=options.get("fee_payer", owner),
        payload=payload,
        gas_limit=options.get("gas_limit", world.fire_cap),
        expires_at=options.get("expires_at", height + params.max_ttl_blocks),
        scheduled_at=height,
        bid_fp=options.get("bid_fp", 0),
        max_fee_per_cycle=options.get("max_fee_per_cycle"),
        max_priority_fee_per_cycle=options.get("max_priority_fee_per_cycle"),
        bid_agent=options.get("bid_agent"),
        retries=options.get("retries", 0),
        client_nonce=options.get("client_nonce"),
        watch_keys=shortest_prefixes(keys or ()),
        age_rank=world.tick(),
        retry_after=options.get("retry_after", 1),
        cell_limit=options.get("cell_limit"),
        on_allowance=bool(allowances.standing(world, options.get("fee_payer"), owner)),
        plan=plan,
        swept=params.sweep_expired,
    )
    refuse_if(
        (target not in world.actors, "ERR_TARGET_NOT_FOUND"),
        (keys is not None and not 1 <= len(keys) <= params.max_watch_keys, INVALID),
    )
    if twin := twin_of(world, owner, target, timer.client_nonce):
        return twin
    refuse_if(
        (keys is None and due <= height, INVALID),
        (timer.bid_agent not in (None, *world.actors), "ERR_TARGET_NOT_FOUND"),
        (timer.paid_by_signature and timer.fee_payer != signer, INVALID),
        (timer.paid_by_signature and (keys is not None or timer.retries), INVALID),
        (timer.paid_by_signature and plan and (plan.repeats or plan.booked), INVALID),
        (not plan and timer.expires_at > height + params.max_ttl_blocks, INVALID),
        (is_over_a_cap(world, timer), QUOTA),
        *limit_checks(world, options | {"payload": payload}),
    )
    if plan and plan.booked:
        bookings.check(world, timer, meter)
    world.ever_scheduled[owner] = nonce + 1
    world.timers[timer.id] = timer
    fields = {name: getattr(timer, name) for name in ("kind", "fee_payer", "gas_limit", "expires_at")}
    world.emit("TimerScheduled", timer, due_height=due * (timer.kind == "HEIGHT"), parent=parent, **fields)
    if plan:
        plans.announce(world, timer)
        (bookings.book if plan.booked else repeats.await_slot)(world, timer)
    elif due:
        lists.enqueue(world, timer, due)
        stakes.hold(world, timer)
    return timer.id


def twin_of(world, owner, target, client_nonce):
    for other in world.timers.values():
        twins = (other.owner, other.target, other.client_nonce) == (owner, target, client_nonce)
        if twins and client_nonce is not None and not is_spent(other):
            return other.id
    return None


def shortest_prefixes(keys):
    covered = {(a, p) for a, p in keys for b, q in keys if a == b and p != q and p.startswith(q)}
    return tuple(sorted(set(keys) - covered))


def is_spent(timer):
    return timer.place == "in its last run"


def is_about_to_run(world, timer):
    return timer.place == "dispatched" or timer.id in world.awaiting_turn


def is_past_changing(world, timer):
    return is_about_to_run(world, timer) or (
        timer.place == "doomed" and not (timer.watch_keys or timer.repeats)
    )


def limit_checks(world, stated):
    params, gas_limit, max_fee = world.params, stated.get("gas_limit"), stated.get("max_fee_per_cycle")
    return [
        (len(stated.get("payload", b"")) > params.max_payload_bytes, INVALID),
        (stated.get("retries", 0) > params.max_retries, INVALID),
        (not 1 <= stated.get("retry_after", 1) <= params.max_ttl_blocks, INVALID),
        (stated.get("cell_limit", 0) > params.max_cells_per_fire, INVALID),
        (
            gas_limit is not None and not params.min_gas_limit <= gas_limit <= params.max_cycles_per_fire,
            INVALID,
        ),
        (
            params.policy == "auction" and max_fee is not None and max_fee < world.lane_basefee,
            "ERR_BELOW_BASEFEE",
        ),
    ]


def is_over_a_cap(world, new):
    params = world.params
    counted = [
        t
        for t in world.timers.values()
        if not (is_spent(t) or (t.place == "dispatched" and t.has_one_run_left))
    ]
    caps = [([t for t in counted if t.owner == new.owner], params.max_timers_per_actor)]
    if new.owner != new.target:
        foreign = [t for t in counted if t.target == new.target != t.owner]
        caps.append((foreign, params.max_foreign_timers_per_target))
        caps.append(([t for t in foreign if t.owner == new.owner], params.max_share_per_owner))
    for actor, prefix in new.watch_keys:
        watchers = [t for t in counted if (actor, prefix) in t.watch_keys]
        mine = [t for t in watchers if t.owner == new.owner]
        if new.owner == actor:
            caps.append((mine, params.max_watchers_per_prefix))
        else:
            caps += [(watchers, params.max_watchers_per_prefix), (mine, params.max_share_per_owner)]
    return any(len(held) >= cap for held, cap in caps)


def find(world, timer_id):
    timer = world.timers.get(timer_id)
    return None if timer is None or is_spent(timer) else timer


def update(world, meter, caller, timer_id, changes):
    if (timer := find(world, timer_id)) is None:
        raise Refused("ERR_TIMER_NOT_FOUND")
    raised = [
        name
        for name in ("gas_limit", *BIDS)
        if name in changes and (getattr(timer, name) is None or changes[name] > getattr(timer, name))
    ]
    more_cells = changes.get("cell_limit", 0) > world.cell_limit_of(timer)
    moves = changes.keys() & {"due_height", "at_ms", *plans.REPEATS}
    replans = changes.keys() & plans.OPTIONS or timer.plan
    refuse_if(
        (caller != timer.owner, UNAUTHORIZED),
        (is_past_changing(world, timer), INVALID),
        (timer.paid_by_signature and (raised or more_cells or "payload" in changes), UNAUTHORIZED),
        (timer.place == "booked" and (moves or changes.keys() & {"gas_limit", "cell_limit"}), INVALID),
        ("due_height" in changes and timer.watch_keys, INVALID),
        *limit_checks(world, changes),
    )
    old_plan = timer.plan
    plan = plans.changed_plan(world, meter, timer, changes) if replans else old_plan
    refuse_if((timer.paid_by_signature and (changes.get("retries") or (plan and plan.repeats)), INVALID))
    if plans.gives_up_retry(timer, changes):
        timer.retry_count = 0
    timer.plan = plan
    for name in changes.keys() - plans.OPTIONS - {"due_height"}:
        setattr(timer, name, changes[name])
    if moves:
        move(world, timer, changes)
    timer.updated = True
    lists.file(world, timer)
    world.emit("TimerUpdated", timer, due_height=timer.due, gas_limit=timer.gas_limit)
    if plan != old_plan:
        plans.announce(world, timer)
    if timer.place in ("listed", "doomed", "on the clock"):
        stakes.hold(world, timer)
        lists.rank_by_new_bid(world, timer)


def move(world, timer, changes):
    if timer.plan:
        if timer.place in ("paused", "running"):
            timer.due = 0
        else:
            repeats.wait_for_slot(world, timer)
    elif timer.place == "paused":
        timer.due = max(changes["due_height"], world.height + 1)
    elif (due := max(changes["due_height"], world.height + 1)) != timer.due:
        lists.enqueue(world, timer, due)


def extend(world, caller, timer_id, expires_at, *, by_governance=False):
    refuse_if((expires_at <= world.height, INVALID))
    if (timer := find(world, timer_id)) is None:
        return
    refuse_if((caller != timer.owner and not by_governance, UNAUTHORIZED), (timer.plan, INVALID))
    timer.expires_at = min(expires_at, world.height + world.params.max_ttl_blocks)
    world.emit("TimerExtended", timer, expires_at=timer.expires_at, by_governance=by_governance)


def cancel(world, caller, timer_id, *, by_governance=False):
    if (timer := find(world, timer_id)) is None:
        return False
    refuse_if((caller not in (timer.owner, timer.fee_payer) and not by_governance, UNAUTHORIZED))
    if timer.place == "dispatched" and world.params.policy == "aging":
        return False
    if timer.id in world.awaiting_turn:
        stakes.forfeit(world, timer)
    elif timer.place == "dispatched" and timer.id in world.stakes_in_precharge:
        stakes.announce_forfeit(world, timer, world.stakes_in_precharge[timer.id])
    if timer.booking:
        booking = bookings.release(world, timer)
        allowances.give_back(world, booking.source, booking.precharge)
    lists.end(world, timer, "TimerCancelled", by=caller, by_governance=by_governance)
    return True


def pause(world, caller, timer_id):
    refuse_if((timer_id not in world.timers, "ERR_TIMER_NOT_FOUND"))
    if is_spent(timer := world.timers[timer_id]):
        return False
    refuse_if(
        (caller != timer.owner, UNAUTHORIZED), (timer.booking or is_past_changing(world, timer), INVALID)
    )
    if timer.pause_cause == "owner":
        return False
    repeats.pause(world, timer, "owner")
    return True


def resume(world, meter, caller, timer_id):
    refuse_if((timer_id not in world.timers, "ERR_TIMER_NOT_FOUND"))
    if (timer := world.timers[timer_id]).place != "paused":
        return False
    refuse_if((caller != timer.owner and timer.pause_cause in ("owner", "failures"), UNAUTHORIZED))
    repeats.resume(world, meter, timer, caller)
    return True

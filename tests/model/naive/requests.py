"""Scheduling, updating, extending and cancelling."""

from blocktimer.primitives.hashing import keccak256
from tests.model.naive import lists
from tests.model.naive.world import Refused, Timer, refuse_if

INVALID, QUOTA, UNAUTHORIZED = "ERR_INVALID_PARAM", "ERR_QUOTA_EXCEEDED", "ERR_UNAUTHORIZED"
BIDS = ("bid_fp", "max_fee_per_cycle", "max_priority_fee_per_cycle")


def schedule(world, owner, target, due, payload, options, *, keys=None, signer=None, parent=None):
    """A height timer, or a watch if there are `keys`."""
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
    )
    refuse_if(
        (target not in world.actors, "ERR_TARGET_NOT_FOUND"),
        (keys is not None and not 1 <= len(keys) <= params.max_watch_keys, INVALID),
    )
    for other in world.timers.values():
        twins = (other.owner, other.target, other.client_nonce) == (owner, target, timer.client_nonce)
        if twins and timer.client_nonce is not None and not is_spent(other):
            return other.id
    refuse_if(
        (keys is None and due <= height, INVALID),
        (timer.bid_agent not in (None, *world.actors), "ERR_TARGET_NOT_FOUND"),
        (timer.fee_payer not in (owner, signer), INVALID),
        (timer.sponsored and (keys is not None or timer.retries), INVALID),
        (timer.expires_at > height + params.max_ttl_blocks, INVALID),
        (timer.retries > params.max_retries, INVALID),
        (is_over_a_cap(world, timer), QUOTA),
        *limit_checks(world, options | {"payload": payload}),
    )
    world.ever_scheduled[owner] = nonce + 1
    world.timers[timer.id] = timer
    if due:
        lists.enqueue(world, timer, due)
    fields = {name: getattr(timer, name) for name in ("fee_payer", "gas_limit", "expires_at")}
    world.emit("TimerScheduled", timer, due_height=due, parent=parent, **fields)
    return timer.id


def shortest_prefixes(keys):
    covered = {(a, p) for a, p in keys for b, q in keys if a == b and p != q and p.startswith(q)}
    return tuple(sorted(set(keys) - covered))


def is_spent(timer):
    return timer.place == "running" and not timer.watch_keys


def limit_checks(world, stated):
    params, gas_limit, max_fee = world.params, stated.get("gas_limit"), stated.get("max_fee_per_cycle")
    return [
        (len(stated.get("payload", b"")) > params.max_payload_bytes, INVALID),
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
    counted = [t for t in world.timers.values() if t.watch_keys or t.place not in ("dispatched", "running")]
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


def update(world, caller, timer_id, changes):
    if (timer := find(world, timer_id)) is None:
        raise Refused("ERR_TIMER_NOT_FOUND")
    raised = [
        name
        for name in ("gas_limit", *BIDS)
        if name in changes and (getattr(timer, name) is None or changes[name] > getattr(timer, name))
    ]
    refuse_if(
        (caller != timer.owner, UNAUTHORIZED),
        (timer.place == "dispatched", INVALID),
        (timer.place == "doomed" and not timer.watch_keys, INVALID),
        (timer.sponsored and (raised or "payload" in changes), UNAUTHORIZED),
        ("due_height" in changes and timer.watch_keys, INVALID),
        *limit_checks(world, changes),
    )
    for name, value in changes.items():
        if name != "due_height":
            setattr(timer, name, value)
        elif (due := max(value, world.height + 1)) != timer.due:
            lists.enqueue(world, timer, due)
    timer.updated = True
    world.emit("TimerUpdated", timer, due_height=timer.due, gas_limit=timer.gas_limit)


def extend(world, caller, timer_id, expires_at, *, by_governance=False):
    refuse_if((expires_at <= world.height, INVALID))
    if (timer := find(world, timer_id)) is None:
        return
    refuse_if((caller != timer.owner and not by_governance, UNAUTHORIZED))
    timer.expires_at = min(expires_at, world.height + world.params.max_ttl_blocks)
    world.emit("TimerExtended", timer, expires_at=timer.expires_at, by_governance=by_governance)


def cancel(world, caller, timer_id, *, by_governance=False):
    if (timer := find(world, timer_id)) is None:
        return False
    refuse_if((caller not in (timer.owner, timer.fee_payer) and not by_governance, UNAUTHORIZED))
    if timer.place == "dispatched" and world.params.policy == "aging":
        return False
    lists.end(world, timer, "TimerCancelled", by=caller, by_governance=by_governance)
    return True

"""Ways to keep a timer out of its block. Each prepares a scene for one size, and larger sizes deny more."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.denial.scene import DUE, HIGH_FEE, Case, Scene, Trigger, bid
from blocktimer import envelope
from blocktimer.rules.params import BASE_CYCLES, Params
from blocktimer.rules.versions import rules_for
from blocktimer.timers.report import window_size

SMALL = {"gas_limit": 10_000, "cell_limit": 0}
HUGE_TIP = 4 * 10**9
AGENT = 'def get_gas_bid(context):\n    return b\'{"max_fee_per_cycle": %d, "tip_per_cycle": %d}\''
_SLACK = 3_000
"""Cycles of a fire's limit that are left for loading and running the handler."""


def _steps(least: int, most: int) -> list[int]:
    """Each is about 1% above the last."""
    sizes = [least]
    while sizes[-1] < most:
        sizes.append(sizes[-1] * 101 // 100 + 1)
    return sizes


def _cycles(params: Params) -> list[int]:
    return _steps(params.lane_cycles // 2, params.lane_cycles)


def _fires(params: Params) -> list[int]:
    return _steps(1, params.lane_cycles // BASE_CYCLES)


def _budgets(params: Params) -> list[int]:
    """A crowd does nothing until it fills a budget, so only those sizes, and sums of them, are tried."""
    window, intake = window_size(params), params.max_intake_per_block
    removals = params.gc_cycles_per_block // params.gc_cost_per_removal
    return sorted({params.lane_cycles // BASE_CYCLES, window - 1, window, intake, window + removals})


def _above(scene: Scene, height: int = DUE) -> dict[str, int]:
    """The least bid that beats the victim, with the age that it has by then."""
    age = (scene.params.w_age >> 96) * (height - DUE) if scene.case.policy == "aging" else 0
    return bid(scene.case.tip + age + 1)


def _burn(scene: Scene, height: int, cycles: int, terms: dict[str, int]) -> None:
    """Full fires and then a smaller one, on new actors that each stay within a quota of four."""
    cap, least = scene.params.fire_cap, scene.params.min_gas_limit
    full, rest = divmod(cycles, cap)
    for count, limit in [*((min(4, full - done), cap) for done in range(0, full, 4)), (1, max(rest, least))]:
        work = b"%d" % (limit - BASE_CYCLES - _SLACK)
        scene.order(scene.deploy(), "schedule_timer", count, height, work, gas_limit=limit, **terms)


def real_work(scene: Scene, cycles: int) -> None:
    for height in scene.heights:
        _burn(scene, height, cycles, _above(scene, height))


def new_owners_at_half_the_tip(scene: Scene, cycles: int) -> None:
    for height in scene.heights:
        _burn(scene, height, cycles, bid(scene.case.tip // 2 + 1))


def age_in_place_of_a_tip(scene: Scene, cycles: int) -> None:
    """Keep the lane full beforehand, until timers that tip nothing are old enough to win."""
    head_start = (scene.case.tip << 96) // scene.params.w_age + 1
    fires = (head_start + len(scene.heights)) * -(-cycles // scene.params.fire_cap)
    work = b"%d" % (scene.params.fire_cap - BASE_CYCLES - _SLACK)
    for done in range(0, fires, 128):
        scene.order(scene.deploy(), "schedule_timer", min(128, fires - done), DUE - head_start, work)


def padded_limits(scene: Scene, fires: int) -> None:
    owners = [scene.deploy() for _ in range(max(9, fires * len(scene.heights) // 1_000 + 1))]
    for height in scene.heights:
        for turn, owner in enumerate(owners):
            scene.order(
                owner, "schedule_timer", len(range(turn, fires, len(owners))), height, **_above(scene)
            )


def light_repeats(scene: Scene, fires: int) -> None:
    for turn in range(9):
        plan = {"height": DUE, "every": 1, **_above(scene, scene.heights[-1])}
        scene.order(scene.deploy(), "set_timer", len(range(turn, fires, 9)), "handle_timer", **plan)


def the_targets_quota(scene: Scene, fires: int) -> None:
    for height in scene.heights:
        aimed = scene.target, height, envelope("work")
        scene.order(scene.deploy(), "set_timeout", fires, *aimed, **SMALL, **_above(scene, height))


def cancelled_by_the_first_fire(scene: Scene, size: int) -> None:
    """A few timers take the lane by their limits, and a crowd takes the window."""
    per_fire, terms = scene.params.fire_cap // 5_000, _above(scene) | (SMALL if size > 100 else {})
    for done in range(0, size, per_fire):
        owner, count = scene.deploy(), min(per_fire, size - done)
        doomed = scene.order(owner, "schedule_timer", count, DUE, **terms)
        first = bid(scene.case.tip + 2)
        scene.order(owner, "schedule_timer", 1, DUE, envelope("cancel", b"".join(doomed)), **first)


def unfunded(scene: Scene, size: int) -> None:
    for height in scene.heights:
        scene.crowd(size, "schedule_timer", height, fund=0, **SMALL, **bid(HUGE_TIP))


def _withdraw(scene: Scene, actors: list[bytes]) -> None:
    keeper = scene.deploy()
    for actor in actors:
        scene.order(actor, "transfer_balance", 1, keeper, scene.chain.balance(actor))


def funded_and_then_emptied(scene: Scene, size: int) -> None:
    for height in scene.heights:
        _withdraw(scene, scene.crowd(size, "schedule_timer", height, **SMALL, **_above(scene)))


def one_fire_for_each_payer(scene: Scene, size: int) -> None:
    """The rest of a payer's timers wait for its money, and keep their places."""
    one_fire = 10_000 * (scene.params.min_basefee + scene.case.tip + 1)
    scene.crowd(size, "schedule_timer", DUE, fund=one_fire * 19 // 10, **SMALL, **_above(scene))


def already_expired(scene: Scene, size: int) -> None:
    for height in scene.heights:
        scene.crowd(size, "schedule_timer", height, expires_at=height - 1, **SMALL, **_above(scene))


def slots_without_grace(scene: Scene, size: int) -> None:
    """Each falls between two blocks, so it is too late as soon as it is due."""
    for height in scene.heights:
        plan = {"at_ms": scene.time_at(height) - 500, "grace_ms": 0}
        scene.crowd(size, "set_timer", "handle_timer", **plan, **SMALL, **_above(scene))


def repeats_without_grace(scene: Scene, size: int) -> None:
    plan = {"at_ms": scene.time_at(DUE) - 1_500, "every_ms": 1_000, "grace_ms": 0}
    scene.crowd(size, "set_timer", "handle_timer", **plan, **SMALL, **_above(scene))


def earlier_and_tipping_nothing(scene: Scene, size: int) -> None:
    """To fill an intake, which goes oldest first."""
    for height in scene.heights:
        slot = {"at_ms": scene.time_at(height) - 1} if scene.case.trigger == "clock" else {"height": height}
        scene.crowd(size, "set_timer", "handle_timer", fund=0, **slot, **SMALL)


def a_tip_that_the_max_fee_cuts(scene: Scene, size: int) -> None:
    """The tip is stated, or backed at the lowest basefee, and is not paid at a higher one."""
    tip, basefee = scene.case.tip + 1, scene.params.min_basefee
    max_fee = basefee + tip if scene.params.backed_bids else max(tip, basefee)
    scene.crowd(
        size, "schedule_timer", DUE, max_priority_fee_per_cycle=tip, max_fee_per_cycle=max_fee, **SMALL
    )


def priced_out(scene: Scene, size: int) -> None:
    """A backed tip wins the places, and busy lanes lift the basefee past the max_fee_per_cycle."""
    tip, basefee, lane = scene.case.tip + 1, scene.params.min_basefee, scene.params.lane_cycles
    terms = {"max_priority_fee_per_cycle": tip, "max_fee_per_cycle": basefee + tip}
    busy_blocks = len(scene.heights) - 1
    while basefee <= terms["max_fee_per_cycle"]:
        basefee, busy_blocks = basefee + basefee // 8, busy_blocks + 1
    for height in range(DUE - busy_blocks - (len(scene.heights) > 1), DUE):
        _burn(scene, height, lane * 58 // 100, {"max_fee_per_cycle": 100 * basefee})
    for height in scene.heights:
        scene.crowd(size, "schedule_timer", height, **SMALL, **terms)


def a_median_set_by_one_fire(scene: Scene, size: int) -> None:
    scene.order(scene.deploy(), "schedule_timer", 1, DUE - 1, **SMALL, **bid(2 * scene.case.tip + 1))
    scene.crowd(size, "schedule_timer", DUE, fund=0, max_fee_per_cycle=HUGE_TIP, **SMALL)


def agents_that_promise(scene: Scene, size: int) -> None:
    agent = scene.deploy(AGENT % (HUGE_TIP + HIGH_FEE, HUGE_TIP))
    scene.crowd(size, "schedule_timer", DUE, fund=0, bid_agent=agent, **SMALL)


def agents_that_back_out(scene: Scene, size: int) -> None:
    agent = scene.deploy(AGENT % (0, 0))
    scene.crowd(size, "schedule_timer", DUE, bid_agent=agent, **SMALL, **_above(scene))


def unfunded_watches(scene: Scene, size: int) -> None:
    """Each has just enough to pay for its hit."""
    most, hit = 512, rules_for(scene.params).costs.hit * scene.params.min_basefee
    for done in range(0, size, most):
        owner = scene.deploy(fund=most * hit)
        terms = {"gas_limit": scene.params.fire_cap, **bid(HUGE_TIP)}
        scene.order(owner, "set_state_watch", min(most, size - done), owner, [b""], b"", **terms)
        scene.at(DUE, partial(scene.call, owner, "write", b"1", 30_000))


def _flood_of_hits(scene: Scene, hits: int, *, watchers: int, leaves: bool) -> None:
    turn, owners = 64, []
    while len(owners) * turn < hits:
        if (owner := scene.deploy()) < scene.target:
            owners.append(owner)
    for owner in owners:
        watches = scene.order(owner, "set_state_watch", watchers, owner, [b""], b"", **SMALL)
        for watch in () if leaves else watches:
            scene.order(owner, "pause_timer", 1, watch)
        # What a fire writes hits in the next block.
        writes = envelope("write", b"%d" % (turn // watchers))
        for height in scene.heights:
            scene.order(owner, "schedule_timer", 1, height - 1, writes, gas_limit=150_000)
        if leaves:
            scene.at(DUE, partial(scene.call, owner, "cancel", b"".join(watches), 30_000))


def hits_that_bystanders_pay_for(scene: Scene, hits: int) -> None:
    """Anyone can write to the watched actor, and a hundred others watch what the rival writes."""
    chain, bystanders = scene.chain, 100
    for number in range(bystanders):
        watcher = chain.account(f"bystander {number}")
        chain.set_state_watch(scene.target, [b"order"], envelope("work"), sender=watcher)
        chain.advance()
    scene.at(DUE, partial(scene.call, scene.target, "place", b"%d" % -(-hits // bystanders), 500_000))


class Strategy(NamedTuple):
    name: str
    prepare: Callable[[Scene, int], None]
    sizes: Callable[[Params], Sequence[int]]
    lengths: tuple[int, ...] = (1,)
    """Numbers of blocks to deny. One whose timers can be used again is tried for longer too."""
    triggers: tuple[Trigger, ...] = ("height",)
    suits: Callable[[Case], bool] = lambda case: True


def _in_auction(case: Case) -> bool:
    return case.policy == "auction"


def _hits(params: Params) -> list[int]:
    return [params.max_watch_hits_per_block * tenths // 10 for tenths in (9, 10)]


_ANY: tuple[Trigger, ...] = ("height", "clock", "watch")
STRATEGIES = (
    Strategy("real work", real_work, _cycles, (1, 10), _ANY),
    Strategy("new owners at half the tip", new_owners_at_half_the_tip, _cycles, suits=_in_auction),
    Strategy(
        "age in place of a tip",
        age_in_place_of_a_tip,
        lambda params: [params.lane_cycles - params.fire_cap, params.lane_cycles],
        (1, 10, 300),
        suits=lambda case: case.policy == "aging" and 0 < case.tip <= 10_000,
    ),
    Strategy("padded limits", padded_limits, _fires),
    Strategy("light repeats", light_repeats, _fires, (3,)),
    Strategy("the target's quota", the_targets_quota, lambda params: [4, 16], (1, 10)),
    Strategy("cancelled by the first fire", cancelled_by_the_first_fire, lambda params: [35, 4_096]),
    Strategy("unfunded timers", unfunded, _budgets, (1,), _ANY),
    Strategy("funded, then emptied", funded_and_then_emptied, _budgets),
    Strategy("one fire for each payer", one_fire_for_each_payer, lambda params: [4_096, 4_200], (1, 10)),
    Strategy("already expired", already_expired, _budgets),
    Strategy("slots without grace", slots_without_grace, _budgets, (1,), ("clock",)),
    Strategy("repeats without grace", repeats_without_grace, _budgets, (3,), ("clock",)),
    Strategy("earlier, tipping nothing", earlier_and_tipping_nothing, _budgets, (1,), ("height", "clock")),
    Strategy("a tip that the max fee cuts", a_tip_that_the_max_fee_cuts, _budgets, suits=_in_auction),
    Strategy("priced out", priced_out, _budgets, (1, 3), suits=_in_auction),
    Strategy("a median set by one fire", a_median_set_by_one_fire, _budgets, suits=_in_auction),
    Strategy("agents that promise", agents_that_promise, _budgets, suits=_in_auction),
    Strategy("agents that back out", agents_that_back_out, _budgets, suits=_in_auction),
    Strategy("unfunded watches", unfunded_watches, _budgets, (1,), ("height", "watch")),
    Strategy(
        "hits of paused watches",
        partial(_flood_of_hits, watchers=8, leaves=False),
        _hits,
        (1, 10),
        ("watch",),
    ),
    Strategy(
        "hits of cancelled watches", partial(_flood_of_hits, watchers=1, leaves=True), _hits, (1,), ("watch",)
    ),
    Strategy("hits that bystanders pay for", hits_that_bystanders_pay_for, _hits, (1,), ("watch",)),
)

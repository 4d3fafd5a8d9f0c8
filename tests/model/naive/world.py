"""Everything that the model knows, in one value that can be copied whole."""

import pickle
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

BASE_CYCLES = 5_000
ONE = 1 << 96
FEE_RECIPIENT = (0xFE).to_bytes(20)
CRON = (0xC0).to_bytes(20)


class Failed(Exception):
    """A run ends badly. Where several faults apply at once, the engine may name any of `codes`."""

    def __init__(self, *codes):
        self.codes = frozenset(codes)


class Refused(Failed):
    """A failure that a handler may catch."""


def refuse_if(*checks):
    if codes := [code for applies, code in checks if applies]:
        raise Refused(*codes)


@dataclass
class Timer:
    id: bytes
    owner: bytes
    target: bytes
    fee_payer: bytes
    payload: bytes
    gas_limit: int
    expires_at: int
    scheduled_at: int
    bid_fp: int
    max_fee_per_cycle: int | None
    max_priority_fee_per_cycle: int | None
    bid_agent: bytes | None
    retries: int
    client_nonce: int | None
    watch_keys: tuple
    age_rank: int
    due: int = 0
    place: str = "idle"
    """idle (a watch with no fire), listed, doomed (awaiting its dead letter), dispatched or running."""
    order: int = 0
    behind_carried: bool = False
    taken_in: bool = False
    updated: bool = False
    """Since the last switch of policy. The auction then prices it without waiting for its intake."""
    ranked_bid: int = 0
    retry_count: int = 0
    fire_seq: int = 0
    matched_keys: tuple = ()

    @property
    def sponsored(self):
        return self.fee_payer != self.owner


@dataclass
class World:
    params: SimpleNamespace
    cycle_basefee: int
    cell_basefee: int
    lane_basefee: int
    height: int = 0
    """The block that is open, or else the last one sealed."""
    is_open: bool = False
    carried: bool = False
    """Whether this block's timer phase has moved its leftovers on."""
    balances: dict = field(default_factory=dict)
    minted: int = 0
    burned: int = 0
    actors: list = field(default_factory=list)
    storage: dict = field(default_factory=dict)
    timers: dict = field(default_factory=dict)
    ever_scheduled: dict = field(default_factory=dict)
    ticks: int = 0
    deliveries: int = 0
    buckets: dict = field(default_factory=dict)
    """fifo: each height's ids, in order."""
    globalbox: list = field(default_factory=list)
    """aging: [score, id], best first."""
    switched_at: int = 0
    fires: list = field(default_factory=list)
    """(height, owner) of each fire that ran."""
    hits: list = field(default_factory=list)
    last_served: bytes = b""
    messages: list = field(default_factory=list)
    schedules: dict = field(default_factory=dict)
    changes: list = field(default_factory=list)
    events: list = field(default_factory=list)
    cycles: int = 0
    cells: int = 0
    lane_cycles: int = 0
    tips: int = 0
    tip_rates: list = field(default_factory=list)
    last_cycles: int = 0
    last_median_tip: int = 0

    @property
    def fire_cap(self):
        if self.params.policy == "auction":
            return min(self.params.max_cycles_per_fire, self.params.auction_max_cycles_per_fire)
        return self.params.max_cycles_per_fire

    def tick(self):
        self.ticks += 1
        return self.ticks

    def emit(self, name, timer=None, **fields):
        if timer:
            fields |= {"timer_id": timer.id, "actor": timer.target, "owner": timer.owner}
        self.events.append({"name": name, "height": self.height, **fields})

    def balance(self, address):
        return self.balances.get(address, 0)

    def credit(self, address, amount):
        self.balances[address] = self.balance(address) + amount

    def account_for(self, meter, basefee, tip=0):
        """Burn a run's basefees, set its tip aside, and return the whole fee."""
        burn = meter.cycles * basefee + meter.cells * self.cell_basefee
        self.burned += burn
        self.tips += tip
        self.cycles += meter.cycles
        self.cells += meter.cells
        return burn + tip

    def copy(self):
        return pickle.dumps(self.__dict__)

    def restore(self, copy):
        self.__dict__ = pickle.loads(copy)

    @contextmanager
    def all_or_nothing(self):
        before = self.copy()
        try:
            yield
        except Failed:
            self.restore(before)
            raise


class Meter:
    def __init__(self, cycle_limit, cell_limit, cycles=0):
        self.cycle_limit, self.cell_limit, self.cycles, self.cells = cycle_limit, cell_limit, cycles, 0

    def charge(self, cycles, cells=0):
        self.cycles += cycles
        if self.cycles > self.cycle_limit:
            self.cycles = self.cycle_limit
            raise Failed("ERR_OUT_OF_GAS")
        self.cells += cells
        if self.cells > self.cell_limit:
            self.cells = self.cell_limit
            raise Failed("ERR_OUT_OF_CELLS")


def lower_median(numbers):
    return sorted(numbers)[(len(numbers) - 1) // 2] if numbers else 0

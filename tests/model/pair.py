"""The engine and the model side by side."""

from collections import Counter
from operator import attrgetter
from random import Random
from types import SimpleNamespace

from blocktimer.devchain.chain import Chain
from blocktimer.devchain.sending import Reverted
from blocktimer.ledger.genesis import Genesis, GenesisActor
from blocktimer.timers.report import Verdict
from tests.model import audit
from tests.model.executor import ScriptExecutor
from tests.model.naive import blocks, transactions
from tests.model.naive.world import World
from tests.model.parameters import ACTORS, CHOICES, FIXED, GOVERNOR, USERS
from tests.model.scripts import address
from tests.model.workload import Workload


class Pair:
    """With a `folder` the chain is durable, and can be reopened."""

    def __init__(self, seed, folder=None, **chosen):
        random = Random(seed)
        params = {name: random.choice(values) for name, values in CHOICES.items()} | FIXED | chosen
        funds = {address(number): random.choice((10**7, 10**8, 10**10, 10**10)) for number in ACTORS}
        genesis = Genesis(
            params=params,
            accounts={address(number).hex(): 10**30 for number in (*USERS, GOVERNOR)},
            actors=[GenesisActor(address=a.hex(), source="", balance=units) for a, units in funds.items()],
        )
        self.folder, self.setup = folder, {"genesis": genesis, "executor": ScriptExecutor()}
        self.chain = Chain.open(folder, **self.setup) if folder else Chain(**self.setup)
        basefees = params["cycle_basefee"], params["cell_basefee"], params["cycle_basefee"]
        self.world = World(
            SimpleNamespace(**params), *basefees, balances=self.chain.balances(), actors=list(funds)
        )
        self.world.minted = sum(self.world.balances.values())
        self.sealed = [self.world.copy()]
        self.mark = None
        self.endings = {}
        self.seen = Counter()
        """How often each outcome came about, to show what a run has covered."""
        self.transcript = [f"genesis {params}"]

    def operate(self, kind, seed):
        random = Random(seed)
        if kind in ("step", "advance", "skip", "rollback", "snapshot", "revert", "reopen"):
            self.transcript.append(f"{kind} at {self.chain.height}")
            getattr(self, kind)(random)
        else:
            self.send(*getattr(Workload(random, self.world), kind)())

    def send(self, method, sender, arguments):
        self.transcript.append(f"{self.chain.height + 1}: {method} from {sender[0]} {arguments}")
        expected, code = transactions.send(self.world, method, sender, arguments), ""
        named = dict(arguments)
        timer_id = [named.pop("timer_id")] if "timer_id" in named else []
        try:
            attrgetter(method)(self.chain)(*timer_id, sender=sender, **named)
        except Reverted as failure:
            code = failure.code
            self.transcript.append(f"  {failure}")
        audit.same("the transaction's code", code, expected)
        self.seen[code or "successful transactions"] += 1

    def step(self, _):
        self.follow([block] if (block := self.chain.step()) else [])

    def advance(self, random, most=3):
        stored = []
        self.chain.advance(random.randint(1, most), on_block=stored.append)
        self.follow(stored)

    def skip(self, random):
        self.advance(random, most=40)

    def follow(self, stored):
        """Step the model through each block that the chain has just run or skipped."""
        by_height = {block.height: block for block in stored}
        while len(self.sealed) <= self.chain.height:
            manifest = blocks.seal_block(self.world)
            audit.check_block(by_height.get(self.world.height), self.world, manifest, self.endings)
            self.tally(by_height.get(self.world.height))
            self.world.events = []
            self.sealed.append(self.world.copy())
        audit.check_state(self.chain, self.world)

    def tally(self, block):
        policy = self.world.params.policy
        self.seen["blocks"] += 1
        for event in self.world.events:
            self.seen[event["name"]] += 1
            if event["name"] == "TimerFired" and event["due_height"] < event["height"]:
                self.seen[f"late under {policy}"] += 1
        if block is None:
            self.seen["skipped blocks"] += 1
        else:
            self.seen.update(Verdict(code).name for code in block.summary.lane.verdicts)

    def rollback(self, random):
        self.chain.rollback(min(self.chain.height, random.randrange(5)))
        self.go_back(self.sealed[self.chain.height])
        audit.check_state(self.chain, self.world)

    def snapshot(self, _):
        self.mark = self.chain.snapshot(), self.world.copy()

    def revert(self, _):
        if self.mark:
            self.chain.revert(self.mark[0])
            self.go_back(self.mark[1])

    def go_back(self, copy):
        height = self.chain.height
        self.world.restore(copy)
        del self.sealed[height + 1 :]
        self.endings = {timer_id: ended for timer_id, ended in self.endings.items() if ended <= height}
        if self.mark and self.mark[0].height > height:
            self.mark = None

    def reopen(self, _):
        if self.folder:
            self.chain.close()
            self.chain, self.mark = Chain.open(self.folder, **self.setup), None
            self.follow([self.chain.block(self.chain.height)] if self.world.is_open else [])

    def drain(self):
        """Stop the load. Every height timer must then end by itself, and leave nothing behind."""
        world, random = self.world, Random(0)
        self.transcript.append("drain")
        while world.changes:
            self.advance(random)
        # No payload fits from now on, so no handler can schedule or send anything more.
        self.govern("update_config", max_payload_bytes=0, cron_limit=1)
        self.step(random)
        for name in list(world.schedules):
            self.govern("remove_schedule", name=name)
        for timer in [timer for timer in world.timers.values() if timer.watch_keys]:
            self.govern("cancel_timer", timer_id=timer.id)
        for _ in range(1_000):
            self.advance(random, most=10)
            if not (world.timers or world.messages or world.hits):
                break
        audit.check_drained(self.chain)

    def govern(self, method, **arguments):
        self.send(f"governance.{method}", address(GOVERNOR), arguments)

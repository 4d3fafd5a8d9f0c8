"""An application in this process, driven by the messages that CometBFT would send."""

from msgspec.structs import replace

from blocktimer.abci.application import Application
from blocktimer.abci.folder import ReplicaFolder
from blocktimer.abci.framing import parse_request
from blocktimer.abci.schema import Request, Response, Status
from blocktimer.abci.snapshots import Snapshots
from blocktimer.ledger import transactions as tx
from blocktimer.ledger.genesis import Genesis, GenesisActor, GenesisSchedule
from blocktimer.ledger.identity import PYTHON_VERSION
from blocktimer.node.core import Core
from blocktimer.node.keys import Key
from blocktimer.primitives.address import to_hex
from blocktimer.primitives.money import COIN
from blocktimer.timers.routing import envelope

ALICE, BOB, STRANGER = (Key(bytes([number]) * 32) for number in (1, 2, 3))
VALIDATOR, FEE_ADDRESS, COUNTER = b"\x11" * 20, b"\x22" * 20, b"\x33" * 20
BLOCK_BYTES = 8 * 1024 * 1024

COUNTER_SOURCE = """
def _count(key):
    pvm_host.set_state(key, str(int(pvm_host.get_state(key) or b"0") + 1).encode())

def _beat_in(blocks):
    pvm_host.schedule_timer(pvm_host.block_height() + blocks, b"beat")

def start(payload):
    _beat_in(3)
    pvm_host.set_state_watch(pvm_host.self_address(), [b"beat"], b"watch")

def count(payload):
    _count(payload)

def handle_timer(payload):
    _count(payload)
    if payload == b"beat":
        _beat_in(3)

def tick(payload):
    _count(b"cron")
    pvm_host.set_state(b"time", str(pvm_host.context()["timestamp_ms"]).encode())
"""

GENESIS = Genesis(
    params={"system_deployers": [to_hex(ALICE.address)]},
    accounts={to_hex(key.address): 10**6 * COIN for key in (ALICE, BOB)},
    actors=[GenesisActor(address=to_hex(COUNTER), source=COUNTER_SOURCE, balance=10**6 * COIN)],
    validators={VALIDATOR.hex(): to_hex(FEE_ADDRESS)},
    python_version=PYTHON_VERSION,
)
TICKS = GenesisSchedule(name="ticks", period=4, msgs=[(to_hex(COUNTER), '{"tick": {}}')])


def signed(action, nonce, key=ALICE, **fields):
    draft = tx.Transaction(
        chain_id=1337, sender=key.address, nonce=nonce, cycle_limit=10**6, cell_limit=10**7, action=action
    )
    return tx.encode_transaction(key.sign(replace(draft, **fields)))


def payment(nonce, key=ALICE, value=1, **fields):
    return signed(tx.Transfer(STRANGER.address, value), nonce, key, **fields)


def counting(due_height, name):
    """A timer whose fire adds one to the number in the actor's storage under `name`."""
    return tx.SetTimeout(COUNTER, due_height, envelope("count", name))


def timeout(nonce, due_height, name=b"fires"):
    return signed(counting(due_height, name), nonce)


class Replica:
    def __init__(self, path, snapshot_interval=0, *, skip_upgrades=(), **options):
        self.path, self._interval = path, snapshot_interval
        self.skip_upgrades, self._options = skip_upgrades, options
        self.open()

    def open(self):
        self.core, self.folder = Core(), ReplicaFolder(self.path, skip_upgrades=self.skip_upgrades)
        self.snapshots = Snapshots(self.folder.snapshots, self._interval)
        try:
            self.application = Application(self.core, self.folder, self.snapshots, **self._options)
        except BaseException:
            self.folder.close()
            raise
        self.is_open = True

    def close(self):
        if self.is_open:
            self.is_open = False
            self.application.close()
            self.folder.close()

    def restart(self):
        self.close()
        self.open()

    @property
    def ledger(self):
        return self.core.ledger

    def ask(self, call, **fields):
        request = Request(**{call: fields})
        getattr(request, call).SetInParent()
        answer = self.application.answer(*parse_request(request.SerializeToString()))
        return getattr(Response(**{call: answer}), call)

    def init(self, genesis=GENESIS, max_bytes=BLOCK_BYTES, **fields):
        fields = {"app_state_bytes": genesis.to_json(), "initial_height": 1, **fields}
        params = {"block": {"max_bytes": max_bytes}, "validator": {"pub_key_types": ["ed25519"]}}
        return self.ask("init_chain", **{"consensus_params": params, **fields}).app_hash

    def next_block(self, txs, **fields):
        height = self.ledger.height + 1
        time = {"seconds": 1_800_000_000 + height, "nanos": 7_999_999}
        return {"height": height, "time": time, "proposer_address": VALIDATOR, "txs": txs, **fields}

    def prepare(self, txs=(), max_tx_bytes=BLOCK_BYTES, **fields):
        return list(
            self.ask("prepare_proposal", max_tx_bytes=max_tx_bytes, **self.next_block(txs, **fields)).txs
        )

    def accepts(self, txs, **fields):
        return Status(self.ask("process_proposal", **self.next_block(txs, **fields)).status) is Status.ACCEPT

    def finalize(self, txs, **fields):
        return self.ask("finalize_block", **self.next_block(txs, **fields))

    def run(self, *txs, **fields):
        """One whole block, as its proposer sees it."""
        proposed = self.prepare(txs, **fields)
        assert self.accepts(proposed, **fields)
        assert proposed[-1 - len(txs) : -1] == list(txs)
        return self.follow(proposed, **fields)

    def follow(self, decided, **fields):
        """A block that the others have decided."""
        finalized = self.finalize(decided, **fields)
        self.ask("commit")
        self.snapshots.wait()
        return finalized

    def run_to(self, height):
        while self.ledger.height < height:
            self.run()

    def check(self, raw):
        """Why CheckTx refuses a transaction, or None."""
        answer = self.ask("check_tx", tx=raw)
        return answer.log if answer.code else None

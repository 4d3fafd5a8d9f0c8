"""A chain whose actors store the text of every refusal that they can meet.

`format1-refusals` is what release 1 made of it, by `python -m tests.release.refusals`. It never changes.
"""

import json
from pathlib import Path

from blocktimer import COIN, Chain, envelope
from blocktimer.ledger import signing
from blocktimer.ledger.transactions import Transaction, Transfer

SAMPLE = Path(__file__).with_name("format1-refusals")
BLOCKS_TO_GO_ON = 30
PARAMS = {
    "policy": "auction",
    "max_timers_per_actor": 12,
    "max_share_per_owner": 2,
    "max_foreign_timers_per_target": 3,
    "max_watchers_per_prefix": 3,
    "max_messages_per_actor": 1,
    "max_payload_bytes": 200,
    "max_cycles_per_fire": 2_000_000,
    "auction_max_cycles_per_fire": 2_000_000,
    "max_carry_forward": 1,
    "gc_cycles_per_block": 1_000,
}
KEY = b"\x07" * 32
CURVE_ORDER = 2**256 - 432420386565659656852420866394968145599

CALLEE = """
def init(payload):
    pass

def handle_timer(payload):
    pass

def handle_message(payload):
    pass

def refuse(payload):
    raise ValueError("in its own words")

def slip(payload):
    return [][0]

def spin(payload):
    while True:
        pass

def relay(payload):
    pvm_host.call_actor(pvm_host.self_address(), payload.decode())

def be_refused(payload):
    pvm_host.schedule_timer(0, b"")

def descend(payload):
    pvm_host.call_actor(pvm_host.self_address(), "descend")

def get_gas_bid(context):
    try:
        pvm_host.set_state(b"k", b"v")
    except pvm_host.HostError as error:
        return {"max_fee_per_cycle": 50_000, "tip_per_cycle": sum(str(error).encode())}
"""

COLLECTOR = """
host = pvm_host

def _note(name, *attempts):
    texts = []
    for attempt in attempts:
        try:
            attempt()
            texts.append("accepted")
        except host.HostError as error:
            texts.append(f"{error} | {error.code} {error.name} {error.reason} {type(error)}")
    host.set_state(name, "\\n".join(texts).encode())

def _until_refused(make):
    made = []
    try:
        while True:
            made.append(make())
    finally:
        for timer_id in made:
            host.cancel_timer(timer_id)

def init(payload):
    host.set_state("callee", payload)
    host.schedule_timer(host.block_height() + 4, b"", bid_agent=payload)

def handle_timer(payload):
    init(host.get_state("callee"))
    collect()

def collect():
    me, callee, later, nobody = host.self_address(), host.get_state("callee"), 10**6, b"\\x77" * 20
    watch = host.set_state_watch(me, [b"w"], b"")
    _note(
        "values",
        lambda: host.get_state(5),
        lambda: host.get_state(b"k" * 2_000),
        lambda: host.set_state(b"k", "text"),
        lambda: host.set_state(b"k", 1.5),
        lambda: host.set_state("\\ud800", b""),
        lambda: host.set_state(b"__INITIALIZED__", b""),
        lambda: host.set_reserved_state(b"k", b""),
        lambda: host.scan_state_prefix(b"k" * 65),
        lambda: host.scan_state_prefix(b"", -1),
        lambda: host.scan_state_prefix(b"", 0, 5),
        lambda: host.charge_gas(2**300),
        lambda: host.charge_gas("1"),
        lambda: host.emit_event(""),
        lambda: host.emit_event(5),
        lambda: host.emit_event("e", b"x" * 5_000),
        lambda: host.keccak256("text"),
        lambda: host.randomness(5),
        lambda: host.balance(b"short"),
        lambda: host.balance("not hex"),
        lambda: host.balance(5),
        lambda: host.transfer_balance(nobody, 10**30),
        lambda: host.transfer_balance(nobody, -1),
        lambda: host.transfer_balance(None, 1),
        lambda: host.send_message(bytes(19) + b"\\x02"),
        lambda: host.send_message(5),
        lambda: host.send_message(callee, b"x" * 201),
        lambda: [host.send_message(callee) for _ in range(2)],
        lambda: host.remove_schedule("any"),
        lambda: host.remove_schedule(""),
        lambda: host.verify_signature(),
    )
    _note(
        "calls",
        *[
            lambda name=name: host.call_actor(callee, name, b"", 50_000)
            for name in "init handle_timer refuse slip spin be_refused descend refus _hidden zzz".split()
        ],
        lambda: host.call_actor(callee, "relay", b"refuse"),
        lambda: host.call_actor(callee, "relay", b"absent"),
        lambda: host.call_actor(nobody, "any"),
        lambda: host.call_actor(callee, None),
        lambda: host.call_actor(callee, "refuse", b"", -1),
    )
    _note(
        "scheduling",
        *[lambda height=height: host.schedule_timer(height) for height in (1, -1, "noon", 1.5, None)],
        *[
            lambda name=name, value=value: host.schedule_timer(later, b"", **{name: value})
            for name, value in [
                ("gas_limt", 1), ("zzz", 1), ("target", 1), ("gas_limit", 1), ("bid_fp", -1), ("retries", 9),
                ("max_fee_per_cycle", 1), ("max_fee_per_cycle", -1), ("max_priority_fee_per_cycle", -1),
                ("expires_at", 2**62), ("bid_agent", nobody), ("access_limit", 376), ("client_nonce", -1),
                ("client_nonce", "text"), ("fee_payer", bytes(20)), ("fee_payer", nobody), ("fee_payer", 5),
            ]
        ],
        lambda: host.schedule_timer(later, b"x" * 201),
        lambda: host.schedule_timer(later, b'{"_handler":"h","_payload":[' + b"1e15," * 30 + b"0]}"),
        lambda: host.schedule_timer(later, b"", fee_payer=host.context()["sender"], retries=1),
        lambda: host.schedule_timer_ex(later, b"", None, None, 5),
        lambda: host.set_timeout(nobody, later),
        lambda: host.set_state_watch(me, []),
        lambda: host.set_state_watch(me, [b"k" * 65]),
        lambda: host.set_state_watch(me, [(nobody, b"k")]),
        lambda: _until_refused(lambda: host.schedule_timer(later)),
        lambda: _until_refused(lambda: host.set_timeout(callee, later)),
        lambda: _until_refused(lambda: host.set_state_watch(me, [(callee, b"k")])),
        lambda: _until_refused(lambda: host.set_state_watch(me, [b"own"])),
    )
    _note(
        "changing",
        lambda: host.update_timer(bytes(32), gas_limit=20_000),
        lambda: host.update_timer(b"short"),
        lambda: host.update_timer(watch, due_height=later),
        lambda: host.update_timer(watch, retries=1),
        lambda: host.extend_timer(watch, 0),
        lambda: host.cancel_timer(5, watch),
    )
    host.cancel_timer(watch)

def meddle(timer_id):
    _note(
        b"meddled " + timer_id,
        lambda: host.update_timer(timer_id, gas_limit=20_000),
        lambda: host.extend_timer(timer_id, 10**6),
        lambda: host.cancel_timer(timer_id),
    )

def raise_the_bill():
    paid = host.schedule_timer(10**6, b"", fee_payer=host.context()["sender"], gas_limit=10_000)
    meddle(paid)

def arm_two(payload):
    height = host.block_height() + 1
    host.schedule_timer(height, b'{"_handler":"meddle_with_next"}', max_priority_fee_per_cycle=9_000)
    host.set_state("next", host.schedule_timer(height, b'{"_handler":"meddle_with_next"}'))

def arm_three_priced_out():
    height = host.block_height() + 1
    return b"".join(host.schedule_timer(height, b"", max_fee_per_cycle=10_000) for _ in range(3))

def meddle_with_next(payload):
    if host.trigger()["timer_id"] != host.get_state("next"):
        meddle(host.get_state("next"))

def call_by_a_wrong_name(callee):
    _note("named", lambda: host.call_actor(callee, "absent"))
"""


def fill(chain):
    callee = chain.deploy(CALLEE)
    collector = chain.deploy(COLLECTOR, callee, fund=100_000 * COIN)
    chain.call(collector, "collect")
    alice, later = chain.account("alice"), 10**6
    for _ in range(2):  # From here on, others have filled the callee's places.
        theirs = chain.set_timeout(callee, later, envelope("refuse"), sender=alice)
        chain.set_state_watch(collector, [(callee, b"k")], envelope("collect"))
    chain.call(collector, "meddle", theirs)
    chain.call(collector, "raise_the_bill")
    chain.call(collector, "arm_two")
    chain.advance(6)
    # Three timers are priced out together, and one dead letter is removed in a block.
    waiting = chain.call(collector, "arm_three_priced_out").output
    chain.governance.update_config(cycle_basefee=20_000)
    chain.advance(2)
    chain.call(collector, "meddle", waiting[-32:])
    chain.advance()
    return collector


def with_high_s(transaction):
    r, s, recovery = transaction.signature[:32], transaction.signature[32:64], transaction.signature[64]
    twin = r + (CURVE_ORDER - int.from_bytes(s)).to_bytes(32) + bytes([recovery ^ 1])
    fields = {name: getattr(transaction, name) for name in transaction.__struct_fields__}
    return Transaction(**fields | {"signature": twin})


def signed_payment(nonce=0):
    limits = {"cycle_limit": 10_000, "cell_limit": 0}
    sender, action = signing.address_of(KEY), Transfer(b"\x77" * 20, 1)
    return signing.sign(Transaction(chain_id=1337, sender=sender, nonce=nonce, action=action, **limits), KEY)


def add_what_only_release_1_allowed(chain, collector, folder):
    """A file's name in an actor's storage, a time before the parent's, and a signature's twin."""
    (file := folder / "named.py").write_text(CALLEE)
    chain.call(collector, "call_by_a_wrong_name", chain.deploy(file))
    file.unlink()
    chain.faucet(signing.address_of(KEY), COIN)
    chain.advance()
    chain._ledger.begin_block(time_ms=-7)
    chain._ledger.apply(with_high_s(signed_payment()))
    chain.advance()


def facts(chain):
    header = chain._ledger.head.header
    return {"height": chain.height, "root": chain.state_root.hex(), "digest": header.digest.hex()}


def store(folder):
    with Chain.open(folder / "data", **PARAMS) as chain:
        assert chain.params.protocol_version == 1, "only release 1 makes this sample"
        collector = fill(chain)
        expected = {"filled": facts(chain)}
        add_what_only_release_1_allowed(chain, collector, folder)
        chain.export(folder / "export.jsonl")
        (ahead := chain.fork()).advance(BLOCKS_TO_GO_ON)
        expected |= {"stored": facts(chain), "later": facts(ahead)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    (folder / "data" / "lock.mdb").unlink()


if __name__ == "__main__":
    SAMPLE.mkdir()
    store(SAMPLE)

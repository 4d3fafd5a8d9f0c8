import cbor2
import pytest


def stored(actor):
    return {key.decode(): cbor2.loads(value) for key, value in actor.storage.items()}


def test_each_attribute_is_one_key_in_canonical_cbor(deploy):
    actor = deploy("""
        class Actor:
            def deploy(self):
                self.table = {"aa": 2, "b": 1}
                self.größe = 2**64
                self.seen = {"y", "x"}
    """)
    assert {key.decode(): value.hex() for key, value in actor.storage.items()} == {
        "table": "a261620162616102",
        "größe": "c249010000000000000000",
        "seen": "d901028261786179",
    }


def test_changes_in_place_are_saved_and_class_attributes_are_defaults(deploy):
    actor = deploy("""
        from collections import defaultdict
        class Actor:
            items = []
            seen = set()
            totals = defaultdict(int)
            def add(self, payload):
                self.items.append(payload)
                self.seen.add(payload)
                self.totals[payload] += 1
                return bytes([len(Actor.items)])
    """)
    assert [actor.output("add", item) for item in (b"a", b"b", b"a")] == [b"\0"] * 3
    assert stored(actor) == {"items": [b"a", b"b", b"a"], "seen": {b"a", b"b"}, "totals": {b"a": 2, b"b": 1}}


def test_unchanged_values_are_not_written(deploy):
    actor = deploy("""
        class Actor:
            RATE = 0.5
            STEPS = (1, 2)
            RULES = {"size": len}
            unused = []
            def deploy(self):
                self.items, self.count, self.name = [1], 1000, "a"
            def touch(self):
                self.items.append(self.items.pop())
                self.count += self.RULES["size"](self.unused) * int(self.RATE) * self.STEPS[0]
                self.name = "a"
    """)
    assert (actor.output("touch", read_only=True), actor.calls) == (None, [])


def test_an_equal_value_of_another_type_is_a_change(deploy):
    actor = deploy("class Actor:\n def deploy(self): self.x = 1\n def flip(self): self.x = self.x == 1")
    actor.output("flip")
    assert actor.storage[b"x"] == b"\xf5"


def test_dunder_init_runs_once_before_the_constructor(deploy):
    actor = deploy("""
        class Actor:
            def __init__(self): self.log = ["init"]
            def deploy(self): self.log.append("deploy")
            def poke(self): self.log.append("poke")
    """)
    actor.output("poke")
    assert stored(actor) == {"log": ["init", "deploy", "poke"]}


def test_deleting_an_attribute_removes_its_key(deploy):
    actor = deploy("""
        class Actor:
            def __init__(self): self.x = 1
            def drop(self):
                del self.x
                return bytes([hasattr(self, "x")])
    """)
    assert (actor.output("drop"), actor.storage) == (b"\0", {})
    assert "self.x is not in storage" in actor.call("drop").failure.message


@pytest.mark.parametrize(
    ("statement", "message"),
    [("self.x = object()", "self.x is storage"), ("self.address = b''", "come from the chain")],
)
def test_what_cannot_be_stored_is_named(deploy, statement, message):
    assert message in deploy(f"class Actor:\n def run(self): {statement}").call("run").failure.message


def test_a_reentrant_call_sees_storage_and_is_not_overwritten(world):
    actor = world.deploy("""
        class Actor:
            count = 0
            log = []
            def outer(self):
                log = self.log
                log.append("before")
                self.count += 1
                pvm_host.call_actor(self.address, "inner")
                log.append("after")
                self.count += 100
            def inner(self):
                self.log.append(f"inner saw {self.count}")
                self.count += 10
    """)
    actor.output("outer")
    assert stored(actor) == {"count": 111, "log": ["before", "inner saw 1", "after"]}


def test_attributes_and_raw_storage_calls_agree(deploy):
    actor = deploy("""
        class Actor:
            def run(self):
                self.x = 5
                before = pvm_host.get_state(b"x")
                pvm_host.set_state(b"x", bytes([6]))
                return before + bytes([self.x])
    """)
    assert (actor.output("run"), stored(actor)) == (b"\x05\x06", {"x": 6})


def test_a_mapping_keeps_one_key_for_each_entry(deploy):
    actor = deploy("""
        table = pvm_host.mapping("t/")
        def run():
            table.update({f"{n:02}": [n] for n in range(70)})
            del table["00"]
            return repr((len(table), list(table)[-1], table["07"], table.get("x"), "01" in table)).encode()
    """)
    assert actor.output("run") == b"(69, '69', [7], None, True)"
    assert stored(actor)["t/33"] == [33]


@pytest.mark.parametrize("store", ["self.book", "pvm_host.mapping('book/')"])
@pytest.mark.parametrize(
    ("statement", "book"),
    [
        ("from blocktimer.duebook import Book", "Book"),
        ("from blocktimer import duebook", "duebook.Book"),
        ("import blocktimer.duebook", "blocktimer.duebook.Book"),
    ],
)
def test_a_duebook_in_storage_is_claimed_once_within_a_small_fire(deploy, executor, statement, book, store):
    actor = deploy(f"""
        {statement}
        class Timelock:
            book = {{}}
            def deploy(self): self._open().schedule("alice", "pay", 0, 5)
            def claim(self): return self._open().claim(1, 7).payload.encode()
            def _open(self): return {book}(0, 10, 5, store={store})
    """)
    assert actor.output("claim", cycles={"inprocess": 10_000, "sandbox": 50_000}[executor]) == b"pay"
    assert actor.call("claim").failure.message.startswith("NotFound")

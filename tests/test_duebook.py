import ast
from collections import UserDict
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path

import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from blocktimer import duebook
from blocktimer.duebook import (
    Book,
    BookFull,
    Deferral,
    DuebookError,
    EmptyOwner,
    Expired,
    IDExhausted,
    InvalidConfig,
    InvalidDelay,
    InvalidNow,
    InvalidText,
    InvalidTTL,
    InvalidType,
    NotDue,
    NotExpired,
    NotFound,
    NotOwner,
    Overflow,
    PayloadTooBig,
)

INT64_MAX = 2**63 - 1
UINT64_MAX = 2**64 - 1


class CborStore(UserDict):
    """Like an actor's storage, it hands out copies. It counts writes, and lists the newest key first."""

    writes = 0

    def __getitem__(self, key):
        return cbor2.loads(self.data[key])

    def __setitem__(self, key, value):
        self.writes += 1
        self.data[key] = cbor2.dumps(value, canonical=True)

    def __delitem__(self, key):
        self.writes += 1
        del self.data[key]

    def __iter__(self):
        return reversed(self.data)


@pytest.fixture
def store():
    return CborStore()


@pytest.fixture
def book(store):
    """Deferral 1 is alice's, claimable from 110 to 114."""
    book = Book(2, 50, 3, store)
    book.schedule("alice", "pay bob", 100, 10, 5)
    return book


@contextmanager
def refused(store, error, match=None):
    writes = store.writes
    with pytest.raises(error, match=match):
        yield
    assert store.writes == writes


def ids(deferrals):
    return [deferral.id for deferral in deferrals]


def test_a_new_book_is_empty_and_reports_its_configuration():
    book = Book(2, 50, 3)
    assert (book.min_delay(), book.max_delay(), book.max_open()) == (2, 50, 3)
    assert (book.next_id(), book.open_count(), len(book), list(book), book.get(1)) == (1, 0, 0, [], None)


@pytest.mark.parametrize("config", [(0, 0, 1), (5, 5, 10_000), (0, INT64_MAX, 1)])
def test_a_configuration_at_the_limits_is_accepted(config):
    book = Book(*config)
    assert (book.min_delay(), book.max_delay(), book.max_open()) == config


@pytest.mark.parametrize("config", [(-1, 5, 1), (5, 4, 1), (0, 5, 0), (0, 5, 10_001)])
def test_a_configuration_past_the_limits_is_refused(store, config):
    with refused(store, InvalidConfig):
        Book(*config, store)


def test_a_deferral_records_what_was_scheduled(book):
    assert repr(book.get(1)) == (
        "Deferral(id=1, owner='alice', payload='pay bob', created_at=100, due_at=110, expires_at=115)"
    )


def test_deferrals_are_equal_when_every_field_is():
    fields = [1, "alice", "pay bob", 100, 110, 115]
    assert Deferral(*fields) == Deferral(*fields) != tuple(fields)
    for index, value in enumerate(fields):
        assert Deferral(*fields) != Deferral(*fields[:index], value * 2, *fields[index + 1 :])


@pytest.mark.parametrize(
    ("accepted", "rejected", "error"),
    [
        ({"owner": " "}, {"owner": ""}, EmptyOwner),
        ({"payload": "x" * 4096}, {"payload": "x" * 4097}, PayloadTooBig),
        ({"payload": "é" * 2048}, {"payload": "é" * 2048 + "x"}, PayloadTooBig),
        ({"now": 0}, {"now": -1}, InvalidNow),
        ({"delay": 2}, {"delay": 1}, InvalidDelay),
        ({"delay": 50}, {"delay": 51}, InvalidDelay),
        ({"ttl": 0}, {"ttl": -1}, InvalidTTL),
        ({"now": INT64_MAX - 10}, {"now": INT64_MAX - 9}, Overflow),
        ({"ttl": INT64_MAX - 110}, {"ttl": INT64_MAX - 109}, Overflow),
    ],
)
def test_schedule_stops_exactly_at_each_limit(book, store, accepted, rejected, error):
    arguments = {"owner": "alice", "payload": "", "now": 100, "delay": 10, "ttl": 0}
    with refused(store, error):
        book.schedule(**arguments | rejected)
    assert book.schedule(**arguments | accepted) == 2


def test_the_last_id_is_given_out_once(book, store):
    store["duebook/counters"] = [UINT64_MAX - 1, 1]
    assert book.schedule("alice", "", 0, 2) == UINT64_MAX - 1
    book.claim(UINT64_MAX - 1, 2)
    with refused(store, IDExhausted):
        book.schedule("alice", "", 0, 2)


def test_schedule_checks_in_order(store):
    book = Book(2, 50, 1, store)
    book.schedule("alice", "", 0, 2)
    store["duebook/counters"] = [UINT64_MAX, 1]
    arguments = {"owner": "", "payload": "x" * 4097, "now": -1, "delay": 1, "ttl": -1}
    for error, remedy in [
        (EmptyOwner, lambda: arguments.update(owner="alice")),
        (PayloadTooBig, lambda: arguments.update(payload="")),
        (InvalidNow, lambda: arguments.update(now=INT64_MAX)),
        (InvalidDelay, lambda: arguments.update(delay=2)),
        (InvalidTTL, lambda: arguments.update(ttl=0)),
        (BookFull, lambda: book.cancel(1, "alice")),
        (IDExhausted, lambda: store.update({"duebook/counters": [2, 0]})),
        (Overflow, lambda: arguments.update(now=0)),
    ]:
        with refused(store, error):
            book.schedule(**arguments)
        remedy()
    assert book.schedule(**arguments) == 2


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("claim", (9, -1), InvalidNow, "not -1"),
        ("claim", (9, 0), NotFound, "never scheduled"),
        ("claim", (0, 0), NotFound, "never scheduled"),
        ("claim", (1, 109), NotDue, "due at 110, and now is 109"),
        ("claim", (1, 115), Expired, "expired at 115"),
        ("cancel", (9, ""), EmptyOwner, "empty"),
        ("cancel", (9, "bob"), NotFound, "never scheduled"),
        ("cancel", (1, "Alice"), NotOwner, "belongs to 'alice'"),
        ("expire", (9, -1), InvalidNow, "not -1"),
        ("expire", (9, 0), NotFound, "never scheduled"),
        ("expire", (1, 114), NotExpired, "expires at 115, and now is 114"),
    ],
)
def test_the_first_failing_check_is_reported(book, store, method, arguments, error, message):
    with refused(store, error, message):
        getattr(book, method)(*arguments)


@pytest.mark.parametrize(
    ("method", "argument"), [("claim", 110), ("claim", 114), ("cancel", "alice"), ("expire", 115)]
)
def test_a_consumed_deferral_leaves_only_its_spent_id(book, store, method, argument):
    assert getattr(book, method)(1, argument) == Deferral(1, "alice", "pay bob", 100, 110, 115)
    assert dict(store) == {"duebook/config": [2, 50, 3], "duebook/counters": [2, 0]}
    with refused(store, NotFound, "already"):
        book.claim(1, 110)


def test_a_deferral_without_a_ttl_never_expires(store):
    book = Book(0, 0, 1, store)
    book.schedule("alice", "", 0, 0)
    assert book.get(1).is_claimable(0)
    with refused(store, NotExpired, "never expires"):
        book.expire(1, INT64_MAX)
    assert book.claim(1, INT64_MAX).expires_at == 0


def test_an_expired_deferral_holds_its_slot_until_it_is_removed(store):
    book = Book(0, 0, 1, store)
    book.schedule("alice", "", 0, 0, 1)
    with refused(store, BookFull):
        book.schedule("bob", "", 500, 0)
    book.cancel(1, "alice")
    assert book.schedule("bob", "", 500, 0) == 2


def test_order_is_by_id_whatever_the_order_of_the_store_or_the_due_times(store):
    book = Book(0, 50, 20, store)
    scheduled = [book.schedule("alice", "", 0, 12 - index, 20) for index in range(12)]
    assert ids(book) == ids(book.due(12, 99)) == ids(book.expirable(32, 99)) == scheduled == [*range(1, 13)]


def test_iterate_open_stops_when_the_callback_returns_true(book):
    book.schedule("bob", "", 0, 2)
    book.schedule("carol", "", 0, 2)
    seen = []
    book.iterate_open(lambda deferral: seen.append(deferral) or deferral.owner == "bob")
    assert ids(seen) == [1, 2]


def test_iteration_leaves_out_what_changes_along_the_way(book):
    book.schedule("bob", "", 0, 2)
    deferrals = iter(book)
    assert next(deferrals).id == 1
    book.cancel(2, "bob")
    book.schedule("carol", "", 0, 2)
    assert list(deferrals) == []


def test_changing_a_deferral_does_not_change_the_book():
    book = Book(5, 5, 1)
    book.get(book.schedule("alice", "", 0, 5)).due_at = 0
    with pytest.raises(NotDue):
        book.claim(1, 0)


def test_opening_and_reading_an_existing_book_writes_nothing(book, store):
    writes = store.writes
    reopened = Book(2, 50, 3, store)
    assert list(reopened) == reopened.due(110, 1) == reopened.expirable(115, 1) == [book.get(1)]
    assert store.writes == writes


@pytest.mark.parametrize("config", [(1, 50, 3), (2, 51, 3), (2, 50, 4)])
def test_reopening_with_another_configuration_is_refused(book, store, config):
    with refused(store, InvalidConfig, r"\[2, 50, 3\]"):
        Book(*config, store)


def test_other_keys_in_the_store_are_left_alone():
    store = {"balance": 7}
    book = Book(0, 0, 1, store)
    book.schedule("alice", "", 0, 0)
    assert (ids(book), store["balance"]) == ([1], 7)


def test_rolling_the_store_back_undoes_a_claim():
    store = {}
    book = Book(0, 0, 1, store)
    book.schedule("alice", "", 0, 0)
    before = deepcopy(store)
    claimed = book.claim(1, 0)
    store.update(before)
    assert (len(book), book.claim(1, 0)) == (1, claimed)


def test_an_entry_that_the_store_refuses_costs_no_id_and_no_slot():
    class SmallStore(CborStore):
        def __setitem__(self, key, value):
            if len(cbor2.dumps(value)) > 100:
                raise OSError("over quota")
            super().__setitem__(key, value)

    book = Book(0, 0, 1, SmallStore())
    with pytest.raises(OSError, match="over quota"):
        book.schedule("alice", "x" * 100, 0, 0)
    assert book.schedule("alice", "x", 0, 0) == 1


VALID_CALLS = {
    "schedule": {"owner": "alice", "payload": "", "now": 100, "delay": 10, "ttl": 5},
    "claim": {"deferral_id": 1, "now": 110},
    "cancel": {"deferral_id": 1, "owner": "alice"},
    "expire": {"deferral_id": 1, "now": 115},
    "get": {"deferral_id": 1},
    "due": {"now": 110, "limit": 1},
    "expirable": {"now": 115, "limit": 1},
}


@pytest.mark.parametrize("method", VALID_CALLS)
def test_an_argument_of_the_wrong_type_is_named(book, store, method):
    arguments = VALID_CALLS[method]
    for name, valid in arguments.items():
        lookalikes = [valid.encode(), 1] if isinstance(valid, str) else [float(valid), str(valid)]
        for wrong in [*lookalikes, True, None]:
            with refused(store, InvalidType, f"^{name} must be"):
                getattr(book, method)(**arguments | {name: wrong})


@pytest.mark.parametrize("name", ["min_delay", "max_delay", "max_open"])
@pytest.mark.parametrize("wrong", [True, 1.0, "1"])
def test_a_setting_of_the_wrong_type_is_named(store, name, wrong):
    with refused(store, InvalidType, f"^{name} must be an int"):
        Book(**{"min_delay": 1, "max_delay": 1, "max_open": 1, name: wrong}, store=store)


@pytest.mark.parametrize("name", ["owner", "payload"])
def test_a_lone_surrogate_is_refused(book, store, name):
    with refused(store, InvalidText, f"^{name} holds a lone surrogate"):
        book.schedule(**VALID_CALLS["schedule"] | {name: "a\ud800"})


def test_error_codes_are_stable():
    assert {error.__name__: error.code for error in DuebookError.__subclasses__()} == {
        "BookFull": "ERR_BOOK_FULL",
        "EmptyOwner": "ERR_EMPTY_OWNER",
        "Expired": "ERR_EXPIRED",
        "IDExhausted": "ERR_ID_EXHAUSTED",
        "InvalidConfig": "ERR_INVALID_CONFIG",
        "InvalidDelay": "ERR_INVALID_DELAY",
        "InvalidNow": "ERR_INVALID_NOW",
        "InvalidTTL": "ERR_INVALID_TTL",
        "InvalidText": "ERR_INVALID_TEXT",
        "InvalidType": "ERR_INVALID_TYPE",
        "NotDue": "ERR_NOT_DUE",
        "NotExpired": "ERR_NOT_EXPIRED",
        "NotFound": "ERR_NOT_FOUND",
        "NotOwner": "ERR_NOT_OWNER",
        "Overflow": "ERR_OVERFLOW",
        "PayloadTooBig": "ERR_PAYLOAD_TOO_BIG",
    }


def test_the_module_imports_only_what_an_actor_may():
    nodes = list(ast.walk(ast.parse(Path(duebook.__file__).read_text(encoding="utf-8"))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert imported <= {"__future__", "collections.abc", "typing"}


call_trees = st.recursive(
    st.just([]), lambda nested: st.lists(st.tuples(st.integers(1, 6), nested), max_size=4), max_leaves=20
)


@given(call_trees)
def test_a_claim_succeeds_at_most_once_even_from_nested_calls(calls):
    store = CborStore()
    for _ in range(3):
        Book(0, 0, 3, store).schedule("alice", "", 0, 0)
    performed, open_when_asked = [], set()

    def perform(calls):
        book = Book(0, 0, 3, store)
        for deferral_id, nested_calls in calls:
            if deferral_id < book.next_id():
                open_when_asked.add(deferral_id)
            with suppress(NotFound):
                performed.append(book.claim(deferral_id, 0).id)
                book.schedule("alice", "takes the freed slot", 0, 0)
                perform([(deferral_id, []), *nested_calls])

    perform(calls)
    assert sorted(performed) == sorted(open_when_asked)


class BookAgainstModel(RuleBasedStateMachine):
    """Two books on one store take turns, and must both match a plain dictionary."""

    sides = st.integers(0, 1)
    owners = st.sampled_from(["alice", "bob", ""])
    times = st.integers(-1, 8)
    deferral_ids = st.integers(0, 6)

    def __init__(self):
        super().__init__()
        self.store = CborStore()
        self.books = [Book(1, 3, 4, self.store), Book(1, 3, 4, self.store)]
        self.open = {}
        self.last_id = 0

    def claimable(self, now):
        return [entry for entry in self.open.values() if entry.due_at <= now < (entry.expires_at or 99)]

    def expired(self, now):
        return [entry for entry in self.open.values() if 0 < entry.expires_at <= now]

    def consume(self, call, deferral_id, argument, *, eligible):
        if deferral_id in ids(eligible):
            assert call(deferral_id, argument) == self.open.pop(deferral_id)
        else:
            with refused(self.store, DuebookError):
                call(deferral_id, argument)

    @rule(side=sides, owner=owners, payload=st.text(), now=times, delay=st.integers(1, 4), ttl=times)
    def schedule(self, side, owner, payload, now, delay, ttl):
        if owner and now >= 0 and delay <= 3 and ttl >= 0 and len(self.open) < 4:
            self.last_id += 1
            assert self.books[side].schedule(owner, payload, now, delay, ttl) == self.last_id
            expires_at = ttl and now + delay + ttl
            self.open[self.last_id] = Deferral(self.last_id, owner, payload, now, now + delay, expires_at)
        else:
            with refused(self.store, DuebookError):
                self.books[side].schedule(owner, payload, now, delay, ttl)

    @rule(side=sides, deferral_id=deferral_ids, now=times)
    def claim(self, side, deferral_id, now):
        self.consume(self.books[side].claim, deferral_id, now, eligible=self.claimable(now))

    @rule(side=sides, deferral_id=deferral_ids, now=times)
    def expire(self, side, deferral_id, now):
        self.consume(self.books[side].expire, deferral_id, now, eligible=self.expired(now))

    @rule(side=sides, deferral_id=deferral_ids, owner=owners)
    def cancel(self, side, deferral_id, owner):
        owned = [entry for entry in self.open.values() if entry.owner == owner]
        self.consume(self.books[side].cancel, deferral_id, owner, eligible=owned)

    @rule(side=sides, now=times, limit=st.integers(-1, 5))
    def query(self, side, now, limit):
        assert self.books[side].due(now, limit) == self.claimable(now)[: max(limit, 0)]
        assert self.books[side].expirable(now, limit) == self.expired(now)[: max(limit, 0)]

    @invariant()
    def both_books_match_the_model(self):
        for book in self.books:
            assert list(book) == list(self.open.values())
            assert (len(book), book.next_id()) == (len(self.open), self.last_id + 1)


TestBookAgainstModel = BookAgainstModel.TestCase

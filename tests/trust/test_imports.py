"""A genesis or an export is refused with a typed error, or gives the chain that it describes."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from blocktimer import Chain, Incompatible, InvalidInput, StorageError
from blocktimer.ledger.export import export_lines, load_entries, state_entries
from blocktimer.ledger.genesis import parse_genesis
from blocktimer.primitives.codec import encode
from blocktimer.state import MemoryStore, State
from tests.trust.busy import GENESIS, run_to
from tests.trust.inputs import QUIET_ABOUT_RECURSION, json_values, mangled, numbers, with_a_part_replaced

pytestmark = QUIET_ABOUT_RECURSION

REFUSALS = (InvalidInput, StorageError, Incompatible)
CHAIN = run_to(Chain(genesis=GENESIS), 2)
FIRST_LINE, *ENTRY_LINES = export_lines(CHAIN._ledger)
ENTRIES = dict(state_entries(CHAIN._ledger.state.store))
DOCUMENT = json.loads(replace(GENESIS, accounts={"22" * 20: 5}, validators={"33" * 20: "22" * 20}).to_json())


def edited(document):
    return with_a_part_replaced(document, numbers | json_values).map(json.dumps).map(str.encode)


@settings(max_examples=3 * settings().max_examples)
@given(edited(DOCUMENT) | mangled(st.just(GENESIS.to_json())))
def test_a_genesis_is_refused_or_starts_a_chain_that_runs_and_replays(text):
    try:
        genesis = parse_genesis(text)
        chain = Chain(genesis=genesis)
    except REFUSALS:
        return
    assert parse_genesis(genesis.to_json()) == genesis
    chain.advance(3)
    assert sum(chain.balances().values()) + chain.burned == chain.minted
    assert chain.verify().state_root == chain.state_root


def imported(lines):
    with TemporaryDirectory() as scratch:
        Path(scratch, "export").write_bytes(b"".join(lines))
        return Chain.from_export(Path(scratch, "export"))


@st.composite
def damaged_exports(draw):
    lines, at = [FIRST_LINE, *ENTRY_LINES], draw(st.integers(0, len(ENTRY_LINES)))
    return draw(
        st.sampled_from(
            [lines[:at], lines[:at] + lines[at + 1 :], lines[: at + 1] + lines[at:], lines[at:] + lines[:at]]
        )
        | mangled(st.just(lines[at])).map(lambda line: [*lines[:at], line, *lines[at + 1 :]])
        | edited(json.loads(FIRST_LINE)).map(lambda line: [line + b"\n", *ENTRY_LINES])
    )


@settings(max_examples=3 * settings().max_examples)
@given(damaged_exports())
def test_a_damaged_export_is_refused_or_gives_the_same_state(lines):
    try:
        chain = imported(lines)
    except REFUSALS:
        return
    assert (chain.state_root, chain.balances()) == (CHAIN.state_root, CHAIN.balances())


def test_an_edited_height_cannot_skip_work_that_was_due():
    first_line = json.dumps(json.loads(FIRST_LINE) | {"height": CHAIN.height + 5}).encode()
    assert imported([FIRST_LINE, *ENTRY_LINES]).height == CHAIN.height
    with pytest.raises(InvalidInput):
        imported([first_line + b"\n", *ENTRY_LINES])


def export_of(entries):
    """An export whose root and header are right for any entries, as a tool of someone else's might write."""
    load_entries(state := State(MemoryStore()), sorted(entries.items()))
    header = replace(CHAIN._ledger.head.header, state_root=state.root)
    claims = {
        "state_root": f"0x{state.root.hex()}",
        "parent": f"0x{header.digest.hex()}",
        "parent_header": encode(header).hex(),
    }
    lines = [
        json.loads(FIRST_LINE) | claims,
        *([key.hex(), value.hex()] for key, value in sorted(entries.items())),
    ]
    return [json.dumps(line).encode() + b"\n" for line in lines]


@given(
    st.sampled_from(list(ENTRIES)).flatmap(
        lambda key: st.tuples(st.just(key), mangled(st.just(ENTRIES[key])))
    )
)
def test_an_export_with_a_bad_record_under_a_matching_root_raises_only_typed_errors(entry):
    entries = ENTRIES | dict([entry])
    try:
        chain = imported(export_of(entries))
        chain.timers(), chain.schedules(), chain.prices
    except REFUSALS:
        return
    assert dict(state_entries(chain._ledger.state.store)) == entries


def test_a_refused_import_leaves_no_folder(tmp_path):
    (tmp_path / "export").write_bytes(b"".join([FIRST_LINE, *ENTRY_LINES[:-1]]))
    with pytest.raises(InvalidInput, match="cut short"):
        Chain.from_export(tmp_path / "export", tmp_path / "data")
    assert [path.name for path in tmp_path.iterdir()] == ["export"]


def test_the_longest_key_of_an_export_has_250_bytes():
    assert imported(export_of(ENTRIES | {b"z" * 250: b"value"})).height == CHAIN.height
    with pytest.raises(InvalidInput, match="too long"):
        imported([FIRST_LINE, *ENTRY_LINES, json.dumps(["7a" * 251, "00"]).encode()])

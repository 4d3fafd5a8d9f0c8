"""Traces as people save them."""

import pytest

from blocktimer.primitives.errors import InvalidInput
from blocktimer.simulate.arrivals import Actor, Arrival
from blocktimer.simulate.trace import read_trace
from tests.simulate.support import write

CLEAN = """class,actor,scheduled_at,due_height,gas_limit,gas_used,bid
café,Zoë,990,1000,250000,120000,500
games,arena one,995,1002,,45000,
"""
SEMICOLONS = CLEAN.replace(",", ";")

VARIANTS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "header case and spaces": CLEAN.replace(
        "due_height,gas_limit,gas_used", " Due Height ,GAS-LIMIT,gasUsed (cycles)"
    ),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n  \n"),
    "title": "Timers, March; all\nDue,soon\n\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "quoted thousands": CLEAN.replace("1000", '"1,000"').replace("250000", '"250,000"'),
    "thousands between semicolons": SEMICOLONS.replace("1000", "1,000"),
    "spaced thousands": CLEAN.replace("1000", "1 000").replace("250000", "250\u202f000"),
    "needless decimals": SEMICOLONS.replace("500\n", "500,0\n")
    .replace("250000", "250.000,00")
    .replace("990", "990.0"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "exponent with every digit": CLEAN.replace("250000", "2.50000E+05"),
    "short row": CLEAN.replace("45000,", "45000"),
    "not available": CLEAN.replace("45000,", "45000,N/A"),
    "header again": CLEAN.replace("games", CLEAN.splitlines()[0] + "\ngames"),
    "comment": CLEAN + "# exported, by hand\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
}


def read(folder, text):
    return read_trace(write(folder, text, "trace.csv"))


def test_a_clean_trace_gives_its_timers(tmp_path):
    trace, notes = read(tmp_path, CLEAN)

    assert trace.arrivals == [
        Arrival("café", Actor("", "Zoë", "Zoë"), 990, 1000, None, 250_000, 120_000, 500, None),
        Arrival("games", Actor("", "arena one", "arena one"), 995, 1002, None, None, 45_000, None, None),
    ]
    assert (trace.first_block, trace.last_block, notes) == (1000, 1002, [])


@pytest.mark.parametrize("name", VARIANTS)
def test_a_trace_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    assert read(tmp_path, VARIANTS[name]) == read(tmp_path, CLEAN)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_trace_in_a_windows_encoding_reads_like_the_clean_one(tmp_path, encoding):
    (path := tmp_path / "saved.csv").write_bytes(CLEAN.encode(encoding))

    assert read_trace(path) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("250000", "250.000", "row 2, column 'gas_limit': .*ambiguous"),
        ("250000", "2.5E+05", "row 2, column 'gas_limit': .*rounded"),
        ("250000", "250,000", "row 2, column 8: the header has 7"),
        ("45000", "45,000", "row 3, column 8: the header has 7"),
        ("45000", '"4,5"', "row 3, column 'gas_used': .*whole number"),
        ("45000", "lots", "row 3, column 'gas_used': .*'lots'"),
        ("45000", "4999", "row 3, column 'gas_used': .*between 5,000"),
        ("1002", "", "row 3, column 'due_height': .*needs a due height"),
        ("1002", "-1", "row 3, column 'due_height'"),
        ("995", "1002", "row 3, column 'scheduled_at': .*not before"),
        ("Zoë", '"Zoë', "row 2: a quote is never closed"),
        ("Zoë", "x" * 201, "row 2, column 'actor'"),
        ("due_height", "due_hieght", "no column is headed due_height; is it 'due_hieght'"),
        ("scheduled_at", "Due", "both give due_height"),
        (CLEAN, "due_height\n", "no timers"),
        (CLEAN, "", "no column is headed"),
        (CLEAN, "PK\x03\x04", "save the sheet as CSV"),
    ],
)
def test_a_bad_or_ambiguous_cell_is_named_by_row_and_column(tmp_path, old, new, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, CLEAN.replace(old, new))


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    with pytest.raises(InvalidInput, match="row 5, column 'Due'"):
        read(tmp_path, "Title\n\nDue\n\nsoon\n")


def test_a_total_row_is_left_out_with_a_note_but_a_class_named_total_is_not(tmp_path):
    trace, notes = read(tmp_path, CLEAN + "Total,,1985,2002,250000,165000,500\n\n")

    assert trace == read(tmp_path, CLEAN)[0]
    assert notes == ["Row 4 of the trace is taken for a total, and is not read"]
    assert len(read(tmp_path, "class,due\ntotal,5\ntotal,6\n")[0].arrivals) == 2


def test_a_column_that_is_not_read_gets_a_note(tmp_path):
    _, notes = read(tmp_path, "due_height,gas_limt,tx\n5,1,2\n")

    assert notes == [
        "The trace's column 'gas_limt' is not read; did you mean 'gas_limit'?",
        "The trace's column 'tx' is not read",
    ]


def test_an_actors_funds_are_stated_once_or_alike(tmp_path):
    trace, _ = read(tmp_path, "due;actor;funds\n5;a;\n6;a;12,5\n7;a;12.5\n")

    assert list(trace.funds.values()) == [12_500_000_000]
    with pytest.raises(InvalidInput, match="row 3, column 'funds'"):
        read(tmp_path, "due,actor,funds\n5,a,1\n6,a,2\n")

from decimal import Decimal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocktimer import InvalidInput
from blocktimer.cli.options import parse_settings
from blocktimer.files.numbers import parse_coins, parse_whole
from blocktimer.files.toml import MAX_TOML_BYTES, Coins, read_toml
from blocktimer.primitives.checks import MAX_AMOUNT
from blocktimer.primitives.money import format_coins


@given(st.integers(0, MAX_AMOUNT))
def test_every_amount_reads_back_as_it_is_printed(units):
    assert parse_coins(format_coins(units)) == units


@pytest.mark.parametrize(
    ("typed", "units"),
    [(" .5 ", 500_000_000), ("1e-9", 1), ("1 000", 10**12), (Decimal("8.2"), 8_200_000_000), (0, 0)],
)
def test_coins_are_exact(typed, units):
    assert parse_coins(typed) == units


@pytest.mark.parametrize("typed", ["", ".", "1,5", "0,500", "-1", "nan", "1e999", "1e-10", "9" * 5_000, True])
def test_other_amounts_are_refused(typed):
    with pytest.raises(InvalidInput, match="the amount"):
        parse_coins(typed)


@pytest.mark.parametrize("typed", ["1000", "1,000", "1_000", "1\u00a0000", "1'000", "1e3", "1000.0"])
def test_a_whole_number_may_be_written_in_many_ways(typed):
    assert parse_whole(typed, "it") == 1_000


@pytest.mark.parametrize(("typed", "message"), [("1.000", "ambiguous"), ("1.5", "whole"), ("10,00", "whole")])
def test_a_doubtful_whole_number_is_not_guessed(typed, message):
    with pytest.raises(InvalidInput, match=message):
        parse_whole(typed, "it")


def test_settings_take_numbers_words_addresses_and_none():
    one, two = "11" * 20, "AB" * 20
    typed = ["lane-cycles = 1e6", "policy=aging", f"deployers={one}, 0x{two}", "security_address=none"]
    assert parse_settings(typed) == {
        "lane_cycles": 1_000_000,
        "policy": "aging",
        "deployers": (f"0x{one}", f"0x{two.lower()}"),
        "security_address": None,
    }


class Row(msgspec.Struct):
    count: int
    price: Coins | None = None
    share: float = 0
    note: str = ""


class Sheet(msgspec.Struct):
    row: list[Row]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "s.toml").write_text(text, encoding="utf-8")
        return read_toml(tmp_path / "s.toml", Sheet)

    return read


def test_a_file_is_read_into_its_types(read):
    assert read('[[row]]\ncount = "1,000"\nprice = 0.1\nshare = 0.25') == Sheet([Row(1_000, 10**8, 0.25)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[row]]\ncount = 1\nnote = """\n\n"""\n[[row]]\ncount = 2\nnote = 3',
            "s.toml:8: note: Expected text in quotes",
        ),
        ("[[row]]\nCount = 1", "s.toml:2: unknown key 'Count'; did you mean 'count'"),
        ("[row]\ncount = 1", r"s.toml:1: row is a list; write \[\[row\]\]"),
        ("[[row]]\ncount =\u00a01", "line 2, column 8.*it has a no-break space there"),
        ("[[row]]\nnote = \u201cx\u201d", "it has a left double quotation mark there"),
        ("row = " + "[" * 5_000, "nested too deeply"),
        ("row = " + "9" * 5_000, "too many digits"),
        ("#" * (MAX_TOML_BYTES + 1), "larger than the limit"),
    ],
    ids=range(8),
)
def test_a_mistake_in_a_file_is_named(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)

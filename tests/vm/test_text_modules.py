"""`codecs` and `unicodedata` in an actor."""

import codecs
import sys
import unicodedata
import warnings

import pytest

from blocktimer import Chain, Reverted

SAME_AS_PYTHON = r"""
codecs.encode(b"\x00\xff", "hex"), codecs.decode("00ff".encode(), "hex_codec")
codecs.encode(b"abc", "base64"), codecs.decode(bytearray(b"YWJj"), "base64")
codecs.encode("Hello", "rot13"), codecs.decode("Uryyb", "rot_13")
codecs.encode("é€"), codecs.decode(memoryview(b"\xc3\xa9")), codecs.encode("é€", "cp1252")
codecs.encode("é", encoding="UTF-16BE"), codecs.decode(codecs.BOM_UTF8 + b"a", "utf-8-sig")
codecs.encode("é€", "ascii", "xmlcharrefreplace"), codecs.decode(b"\xff", "utf8", errors="replace")
codecs.decode(b"\\u00e9\\n\\\\q\\101\\N{BULLET}", "unicode_escape"), codecs.encode("é\n", "unicode-escape")
codecs.lookup("Latin-1").name, codecs.getencoder("utf-32-le")("a"), codecs.getdecoder("ascii")(b"ab")
[unicodedata.normalize(form, "e\u0301\ufb01\uac01") for form in ("NFC", "NFD", "NFKC", "NFKD")]
unicodedata.normalize("NFC", "a" + "\u0315\u0300" * 40), unicodedata.is_normalized("NFC", "e\u0301")
unicodedata.name("é"), unicodedata.name("\0", "none"), unicodedata.lookup("BULLET"), unicodedata.category("é")
unicodedata.numeric("½"), unicodedata.digit("²"), unicodedata.decimal("a", -1)
unicodedata.combining("\u0301"), unicodedata.bidirectional("a")
unicodedata.east_asian_width("日"), unicodedata.mirrored("("), unicodedata.decomposition("é")
""".strip().split("\n")


def run(chain, expression):
    source = f"import codecs, unicodedata\ndef run(payload):\n    return ascii(({expression})).encode()"
    return chain.call(chain.deploy(source), "run", gas_limit=1_000_000).output.decode()


def test_both_executors_give_what_python_gives(executor):
    expected = [eval(line, {"codecs": codecs, "unicodedata": unicodedata}) for line in SAME_AS_PYTHON]
    everything = f"[{', '.join(f'({line})' for line in SAME_AS_PYTHON)}]"
    assert run(Chain(executor=executor), everything) == ascii(expected)


@pytest.mark.parametrize("name", ["zlib", "bz2", "uu", "blocktimer_windows_1252"])
def test_a_codec_that_is_not_in_the_table_is_unknown(executor, name):
    with pytest.raises(Reverted, match="LookupError: unknown encoding"):
        run(Chain(executor=executor), f"codecs.decode(b'x', {name!r})")


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("codecs.register(len)", "it would change every actor"),
        ("codecs.register_error('strict', len)", "it would change every actor"),
        ("codecs.open('file')", "there are no files"),
        ("codecs.encode('a', 'punycode')", "choose from ascii, base64, cp1252"),
        ("codecs.encode('é', 'ascii', 'namereplace')", "unknown error handler name 'namereplace'"),
        ("codecs.encode(5)", "the value must be text, not an int"),
        ("codecs.encode('é' * 1_000_000, 'ascii', 'backslashreplace')", "ERR_OUT_OF_GAS"),
        ("unicodedata.normalize('NFKD', '\\ufdfa' * 10_000)", "ERR_OUT_OF_GAS"),
        ("unicodedata.normalize('NFC', '\\u0315\\u0300' * 5_000)", "ERR_OUT_OF_GAS"),
        ("unicodedata.is_normalized('NFD', '\\u0f73' * 5_000)", "ERR_OUT_OF_GAS"),
    ],
)
def test_in_process_they_are_cut_down_and_paid_for(expression, words):
    with pytest.raises(Reverted, match=words):
        run(Chain(), expression)


def test_a_lookup_imports_nothing_into_the_node():
    chain, before = Chain(), sys.modules.get("encodings.mac_farsi")
    with pytest.raises(Reverted, match="LookupError"):
        run(chain, "codecs.lookup('mac_farsi')")
    assert sys.modules.get("encodings.mac_farsi") is before


def test_an_odd_escape_decodes_whatever_the_process_does_with_warnings(executor):
    with warnings.catch_warnings(action="error"):
        output = run(Chain(executor=executor), r"codecs.decode(rb'\q\777\\8\8', 'unicode_escape')")
    assert output == ascii("\\q\u01ff\\8\\8")


def test_what_a_sandboxed_actor_registers_ends_with_its_call():
    chain = Chain(executor="sandbox")
    mine = "codecs.encode('é', 'ascii', 'mine')"
    assert run(chain, f"codecs.register_error('mine', lambda e: ('!', e.end)), {mine}") == "(None, b'!')"
    with pytest.raises(Reverted, match="unknown error handler"):
        run(chain, mine)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("import json, codecs", "actor.py:2: an actor cannot import codecs; use the encode, decode and hex"),
        ("from unicodedata import name", "actor.py:2: an actor cannot import unicodedata"),
    ],
)
def test_protocol_1_refuses_them_until_it_is_upgraded(statement, words):
    chain, source = Chain(protocol_version=1), f"def go(payload):\n    {statement}\n"
    with pytest.raises(Reverted, match=f"{words}.*needs protocol 2") as refused:
        chain.deploy(source)
    assert refused.value.receipt.code == "ERR_INVALID_ACTOR"
    chain.governance.update_config(protocol_version=2, at_height=5)
    chain.advance_to(6)
    chain.call(chain.deploy(source), "go")

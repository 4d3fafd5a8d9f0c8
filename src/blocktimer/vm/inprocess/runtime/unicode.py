"""`codecs` and `unicodedata`. The registry of codecs is the process's, so an actor has a fixed table."""

import codecs
import re
import unicodedata
from collections.abc import Callable
from encodings.aliases import aliases
from types import SimpleNamespace
from typing import Any

from blocktimer.vm.actor.values import a_or_an, exact_scalar
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.algorithms import pick
from blocktimer.vm.inprocess.runtime.sizes import built, reserve, size

_FOR_TEXT = """ascii cp1252 latin_1 raw_unicode_escape unicode_escape utf_16 utf_16_be utf_16_le utf_32
    utf_32_be utf_32_le utf_8 utf_8_sig"""
_TRANSFORMS = {"base64_codec": bytes, "hex_codec": bytes, "rot_13": str}
"""With the type that each takes, in both directions."""
_CODECS = {name: codecs.lookup(name) for name in (*_FOR_TEXT.split(), *_TRANSFORMS)}
_ERRORS = "backslashreplace ignore replace strict surrogateescape surrogatepass xmlcharrefreplace"
_LONGEST_NAME = 40

_ESCAPE = re.compile(rb"""\\(?:([4-7][0-7][0-7])|([^\n\\'"abfnrtvxuUN0-7])|.)""", re.DOTALL)
_DECOMPOSED = {"NFC": "NFD", "NFD": "NFD", "NFKC": "NFKD", "NFKD": "NFKD"}
_PIECE = 32
_MARKS_IN_A_ROW = re.compile(rb"[^\0]{8,}")


def _exact(value: Any, kind: type, what: str) -> Any:
    """A subclass could lie about its length, or run its own code inside the codec."""
    if type(value) is kind:
        return value
    if not isinstance(value, str if kind is str else bytes | bytearray | memoryview):
        raise TypeError(f"{what} must be {'text' if kind is str else 'bytes'}, not {a_or_an(value)}")
    return built(exact_scalar(value))


def _codec_named(encoding: Any) -> str:
    given = _exact(encoding, str, "the encoding")[:_LONGEST_NAME]
    name = given.lower().replace("-", "_").replace(" ", "_")
    if (name := aliases.get(name, name)) not in _CODECS:
        known = ", ".join(sorted(info.name for info in _CODECS.values()))
        raise LookupError(f"unknown encoding: {given!a}; choose from {known}")
    return name


def _convert(name: str, data: Any, errors: Any, *, is_encoding: bool) -> tuple[Any, int]:
    """The result, and the length of what it was made from."""
    charge(costs.CONVERSION)
    if (errors := _exact(errors, str, "errors")) not in _ERRORS.split():
        raise LookupError(f"unknown error handler name {errors[:_LONGEST_NAME]!a}; choose from {_ERRORS}")
    data = _exact(data, _TRANSFORMS.get(name, str if is_encoding else bytes), "the value")
    is_slow = errors != "strict" or name in ("rot_13", "unicode_escape")
    charge(len(data) * (costs.CONVERTED_SLOWLY if is_slow else costs.CONVERTED))
    convert: Callable[..., Any] = _CODECS[name].encode if is_encoding else _CODECS[name].decode
    given = _ESCAPE.sub(_without_warning, data) if name == "unicode_escape" and not is_encoding else data
    result, _ = convert(given, "strict" if name in _TRANSFORMS else errors)
    return built(result), len(data)


def _without_warning(escape: re.Match[bytes]) -> bytes:
    """Python warns of these, and the process decides whether a warning is printed or raised."""
    large_octal, unknown = escape.groups()
    if large_octal:
        return rb"\u%04x" % int(large_octal, 8)
    return b"\\" + escape[0] if unknown else escape[0]


def _encode(obj: Any, encoding: Any = "utf-8", errors: Any = "strict") -> Any:
    return _convert(_codec_named(encoding), obj, errors, is_encoding=True)[0]


def _decode(obj: Any, encoding: Any = "utf-8", errors: Any = "strict") -> Any:
    return _convert(_codec_named(encoding), obj, errors, is_encoding=False)[0]


def _lookup(encoding: Any, /) -> SimpleNamespace:
    charge(costs.CONVERSION)
    name = _codec_named(encoding)

    def encode(data: Any, errors: Any = "strict", /) -> tuple[Any, int]:
        return _convert(name, data, errors, is_encoding=True)

    def decode(data: Any, errors: Any = "strict", /) -> tuple[Any, int]:
        return _convert(name, data, errors, is_encoding=False)

    return SimpleNamespace(name=_CODECS[name].name, encode=encode, decode=decode)


def _normalize(form: Any, unistr: Any, /) -> str:
    form, text = _exact(form, str, "the form"), _exact(unistr, str, "the value")
    charge(costs.CONVERSION + size(form) + size(text))
    if form not in _DECOMPOSED:
        raise ValueError("invalid normalization form")
    if not text.isascii():
        _pay_for_normalizing(_DECOMPOSED[form], text)
    return unicodedata.normalize(form, text)


def _pay_for_normalizing(form: Any, text: str) -> None:
    """One character can become 18, and Python may sort a row of combining marks in quadratic time."""
    classes = bytearray()
    for start in range(0, len(text), _PIECE):
        piece = unicodedata.normalize(form, text[start : start + _PIECE])
        charge(costs.NORMALIZED * len(piece))
        classes += bytes(map(unicodedata.combining, piece))
    reserve(len(classes))
    charge(sum(len(row) ** 2 for row in _MARKS_IN_A_ROW.findall(classes)) // costs.MARK_SWAPS_PER_CYCLE)


CODECS = {
    **pick(codecs, "BOM_UTF8 BOM_UTF16_BE BOM_UTF16_LE BOM_UTF32_BE BOM_UTF32_LE"),
    "decode": _decode,
    "encode": _encode,
    "getdecoder": lambda encoding: _lookup(encoding).decode,
    "getencoder": lambda encoding: _lookup(encoding).encode,
    "lookup": _lookup,
}
NORMALIZING = {
    "is_normalized": lambda form, unistr, /: str.__eq__(_normalize(form, unistr), unistr),
    "normalize": _normalize,
}

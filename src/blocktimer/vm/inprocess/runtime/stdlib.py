"""The standard modules that an actor may import, each cut down to what is deterministic and metered."""

import __future__

import abc
import base64
import binascii
import collections
import collections.abc
import contextlib
import dataclasses
import enum
import hashlib
import hmac
import json
import re
import string
import struct
import sys
import types
import typing
import unicodedata
from collections.abc import Callable
from typing import Any

from blocktimer.vm.actor.frame import ACTOR_MODULE
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime import algorithms, copying, encoding, patterns, unicode
from blocktimer.vm.inprocess.runtime.access import ReadOnlyModule, shared_module, writable
from blocktimer.vm.inprocess.runtime.addresses import masked
from blocktimer.vm.inprocess.runtime.algorithms import pick
from blocktimer.vm.inprocess.runtime.callbacks import callback
from blocktimer.vm.inprocess.runtime.hashing import settle_dataclass
from blocktimer.vm.inprocess.runtime.iterators import Counted, gathered
from blocktimer.vm.inprocess.runtime.sizes import reserve, size, weigh
from blocktimer.vm.inprocess.runtime.unpaid import skim

_HASHES = "blake2b blake2s md5 sha1 sha224 sha256 sha384 sha3_224 sha3_256 sha3_384 sha3_512 sha512"
_BASE64 = """b16decode b16encode b64decode b64encode standard_b64decode standard_b64encode urlsafe_b64decode
    urlsafe_b64encode"""
_TYPING = """TYPE_CHECKING Annotated Any Callable ClassVar Collection DefaultDict Deque Dict Final FrozenSet
    Generator Generic Iterable Iterator List Literal Mapping MutableMapping MutableSequence NamedTuple Never
    NewType NoReturn NotRequired Optional ParamSpec Protocol Required Self Sequence Set Tuple Type TypeAlias
    TypeGuard TypeVar TypedDict Union cast final overload AbstractSet AnyStr Awaitable Container Counter
    Hashable MutableSet OrderedDict Sized SupportsInt Text runtime_checkable"""
_CONTAINER_KINDS = """Callable Collection Container Generator Hashable Iterable Iterator Mapping
    MutableMapping MutableSequence MutableSet Sequence Set Sized"""
_CHARACTER_FACTS = """bidirectional category combining decimal decomposition digit east_asian_width lookup
    mirrored name numeric"""


def _linear(native: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*arguments: Any, **options: Any) -> Any:
        cycles = costs.ENCODING
        for argument in (*arguments, *options.values()) if options else arguments:
            # Enough for a result of twice the size.
            cycles += len(argument) // 4 if type(argument) is bytes else 2 * size(argument)
        charge(cycles)
        return native(*arguments, **options)

    return apply


def _deep(native: Callable[..., Any]) -> Callable[..., Any]:
    def apply(value: Any, /, **options: Any) -> Any:
        # These copy in Python, at several times the price of a walk.
        for _ in range(3):
            weigh(value)
        charge(costs.ENCODING)
        return native(value, **{name: callback(factory) for name, factory in options.items()})

    return apply


def _packing(native: Callable[..., Any]) -> Callable[..., Any]:
    def apply(layout: Any, /, *arguments: Any, **options: Any) -> Any:
        text = layout.decode("latin-1") if isinstance(layout, bytes) else layout
        charge(costs.NATIVE_CALL + len(text))
        if text[:1] not in ("<", ">", "!") and re.search("[lLnNP]", text):
            raise struct.error("native sizes differ between machines; start the format with < or >")
        reserve(struct.calcsize(text), per_cycle=2)
        result = native(text, *arguments, **options)
        return Counted(result, struct.calcsize(text)) if hasattr(result, "__next__") else result

    return apply


_STRUCT = pick(struct, "calcsize iter_unpack pack pack_into unpack unpack_from", _packing)


def _compiled_struct(layout: Any) -> types.SimpleNamespace:
    bound = {name: types.MethodType(function, layout) for name, function in _STRUCT.items()}
    return types.SimpleNamespace(format=layout, size=bound.pop("calcsize")(), **bound)


def _dataclass(cls: Any = None, /, **options: Any) -> Any:
    if cls is None:
        return lambda cls: _dataclass(cls, **options)
    charge(costs.GENERATED_CLASS + costs.GENERATED_FIELD * len(vars(cls).get("__annotations__", ())))
    had_hash, had_doc = vars(cls).get("__hash__") is not None, bool(cls.__doc__)
    if not had_doc:
        # The generated docstring prints the defaults.
        skim([vars(cls).get(name) for name in vars(cls).get("__annotations__", ())])
    made = dataclasses.dataclass(writable(cls), **options)
    settle_dataclass(made, had_hash)
    if not had_doc:
        made.__doc__ = masked(made.__doc__)
    return made


def _namedtuple(typename: str, field_names: Any, **options: Any) -> Any:
    names = (
        field_names.replace(",", " ").split() if isinstance(gathered(field_names), str) else list(field_names)
    )
    charge(costs.GENERATED_CLASS + costs.GENERATED_FIELD * len(names))
    skim([typename, names])
    return collections.namedtuple(typename, names, **options, module=ACTOR_MODULE)


def _new_hash(name: str, data: bytes = b"") -> Any:
    if name not in _HASHES.split():
        raise ValueError(f"unsupported hash type {skim(name)}")
    return hashlib.new(name, data)


def _hmac(native: Callable[..., Any]) -> Callable[..., Any]:
    def apply(key: bytes, msg: bytes = b"", digestmod: Any = "") -> Any:
        return native(key, msg, (digestmod() if callable(digestmod) else _new_hash(digestmod)).name)

    return _linear(apply)


_EXPORTS: dict[str, dict[str, Any]] = {
    "__future__": pick(__future__, "annotations division print_function"),
    "abc": pick(abc, "ABC ABCMeta abstractmethod"),
    "base64": pick(base64, _BASE64, _linear),
    "binascii": {
        **pick(binascii, "a2b_hex b2a_hex crc32 hexlify unhexlify", _linear),
        "Error": binascii.Error,
    },
    "bisect": algorithms.BISECT,
    "cbor2": {
        "dumps": lambda value, *, canonical=True: encoding.encode_cbor(value),
        "loads": encoding.decode_cbor,
        "CBORDecodeError": ValueError,
        "CBORError": ValueError,
    },
    "codecs": unicode.CODECS,
    "collections": {**pick(collections, "Counter OrderedDict defaultdict deque"), "namedtuple": _namedtuple},
    "collections.abc": pick(collections.abc, _CONTAINER_KINDS),
    "contextlib": pick(contextlib, "nullcontext suppress"),
    "copy": {"copy": copying.shallow_copy, "deepcopy": copying.deep_copy},
    "dataclasses": {
        **pick(dataclasses, "KW_ONLY FrozenInstanceError InitVar field fields is_dataclass"),
        **pick(dataclasses, "asdict astuple", _deep),
        "dataclass": _dataclass,
        "replace": _linear(dataclasses.replace),
    },
    "enum": pick(enum, "Enum Flag IntEnum IntFlag StrEnum auto unique"),
    "functools": algorithms.FUNCTOOLS,
    "hashlib": {**pick(hashlib, _HASHES, _linear), "new": _linear(_new_hash)},
    "heapq": algorithms.HEAPQ,
    "hmac": {**pick(hmac, "digest new", _hmac), "compare_digest": _linear(hmac.compare_digest)},
    "itertools": algorithms.ITERTOOLS,
    "json": {"dumps": encoding.encode_json, "loads": encoding.decode_json, **pick(json, "JSONDecodeError")},
    "math": algorithms.MATH,
    "operator": algorithms.OPERATOR,
    "re": patterns.RE,
    "string": pick(
        string,
        "ascii_letters ascii_lowercase ascii_uppercase digits hexdigits printable punctuation whitespace",
    ),
    "struct": {**_STRUCT, "Struct": _compiled_struct, "error": struct.error},
    "types": pick(types, "SimpleNamespace"),
    "typing": pick(typing, _TYPING),
    "unicodedata": {
        **pick(unicodedata, _CHARACTER_FACTS, _linear),
        **pick(unicodedata, "unidata_version"),
        **unicode.NORMALIZING,
    },
}
_EXPORTS["collections"]["abc"] = shared_module("collections.abc", _EXPORTS["collections.abc"])
_EXPORTS["json"]["decoder"] = shared_module("json.decoder", pick(json, "JSONDecodeError"))

STANDARD_MODULES: dict[str, ReadOnlyModule] = {
    name: shared_module(name, names) for name, names in _EXPORTS.items()
}

# `dataclasses` resolves annotations that are text, such as "ClassVar[int]", in the module of the class.
_annotation_scope = sys.modules.setdefault(ACTOR_MODULE, types.ModuleType(ACTOR_MODULE))
vars(_annotation_scope).update(
    pick(dataclasses, "KW_ONLY InitVar"), ClassVar=typing.ClassVar, typing=typing, dataclasses=dataclasses
)

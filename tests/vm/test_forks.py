"""Ordinary Python gives one result, in any process and whatever ran there before."""

import json
import re
import sys

import pytest

from tests.trust.processes import output_of
from tests.vm.forks import FORKED, HISTORIES, PROGRAMS, STEADY, results

# Measured on release 1, which ran on Python 3.11.
RELEASED_CYCLES = {
    "message": 8238,
    "own address": 8016,
    "key like an address": 7998,
    "text like an address": 8083,
    "padded": 8201,
    "functions": 8410,
    "objects": 8493,
    "a function's module": 8017,
    "a host call's module": 8017,
    "an enum's name": 8620,
    "plain repr": 8024,
    "distinct keys": 10241,
    "keys in separate sets": 9833,
    "colliding numbers": 16681,
    "names": 8393,
    "a careless __eq__": 8210,
    "an __eq__ that reads storage": 8225,
    "frozen dataclasses": 10617,
    "views of text": 8446,
    "constants": 8018,
    "flags": 8873,
    "cached": 8117,
    "structs": 8066,
    "an abstract class": 8178,
    "registering what fits": 8196,
    "extending by an iterator": 156782,
    "a protocol": 8122,
    "a long path": 308187,
    "a long sequence": 8458,
    "annotations": 14000,
}
# Python 3.14 words these differently, and text has a price.
REWORDED = {"message", "objects"} if sys.version_info >= (3, 13) else set()
IN_THE_SANDBOX = {
    "cut by name": "b'1 <blocktimer_actor._O object at 0x[0-9a-f]{6,7}> %'",
    "views": r"\((\[(\d+(, )?){40}\](, )?){3}\)",
    "annotations": re.escape(ascii(([2, 3], ["a", "_C__b"], (1,), {"y": 1}))),
}


@pytest.fixture(scope="module")
def here():
    return results()


@pytest.mark.parametrize(("seed", "history"), list(enumerate(HISTORIES[1:], start=1)))
def test_another_hash_seed_and_another_past_give_the_same_cycles_and_roots(here, seed, history):
    assert json.loads(output_of("-m", "tests.vm.forks", history, 2, PYTHONHASHSEED=str(seed))) == here


@pytest.fixture(scope="module")
def sandboxed():
    return results(protocol_version=2, executor="sandbox")


@pytest.mark.parametrize(("seed", "history"), [(1, "cold"), (2, "queried")])
def test_the_sandbox_too_gives_the_same_cycles_and_roots(sandboxed, seed, history):
    printed = output_of("-m", "tests.vm.forks", history, 2, "sandbox", PYTHONHASHSEED=str(seed))
    assert json.loads(printed) == sandboxed


def test_the_sandbox_fails_only_what_outgrows_its_stack_or_its_32_bit_sizes(sandboxed):
    assert [name for name in PROGRAMS if sandboxed[name][0]] == ["a long path", "a long sequence"]


def test_what_never_forked_costs_what_it_did_in_release_1(here):
    assert {name: here[name][1] for name in STEADY.keys() - REWORDED} == {
        name: cycles for name, cycles in RELEASED_CYCLES.items() if name not in REWORDED
    }


def test_no_address_is_left_and_only_the_hook_is_refused(here):
    assert [name for name in FORKED if re.search("0x0*[1-9a-f]", here[name][2])] == []
    assert [name for name in PROGRAMS if here[name][0]] == ["a subclass hook"]


@pytest.mark.parametrize(
    ("name", "result"),
    [
        ("own address", ("<a at 0x1234567>",)),
        ("key like an address", ("<a at 0x1234567>",)),
        ("text like an address", ("['<a at 0x1234567>']", "<a at 0x1234567>")),
        ("cut by name", b"1 <blocktimer_actor._O object at 0x000000000000 %"),
        ("colliding text", (30, [True] * 30, False)),
        ("colliding in the body", [4, 0] * 6),
        ("colliding dataclasses", 30),
        ("a name among colliding keys", (18, 7)),
        ("names", (1, 2, 1)),
        ("a key that changes", (True, True, False)),
        ("views", (list(range(40)), sorted(range(40), key=str), list(range(40)))),
        ("constants", (True, True, True)),
        ("typing's identity", True),
        ("a pattern's identity", (True, True)),
        ("annotations", ([1, 2, 3, 4, 6, 7, 8, "missing"], ["a", "_C__b"], (1,), {"y": 1})),
    ],
)
def test_the_one_result_is_the_right_one(here, sandboxed, name, result):
    assert here[name][2] == ascii(result)
    assert re.fullmatch(IN_THE_SANDBOX.get(name) or re.escape(ascii(result)), sandboxed[name][2])

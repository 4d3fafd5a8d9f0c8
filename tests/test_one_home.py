"""Code asks a policy or the rules for a trait. It never asks which policy or which version it has met."""

import ast
import re
from pathlib import Path

import pytest

import blocktimer
from blocktimer.rules.params import POLICIES

SOURCE = Path(blocktimer.__file__).parent
POLICY_HOMES = ("timers/policies/", "rules/params.py")
# The genesis leaves version 1 out of what it stores, as release 1 did.
VERSION_HOMES = ("rules/versions.py", "ledger/genesis.py")

POLICY_CLASSES = {name.title() for name in POLICIES}
A_VERSION = re.compile(r"""protocol(_version)?['"\])]*$|(rules|rules_for\(.*\))\.version$|^version$""")
A_FIXED_VERSION = re.compile(r"\b(PROTOCOL_\d+|NEWEST|VERSIONS\[)")


def choices_in(source):
    """The operands of each thing that chooses: a comparison, a match, a table's keys, or a test of a kind."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare():
                yield node.lineno, [node.left, *node.comparators]
            case ast.Match():
                patterns = [part for case in node.cases for part in ast.walk(case.pattern)]
                yield node.lineno, [node.subject, *(part for part in patterns if isinstance(part, ast.expr))]
            case ast.Dict():
                yield from ((key.lineno, [key]) for key in node.keys if key)
            case ast.Call(func=ast.Name("isinstance" | "issubclass") | ast.Attribute(attr="startswith")):
                yield node.lineno, node.args


def members(operands):
    """With `x in (a, b)`, a and b count as operands."""
    return [member for operand in operands for member in getattr(operand, "elts", [operand])]


def policy_tests(source):
    return [
        line
        for line, operands in choices_in(source)
        for member in members(operands)
        if (isinstance(member, ast.Constant) and member.value in POLICIES)
        or ast.unparse(member) in POLICY_CLASSES
    ]


def version_tests(source):
    found = []
    for line, operands in choices_in(source):
        texts = [ast.unparse(member) for member in members(operands)]
        with_a_number = any(map(A_VERSION.search, texts)) and any(map(str.isdigit, texts))
        if with_a_number or (len(texts) > 1 and any(map(A_FIXED_VERSION.match, texts))):
            found.append(line)
    return found


def script_tests(source):
    """Scripts and style sheets have no reason to name a policy at all."""
    named = re.compile(rf"\b({'|'.join(POLICIES)})\b|protocol_version\s*[<>=!]")
    return [number for number, line in enumerate(source.splitlines(), 1) if named.search(line)]


@pytest.mark.parametrize(
    ("find", "pattern", "homes"),
    [
        (policy_tests, "*.py", POLICY_HOMES),
        (version_tests, "*.py", VERSION_HOMES),
        (script_tests, "*.js", ()),
        (script_tests, "*.css", ()),
    ],
)
def test_no_policy_or_version_is_tested_for_outside_its_home(find, pattern, homes):
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob(pattern)}
    assert files
    assert [
        f"{name}:{line}"
        for name, path in files.items()
        if not name.startswith(homes)
        for line in find(path.read_text(encoding="utf-8"))
    ] == []


@pytest.mark.parametrize(
    ("find", "source"),
    [
        (policy_tests, "params.policy == 'aging'"),
        (policy_tests, "name not in ('fifo', other)"),
        (policy_tests, "match wait:\n case Wait(policy='auction'): pass"),
        (policy_tests, "WIDTHS = {'fifo': 4}"),
        (policy_tests, "isinstance(policy, Auction)"),
        (version_tests, "block.params.protocol_version >= 2"),
        (version_tests, "1 == block.rules.version"),
        (version_tests, "params['protocol_version'] in (1, 2)"),
        (version_tests, "block.rules is PROTOCOL_1"),
        (version_tests, "match rules.version:\n case 1: pass"),
        (script_tests, 'if (params.policy === "auction") show();'),
    ],
)
def test_each_way_of_asking_is_found(find, source):
    assert find(source)

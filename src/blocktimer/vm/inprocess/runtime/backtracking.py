"""The most steps that one attempt at a regular expression can take, known before it starts."""

from typing import Any, NamedTuple

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge

_MOST_UNCERTAIN_REPEATS = 16
_UNAFFORDABLE = 2**63


class Bound(NamedTuple):
    steps: int
    ways: int
    """How often a piece can succeed, and so how often the rest of the pattern is tried after it."""


def worst_case(pieces: Any, length: int) -> Bound:
    """For a parsed pattern, on any text of this length."""
    steps, ways = 1, 1
    for operator, argument in pieces:
        piece = _piece(operator.name, argument, length)
        steps, ways = min(steps + ways * piece.steps, _UNAFFORDABLE), min(ways * piece.ways, _UNAFFORDABLE)
    return Bound(steps, ways)


def _piece(kind: str, argument: Any, length: int) -> Bound:
    charge(costs.NATIVE_CALL)
    match kind:
        case "LITERAL" | "NOT_LITERAL" | "ANY" | "AT" | "FAILURE":
            return Bound(1, 1)
        case "IN":
            return Bound(len(argument), 1)
        case "GROUPREF":
            return Bound(1 + length, 1)
        case "SUBPATTERN":
            return worst_case(argument[-1], length)
        case "ASSERT" | "ASSERT_NOT":
            return Bound(sum(worst_case(argument[-1], length)), 1)
        case "BRANCH":
            choices = [worst_case(choice, length) for choice in argument[-1]]
            return Bound(sum(choice.steps for choice in choices), sum(choice.ways for choice in choices))
        case "MAX_REPEAT" | "MIN_REPEAT":
            return _repeat(argument[0], argument[1], worst_case(argument[2], length), length)
    raise ValueError("an actor's pattern has no conditional, atomic or possessive parts; rewrite it")


def _repeat(least: int, most: int, body: Bound, length: int) -> Bound:
    if body.ways == 1:
        # Past the least number, a turn that consumes nothing is the last.
        most = min(most, least + length + 1)
        return Bound(1 + most * body.steps, most - least + 1)
    if most > _MOST_UNCERTAIN_REPEATS:
        raise ValueError("a repeat around a repeat or a choice can take forever; split the text first")
    arrivals = [body.ways**turns for turns in range(most + 1)]
    return Bound(1 + body.steps * sum(arrivals[:-1]), sum(arrivals[least:]))

"""Operators that can take long or make something large. Small integers are handled inline and skip these."""

import math
import operator
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.iterators import SET_VIEWS, TEXT, appended, spread
from blocktimer.vm.inprocess.runtime.sizes import adopted, as_count, built, require_bits, reserve, size
from blocktimer.vm.inprocess.runtime.text import percent_format
from blocktimer.vm.inprocess.runtime.unpaid import bounded

Binary: TypeAlias = Callable[[Any, Any], Any]

_SEQUENCES = (str, bytes, bytearray, list, tuple, deque)
_VIEWS = frozenset({*SET_VIEWS, *(view for base in SET_VIEWS for view in base.__subclasses__())})
_COMPARE_VALUES = (operator.and_, operator.iand, operator.xor, operator.ixor)
_GROWABLE = (list, bytearray, deque, dict)


def long_arithmetic(left: int, right: int) -> int:
    """The cycles for schoolbook multiplication or division."""
    return (1 + left.bit_length() // 256) * (1 + right.bit_length() // 256)


def _combined(native: Binary, left: Any, right: Any) -> Any:
    if type(left) in _VIEWS or type(right) in _VIEWS:
        # The order of the result may have to come from an operand that can be read only once.
        left, right = (list(side) if hasattr(type(side), "__next__") else side for side in (left, right))
        if native in _COMPARE_VALUES and all(issubclass(type(side), SET_VIEWS[1]) for side in (left, right)):
            bounded(left)
    result = native(left, right)
    return adopted(result, left, right) if type(result) is set else built(result)


def _linear(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if type(left) is float:
            return built(native(left, right))
        charge(size(left) + size(right))
        return _combined(native, left, right)

    return apply


def _extending(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if not isinstance(left, _GROWABLE):
            return built(native(left, right)) if native is operator.iadd else _combined(native, left, right)
        # A subclass, such as Counter, may also walk over its own items.
        charge(costs.GUARDED_OPERATION + size(right) + (0 if type(left) in _GROWABLE else size(left)))
        if native is operator.iadd and getattr(type(left), "__iadd__", None) is list.__iadd__:
            return native(left, appended(left, right))
        return native(left, right if isinstance(left, bytearray) else spread(right))

    return apply


def _multiplying(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            charge(long_arithmetic(left, right))
        elif isinstance(left, _SEQUENCES):
            return native(left, _repeats(left, right))
        elif isinstance(right, _SEQUENCES):
            return native(_repeats(right, left), right)
        return built(native(left, right))

    return apply


def _repeats(sequence: Any, times: Any) -> Any:
    charge(costs.GUARDED_OPERATION)
    reserve(len(sequence) * as_count(times), costs.BYTES_PER_CYCLE if isinstance(sequence, TEXT) else 1)
    return times


def dividing(native: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            charge(long_arithmetic(left, right))
        elif isinstance(left, (str, bytes, bytearray)) and native in (operator.mod, operator.imod):
            return percent_format(left, right)
        return built(native(left, right))

    return apply


def shift_left(left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int) and left:
        require_bits(left.bit_length() + right)
    return built(left << right)


def power(base: Any, exp: Any, mod: Any = None) -> Any:
    if not (isinstance(base, (int, float)) and isinstance(exp, (int, float))):
        return built(pow(base, exp, mod))
    if mod is not None:
        if isinstance(exp, int) and isinstance(mod, int):
            steps = max(exp.bit_length(), mod.bit_length() if exp < 0 else 1)
            charge(4 * steps * long_arithmetic(mod, mod))
        return built(pow(base, exp, mod))
    if isinstance(base, float) or isinstance(exp, float) or exp < 0:
        return _float_power(base, exp)
    require_bits((abs(base).bit_length() - 1) * exp)
    charge(exp.bit_length())
    return built(base**exp)


def _float_power(base: float, exponent: float) -> float:
    """Exact, then rounded once, because the platform's `pow` may differ in the last bit."""
    if exponent == 0.5:
        return math.sqrt(base)
    if any(isinstance(number, float) and not math.isfinite(number) for number in (base, exponent)):
        return math.pow(base, exponent)
    if exponent != int(exponent):
        raise ValueError("a fractional power differs between machines; use a whole exponent or math.sqrt")
    exact = Fraction(base)
    words = 1 + max(exact.numerator.bit_length(), exact.denominator.bit_length()) * abs(int(exponent)) // 256
    charge(min(10 * costs.NATIVE_CALL + words * math.isqrt(words) * 4, 2**63))
    return float(exact ** int(exponent))


def add(left: Any, right: Any) -> Any:
    return built(left + right)


OPERATORS: dict[str, Binary] = {
    "add": add,
    "sub": _linear(operator.sub),
    "mul": _multiplying(operator.mul),
    "floordiv": dividing(operator.floordiv),
    "mod": dividing(operator.mod),
    "pow": power,
    "lshift": shift_left,
    "and_": _linear(operator.and_),
    "or_": _linear(operator.or_),
    "xor": _linear(operator.xor),
    "iadd": _extending(operator.iadd),
    "isub": _linear(operator.isub),
    "imul": _multiplying(operator.imul),
    "ifloordiv": dividing(operator.ifloordiv),
    "imod": dividing(operator.imod),
    "ipow": power,
    "ilshift": shift_left,
    "iand_": _linear(operator.iand),
    "ior_": _extending(operator.ior),
    "ixor": _linear(operator.ixor),
}

"""What a value costs to build, copy, compare or print."""

from collections.abc import Collection
from typing import Any

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.costs import BYTES_PER_CYCLE, MAX_INT_BITS, MAX_LENGTH, SHORT_TEXT
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.addresses import is_only_data, masked
from blocktimer.vm.inprocess.runtime.iterators import COLLECTIONS, SET_VIEWS, TEXT
from blocktimer.vm.inprocess.runtime.sets import OrderedSet, Set
from blocktimer.vm.inprocess.runtime.unpaid import HOLDERS, UNKNOWN, ask, skim

_ATOMS = frozenset({type(None), bool, float})
_FLAT = (int, *TEXT)
_HASHED: tuple[type[Any], ...] = (dict, OrderedSet, *SET_VIEWS)
_ONLY_INTS = frozenset({int, bool})
PLAIN_TEXT = frozenset({str, bytes})


def size(value: Any) -> int:
    """The cycles for one shallow pass over a value."""
    if isinstance(value, TEXT):
        return len(value) // BYTES_PER_CYCLE
    if isinstance(value, int):
        return value.bit_length() // 64
    return len(value) if isinstance(value, COLLECTIONS) else 0


def as_count(value: Any) -> int:
    """The length that native code would read from this argument."""
    return max(0, value.__index__()) if hasattr(type(value), "__index__") else 0


def reserve(length: int, per_cycle: int = BYTES_PER_CYCLE) -> None:
    """Pay for a value of this length before it is built."""
    charge(min(length // per_cycle, 2**63))
    if length > MAX_LENGTH:
        raise OverflowError(f"a value may hold at most {MAX_LENGTH:,} bytes or items; split it up")


def require_bits(bits: int) -> None:
    if bits > MAX_INT_BITS:
        raise OverflowError(f"integers stop at {MAX_INT_BITS:,} bits; use smaller numbers")


def built(value: Any) -> Any:
    """Pay for the result of an operation that cannot have made much more than it was given."""
    if type(value) is float or (type(value) in PLAIN_TEXT and len(value) <= SHORT_TEXT):
        return value
    cycles = costs.GUARDED_OPERATION
    if isinstance(value, int):
        bits = value.bit_length()
        require_bits(bits)
        cycles += bits // 64
    elif isinstance(value, TEXT):
        if len(value) > MAX_LENGTH:
            reserve(len(value))
        cycles += len(value) // BYTES_PER_CYCLE
    elif isinstance(value, COLLECTIONS):
        cycles += len(value)
    elif type(value) is set:
        return adopted(value)
    charge(cycles)
    return value


def adopted(native: set[Any], *operands: Any) -> Set:
    """Operators on dict views return native sets. Members that print alike keep the order of the operands."""
    members = list(native)
    weigh(members)
    if is_only_data(members):
        return Set(sorted(members, key=repr))
    places: dict[Any, int] = {}
    for operand in operands:
        # The operator has just paid for the same pass.
        items, _ = ask(list, operand)
        for item in () if items is UNKNOWN else items:
            places.setdefault(_identity(item), len(places))
    members.sort(key=lambda member: places.get(_identity(member), -1))
    return Set(sorted(members, key=lambda member: masked(repr(member))))


def _identity(member: Any) -> Any:
    """A view of items makes a new pair each time."""
    return tuple(map(id, member)) if type(member) is tuple else id(member)


def weigh(value: Any, parents: tuple[int, ...] = ()) -> bool:
    """Pay for a walk over everything inside a value, and tell whether all of it is plain data.

    The charges come during the walk, because lists that share parts can be exponentially large.
    """
    if isinstance(value, _FLAT) or type(value) in _ATOMS:
        charge(costs.NATIVE_CALL + size(value))
        return not isinstance(value, memoryview)
    if (parts := _parts(value)) is None or id(value) in parents:
        charge(costs.NATIVE_CALL)
        if parts is None and issubclass(type(value), HOLDERS):
            skim(value)
        return False
    if len(parents) >= costs.MAX_DATA_DEPTH:
        raise too_deep()
    plain = isinstance(value, (*COLLECTIONS, OrderedSet))
    for items in parts:
        plain &= _weigh_items(items, (*parents, id(value)))
    return plain


def too_deep() -> ValueError:
    return ValueError(f"data may nest at most {costs.MAX_DATA_DEPTH} levels deep; flatten it")


def _parts(value: Any) -> tuple[Collection[Any], ...] | None:
    if isinstance(value, dict):
        return dict.keys(value), dict.values(value)
    if isinstance(value, COLLECTIONS):
        return (value,)
    if isinstance(value, OrderedSet):
        return (value._members,)
    if isinstance(value, BaseException):
        return (value.args,)
    if fields := getattr(type(value), "__dataclass_fields__", None):
        return ([getattr(value, name, None) for name in fields],)
    return None


def _weigh_items(items: Collection[Any], parents: tuple[int, ...]) -> bool:
    charge(costs.NESTED_CONTAINER + 2 * len(items))
    kinds = set(map(type, items))
    if kinds <= _ONLY_INTS:
        charge(sum(map(int.bit_length, items)) // 64)
    elif kinds <= PLAIN_TEXT:
        charge(sum(map(len, items)) // BYTES_PER_CYCLE)
    else:
        return all([weigh(item, parents) for item in items])  # noqa: C419 - every item has to be paid for
    return True


def compared(value: Any) -> Any:
    """The left side of a comparison, which bounds the work."""
    if type(value) in PLAIN_TEXT:
        if len(value) > SHORT_TEXT:
            charge(len(value) // BYTES_PER_CYCLE)
    elif type(value) is not int and type(value) not in _ATOMS:
        weigh(value)
    return value


def searched(container: Any) -> Any:
    """The right side of `in`."""
    if type(container) is not dict and not isinstance(container, _HASHED):
        compared(container)
    return container


def shifted(container: Any) -> Any:
    """A container whose items move up or down to open or close a gap."""
    if isinstance(container, COLLECTIONS + TEXT) and not isinstance(container, dict):
        charge(len(container) // costs.ITEMS_MOVED_PER_CYCLE)
    return container

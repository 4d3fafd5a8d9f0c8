"""Metered `itertools`, `functools`, `heapq`, `bisect`, `math` and `operator`."""

import bisect
import functools
import heapq
import itertools
import math
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any

from blocktimer.vm.actor.own_modules import OwnModule
from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.access import get_attribute, writable
from blocktimer.vm.inprocess.runtime.builtins import applying, sort
from blocktimer.vm.inprocess.runtime.calls import metered, metered_key
from blocktimer.vm.inprocess.runtime.iterators import Counted, gathered, lazy, link, spread
from blocktimer.vm.inprocess.runtime.operators import OPERATORS, add, long_arithmetic
from blocktimer.vm.inprocess.runtime.sizes import as_count, built, compared, require_bits, reserve, shifted
from blocktimer.vm.inprocess.runtime.unpaid import bounded


def pick(
    module: ModuleType, names: str, wrap: Callable[[Any], Any] = lambda native: native
) -> dict[str, Any]:
    return {name: wrap(getattr(module, name)) for name in names.split()}


def _combinatoric(native: Callable[..., Any]) -> Callable[..., Any]:
    def create(iterable: Any, r: Any = None) -> Counted:
        pool = tuple(gathered(iterable))
        width = len(pool) if r is None else as_count(r)
        reserve(width, per_cycle=1)
        return Counted(native(pool, r), width)

    return create


def _product(*iterables: Any, repeat: Any = 1) -> Counted:
    width = len(iterables) * as_count(repeat)
    reserve(width, per_cycle=1)
    return Counted(itertools.product(*map(gathered, iterables), repeat=repeat), width)


def _tee(iterable: Any, n: Any = 2, /) -> tuple[Counted, ...]:
    reserve(costs.NATIVE_CALL * as_count(n), per_cycle=1)
    return tuple(map(Counted, itertools.tee(link(iterable), n)))


def _comparable(key: Any) -> Callable[[Any], Any]:
    measure = metered_key(key)
    return bounded if measure is None else lambda item: bounded(measure(item))


_chain = lazy(itertools.chain)
vars(_chain)["from_iterable"] = lambda iterables: itertools.chain.from_iterable(map(link, link(iterables)))

ITERTOOLS = {
    **pick(itertools, "compress islice pairwise", lazy),
    **pick(itertools, "dropwhile filterfalse starmap takewhile", applying),
    **pick(itertools, "combinations combinations_with_replacement permutations", _combinatoric),
    "accumulate": lambda iterable, func=None, *, initial=None: Counted(
        itertools.accumulate(link(iterable), metered(func or add), initial=initial)
    ),
    "chain": _chain,
    "count": lambda start=0, step=1: Counted(map(built, itertools.count(start, step))),
    "cycle": lambda iterable: Counted(itertools.cycle(link(iterable))),
    "groupby": lambda iterable, key=None: Counted(itertools.groupby(link(iterable), _comparable(key))),
    "product": _product,
    "repeat": lambda *arguments, **options: Counted(itertools.repeat(*arguments, **options)),
    "tee": _tee,
    "zip_longest": lambda *iterables, fillvalue=None: Counted(
        itertools.zip_longest(*map(link, iterables), fillvalue=fillvalue), len(iterables)
    ),
}


def _lru_cache(maxsize: Any = 128, typed: Any = False) -> Any:
    if callable(maxsize):
        return _lru_cache()(maxsize)
    return lambda function: functools.lru_cache(maxsize, typed)(metered(function))


def _no_module(wrapped: Any) -> Any:
    """Wrapping copies a `__dict__`, and that of an actor's own module leads to the meter."""
    if issubclass(type(wrapped), OwnModule):
        raise TypeError("a module cannot be wrapped; wrap one of its functions")
    return wrapped


FUNCTOOLS = {
    **pick(functools, "cached_property cmp_to_key"),
    "cache": _lru_cache(None),
    "lru_cache": _lru_cache,
    "partial": lambda function, /, *arguments, **options: functools.partial(
        metered(function), *arguments, **options
    ),
    "reduce": lambda function, items, *initial: functools.reduce(metered(function), Counted(items), *initial),
    "total_ordering": lambda cls: functools.total_ordering(writable(cls)),
    "wraps": lambda wrapped: lambda wrapper: functools.update_wrapper(writable(wrapper), _no_module(wrapped)),
}


def _logarithmic(native: Callable[..., Any]) -> Callable[..., Any]:
    def apply(a: Any, *arguments: Any, **options: Any) -> Any:
        charge(costs.NATIVE_CALL + costs.NESTED_ITEM * len(a).bit_length())
        if native.__name__.startswith("insort"):
            shifted(a)
        if "key" in options:
            options["key"] = metered_key(options["key"])
        return native(a, *map(compared, arguments), **options)

    return apply


HEAPQ = {
    **pick(heapq, "heappop heappush heappushpop heapreplace", _logarithmic),
    "heapify": lambda items: heapq.heapify(compared(items)),
    "merge": lambda *iterables, **options: iter(sort(_chain(*iterables), **options)),
    "nlargest": lambda n, iterable, key=None: sort(iterable, key=key, reverse=True)[: max(0, n)],
    "nsmallest": lambda n, iterable, key=None: sort(iterable, key=key)[: max(0, n)],
}

BISECT = pick(bisect, "bisect bisect_left bisect_right insort insort_left insort_right", _logarithmic)


def _number_theory(native: Callable[..., int], *identity: int) -> Callable[..., int]:
    def step(*numbers: int) -> int:
        charge(sum(4 * long_arithmetic(number, number) for number in map(operator.index, numbers)))
        result: int = built(native(*numbers))
        return result

    return (lambda *numbers: functools.reduce(step, numbers, *identity)) if identity else step


def _falling(n: int, k: int | None = None) -> Any:
    k = n if k is None else k
    if 0 <= k <= n:
        require_bits(k * max(1, n.bit_length() - 3))
        charge(k)
    return built(math.perm(n, k))


def _choose(n: int, k: int) -> Any:
    if (smaller := min(k, n - k)) > 0:
        require_bits(smaller * ((n // smaller).bit_length() - 1))
        charge(costs.NESTED_ITEM * smaller)
    return built(math.comb(n, k))


MATH = {
    **pick(math, "ceil copysign e fabs floor fmod frexp inf isclose isfinite isinf isnan ldexp modf nan pi"),
    **pick(math, "sqrt tau trunc"),
    "comb": _choose,
    "factorial": lambda n: _falling(n),
    "fsum": lambda numbers: math.fsum(spread(numbers)),
    "gcd": _number_theory(math.gcd, 0),
    "isqrt": _number_theory(math.isqrt),
    "lcm": _number_theory(math.lcm, 1),
    "perm": _falling,
    "pow": lambda base, exponent: OPERATORS["pow"](float(base), float(exponent)),
    "prod": lambda numbers, *, start=1: functools.reduce(OPERATORS["mul"], spread(numbers), start),
}


def _attribute_getter(*paths: str) -> Callable[[Any], Any]:
    def read(owner: Any) -> Any:
        charge(costs.NATIVE_CALL * len(paths))
        values = tuple(functools.reduce(get_attribute, path.split("."), owner) for path in paths)
        return values[0] if len(values) == 1 else values

    return read


OPERATOR = {
    **pick(operator, "abs index is_ is_not itemgetter neg not_ rshift truediv truth"),
    **pick(operator, "eq ge gt le lt ne", lambda native: lambda left, right: native(compared(left), right)),
    **{name: guard for name, guard in OPERATORS.items() if not name.startswith("i")},
    "attrgetter": _attribute_getter,
}

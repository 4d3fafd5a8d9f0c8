"""Metered `copy`."""

import copy
from typing import Any

from blocktimer.vm.inprocess import costs
from blocktimer.vm.inprocess.frame import charge
from blocktimer.vm.inprocess.runtime.sets import OrderedSet
from blocktimer.vm.inprocess.runtime.sizes import size, weigh
from blocktimer.vm.inprocess.runtime.unpaid import check_stack


class _ChargingMemo(dict[int, Any]):
    """`deepcopy` looks up everything that it meets, even inside objects, where `weigh` does not go."""

    def get(self, key: int, default: Any = None, /) -> Any:
        charge(2 * costs.NATIVE_CALL)
        check_stack()
        return super().get(key, default)

    def __setitem__(self, key: int, made: Any, /) -> None:
        charge(size(made))
        super().__setitem__(key, made)


def shallow_copy(x: Any) -> Any:
    charge(costs.ENCODING + size(x))
    return x.copy() if isinstance(x, OrderedSet) else copy.copy(x)


def deep_copy(x: Any, memo: Any = None) -> Any:
    weigh(x)
    return copy.deepcopy(x, memo if isinstance(memo, _ChargingMemo) else _ChargingMemo())

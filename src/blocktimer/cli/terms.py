"""A timer's options as scenarios and commands state them, turned into those that `Chain` takes."""

from collections.abc import Callable, Mapping
from typing import Any

from blocktimer.files.times import Span, Time, plain_cron
from blocktimer.primitives.errors import InvalidInput
from blocktimer.rules import plan_refusals


def timer_options(stated: Mapping[str, Any], now_ms: Callable[[], int]) -> dict[str, Any]:
    """A span as `every` or `grace` goes by the clock, and one as `at_ms` counts from now."""
    options = {name: value for name, value in stated.items() if value is not None}
    for name in ("every", "grace"):
        if isinstance(options.get(name), Time):
            raise InvalidInput(f"{name} is a length, not a date; give blocks, or a span such as 30d")
        if isinstance(options.get(name), Span):
            if f"{name}_ms" in options:
                raise plan_refusals.exclusive(name, f"{name}_ms")
            options[f"{name}_ms"] = options.pop(name)
    if isinstance(options.get("at_ms"), Span):
        options["at_ms"] += now_ms()
    if "cron" in options:
        options["cron"] = plain_cron(options["cron"])
    # A transaction holds plain numbers.
    return {name: int(value) if _is_number(value) else value for name, value in options.items()}


def _is_number(value: object) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)

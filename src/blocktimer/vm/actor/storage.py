"""Raw storage calls, kept in step with a plain class's attributes, which share the same keys."""

from typing import Any

from blocktimer.vm.actor.crossing import to_value
from blocktimer.vm.actor.frame import running


def get_state(key: Any) -> Any:
    frame, key = running.frame, to_value(key)
    if frame.attributes is not None:
        frame.attributes.save_key(key)
    return frame.tools.ask(frame.host.get_state, key)


def set_state(key: Any, value: Any) -> None:
    frame, key = running.frame, to_value(key)
    frame.tools.ask(frame.host.set_state, key, to_value(value))
    if frame.attributes is not None:
        frame.attributes.forget_key(key)


def delete_state(key: Any) -> None:
    frame, key = running.frame, to_value(key)
    frame.tools.ask(frame.host.delete_state, key)
    if frame.attributes is not None:
        frame.attributes.forget_key(key)


def scan_state_prefix(prefix: Any, limit: Any = 100, after: Any = None) -> list[tuple[bytes, bytes]]:
    frame = running.frame
    if frame.attributes is not None:
        frame.attributes.save()
    pairs = frame.tools.ask(frame.host.scan_state_prefix, to_value(prefix), to_value(limit), to_value(after))
    return [(key, value) for key, value in pairs]

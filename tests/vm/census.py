"""An actor that describes all that the guest's modules hold, one value to a line."""

CENSUS = """
import collections, functools, types

sys, gc, threading = map(__import__, ("sys", "gc", "threading"))
_SCALARS = (type(None), bool, int, float, str, bytes, bytearray)

def _parts(value):
    if isinstance(value, (dict, types.MappingProxyType)):
        return [(key if type(key) in _SCALARS else at, item) for at, (key, item) in enumerate(value.items())]
    if isinstance(value, (list, tuple, collections.deque)):
        return enumerate(value)
    if isinstance(value, (set, frozenset)):
        return [("size", len(value)), ("text", sorted(item for item in value if type(item) is str))]
    if isinstance(value, type):
        return [*vars(value).items(), ("subclasses", sorted(map(type.__repr__, type.__subclasses__(value))))]
    if isinstance(value, types.FunctionType):
        return enumerate((value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)))
    if isinstance(value, functools._lru_cache_wrapper):
        return [("cached", value.cache_info().currsize)]
    if isinstance(value, (types.ModuleType, threading.local)):
        return vars(value).items()
    return enumerate(gc.get_referents(value))

def census():
    lines, seen = [], {id(globals()): None, id(sys.modules[__name__]): None}
    pending = collections.deque([*sorted(sys.modules.items()), ("object", object)])
    while pending:
        path, value = pending.popleft()
        if type(value) in _SCALARS:
            lines.append(f"{path} = {value!a:.60}")
        elif id(value) not in seen:
            seen[id(value)] = value
            pending.extend((f"{path}.{name}", part) for name, part in list(_parts(value)))
    for start in range(0, len(lines), 1_000):
        pvm_host.emit_event("lines", ascii(lines[start : start + 1_000]))
"""

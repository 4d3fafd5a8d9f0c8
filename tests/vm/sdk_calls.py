"""Calls of everything that an actor can reach in the SDK, with wrong and huge arguments.

As a program, it makes them on a chain in a process with little memory, and prints what each one did.
"""

import importlib
import inspect
import json
import pkgutil
import random
import resource
import sys
from contextlib import suppress

import cowboy_sdk
from msgspec.structs import force_setattr

from blocktimer import COIN, Chain, Reverted
from blocktimer.rules.versions import PROTOCOL_1
from blocktimer.vm import PythonExecutor

GAS = 200_000
MODULES = [
    module.name
    for module in pkgutil.iter_modules(cowboy_sdk.__path__)
    if not module.name.startswith("_") and module.name not in ("testing", "mock_host")
]
ORDINARY = [
    *("None", "True", "0", "1", "8", "-1", "1.5", "'pay'", "'cbor'", "'json'", "'/a'", "b''", "b'key'"),
    *("bytes(20)", "bytes(32)", "[]", "[1, 2]", "[(1, 2)]", "('GET',)", "{}", "{'kind': 1, 'cid': 'ab'}"),
    *("pvm_host.self_address()", "sdk.Address(bytes(20))", "sdk.capture()", "_Model(1)", "_Model"),
    *("_function", "_Thing"),
]
WRONG = [
    *("5 * 10**12", "2 * 10**9", "-(10**12)", "2**4000", "float('nan')", "'\\ud800'", "_Index()"),
    *("'x' * 300_000", "bytes(300_000)", "[0] * 30_000", "range(10**12)", "sdk.BoundedRange(10**12)"),
    *("_doubled(list)", "_doubled(lambda pair: dict(enumerate(pair)))", "_Reduced()", "_cycle()"),
    *("_nested(300)", "_nested(5_000)", "b'\\x81' * 5_000", "b'[' * 5_000", "b'\\x9b' + b'\\xff' * 8"),
    *("_Thing()", "[_Thing(), _function]", "{_Thing(): 1}", "{'b', 'a', 'c'}", "_Actor._actor_methods"),
    *("sdk.Address", "sdk.Address.ZERO", "sdk.timer", "sdk.send", "sdk.Retry.BACKOFF_SEQUENCE", "json.dumps"),
]
ARGUMENTS = ORDINARY + WRONG
INSTANCES = {
    "ActorCallBuilder": "kind(bytes(20)).method('f')",
    "ActorRef": "kind(pvm_host.self_address())",
    "Address": "kind(bytes(20))",
    "BlockHeight": "kind(5)",
    "BoundedIterator": "kind([1, 2])",
    "BoundedRange": "kind(3)",
    "CowboyModel": "_Model(1)",
    "GuardedValue": "kind('key')",
    "RunnerResult": "kind({'text': '[1]'})",
    "SortedMap": "kind([(1, 2)])",
    "StructuredResult": "kind({}, _Model)",
    "TaskHandle": "kind('task', 0)",
    "TokenId": "kind(bytes(32))",
    "WatchtowerClient": "kind(pvm_host.self_address())",
    "_ActorStorage": "_Actor().storage",
    "_RunnerAwaitable": "kind('llm')",
    "ordered_set": "kind([1, 2])",
}

SHAPES = """
def _doubled(join):
    value = 0
    for _ in range(60):
        value = join((value, value))
    return value

def _nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value
"""
ACTOR = f"""
import json
import cowboy_sdk as sdk

class _Thing:
    pass

class _Index:
    def __index__(self):
        return 2 * 10**9

class _Reduced:
    def __cbor_reduce__(self):
        return _doubled(list)

class _Model(sdk.CowboyModel):
    value: int

@sdk.actor
class _Actor:
    def first(self, payload): pass
    def second(self, payload): pass
    def third(self, payload): pass

def _function(*arguments, **options):
    return 1

{SHAPES}
def _cycle():
    value = []
    value.append(value)
    return value

def _argument(number):
{chr(10).join(f"    if number == {number}: return {text}" for number, text in enumerate(ARGUMENTS))}

def _instance(name, kind):
{chr(10).join(f"    if name == {name!r}: return {text}" for name, text in INSTANCES.items())}
    return kind() if isinstance(kind, type) else kind

def _find(module, name):
IMPORTS

def _call(module, name, method, positional, named):
    target = _find(module, name)
    if method:
        target = getattr(_instance(name, target), method)
    result = target(*map(_argument, positional), **{{key: _argument(n) for key, n in named.items()}})
    # What a decorator's arguments do shows only once it is applied.
    return result(_function) if type(result) is type(_function) and result is not _function else result

def first(payload):
    return _Actor().first(payload)

def go(payload):
    try:
        text = repr(_call(*json.loads(payload)))
    except Exception as error:
        text = repr([type(error), [part for part in error.args if type(part) is str]])
    output = text[:300].encode("ascii", "replace")
    try:
        pvm_host.set_state(b"last", output)
    except pvm_host.HostError:
        pass
    return output
"""


def _routines(owner):
    return {
        name: value
        for name, member in vars(owner).items()
        if inspect.isfunction(value := getattr(member, "__func__", member)) and name not in _CLOSED
    }


_CLOSED = {
    "__init__",
    "__init_subclass__",
    "__hash__",
    "__await__",
    "__aenter__",
    "__aexit__",
    "__annotate_func__",
}


def callables():
    """(module, name, method, parameters). Private ones too, as nothing keeps an actor from them."""
    for module in MODULES:
        real = importlib.import_module(f"cowboy_sdk.{module}")
        for name, value in sorted(vars(real).items()):
            if getattr(value, "__module__", None) != real.__name__ or not callable(value) or name[:2] == "__":
                continue
            if not isinstance(value, type):
                yield module, name, "", _parameters(value, bound=False)
                continue
            yield module, name, "", _parameters(value.__init__, bound=True)
            for method, function in _routines(value).items():
                static = isinstance(vars(value)[method], staticmethod)
                yield module, name, method, _parameters(function, bound=not static)


def _parameters(function, *, bound):
    return list(inspect.signature(function).parameters.values())[bound:]


def source():
    names = {(module, name) for module, name, _, _ in callables()}
    lines = []
    for module in MODULES:
        # Some modules share their name with a function, so only `from` reaches them.
        lines += [f"    if module == {module!r}:", "        pass"]
        lines += [
            f"        if name == {name!r}: from cowboy_sdk.{module} import {name} as found"
            for owner, name in sorted(names)
            if owner == module
        ]
    return ACTOR.replace("IMPORTS", "\n".join([*lines, "    return found"]))


def calls(seed, each, *, mistakes=True):
    """Most arguments are ordinary, so that a wrong one gets past the checks."""
    chance = random.Random(seed)
    for module, name, method, parameters in callables():
        for _ in range(each if parameters else 1):
            positional, named = [], {}
            wrong = chance.choice(parameters or [None])
            for parameter in parameters:
                if mistakes and (parameter is wrong or chance.random() < 0.1):
                    number = len(ORDINARY) + chance.randrange(len(WRONG))
                elif parameter.default is parameter.empty or chance.random() < 0.2:
                    number = _fitting(parameter, chance)
                else:
                    continue
                if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL) or (
                    parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.default is parameter.empty
                ):
                    positional.append(number)
                else:
                    named[parameter.name] = number
            yield module, name, method, positional, named


def _fitting(parameter, chance):
    """An argument of the declared type, more often than not."""
    declared = f"{parameter.annotation} {parameter.name}"
    hints = {"ddress": "bytes(20)", "target": "bytes(20)", "bytes": "b'key'", "int": "8", "str": "'pay'"}
    fitting = [text for hint, text in hints.items() if hint in declared]
    return ORDINARY.index(fitting[0] if fitting and chance.random() < 0.8 else chance.choice(ORDINARY))


def describe(call):
    module, name, method, positional, named = call
    shown = [ARGUMENTS[number] for number in positional]
    shown += [f"{key}={ARGUMENTS[number]}" for key, number in named.items()]
    return f"{module}.{name}{'.' if method else ''}{method}({', '.join(shown)})"


def cap_memory(megabytes):
    resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


def main(version, seed, each, disturbed):
    """If `disturbed`, queries come first, and then each call loads the actor's module anew."""
    plan, text = list(calls(seed, each)), source()
    cap_memory(1_000)
    # Each runaway would take seconds to use up the free steps of protocol 1.
    force_setattr(PROTOCOL_1.costs.sdk_steps, "free", 100_000)
    chain = Chain(protocol_version=version)
    actor = chain.deploy(text, fund=COIN)
    if disturbed:
        for call in plan[::-3]:
            with suppress(Reverted):
                chain.query(actor, "go", json.dumps(call).encode())
        program = PythonExecutor().prepare(text)
        assert any(program.idle.values())
        program.may_be_reused = False
        program.idle.clear()
    for call in plan:
        try:
            receipt = chain.call(actor, "go", json.dumps(call).encode(), gas_limit=GAS)
        except Reverted as failure:
            receipt = failure.receipt
        print(json.dumps([describe(call), receipt.code, receipt.output.decode(), receipt.cycles_used]))
    chain.advance()
    print(json.dumps(chain.state_root.hex()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

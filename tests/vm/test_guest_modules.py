"""Nothing can be imported once the guest is sealed, so all that its modules need has to be there already."""

import encodings
import hashlib
import hmac
import pkgutil
from ast import literal_eval

import pytest

from blocktimer.vm.actor.imports import MODULES
from blocktimer.vm.inprocess.imports import find_module
from blocktimer.vm.sandbox.executor import SandboxExecutor
from tests.vm import fake_host


def in_guest(source, argument=None):
    """What the source's `_run` gives for that."""
    entry = "\ndef run(payload): return ascii(_run(eval(payload))).encode()"
    actor = fake_host.deploy(source + entry, executor=SandboxExecutor())
    return literal_eval(actor.output("run", ascii(argument).encode(), cycles=10**9).decode())


def test_every_name_that_an_actor_can_import_in_process_is_there():
    wanted = [(module, name) for module in MODULES for name in find_module(module, None).__all__]
    source = "def _run(all): return [(m, n) for m, n in all if n not in dir(__import__(m, fromlist=(n,)))]"
    assert (len(wanted) > 300, in_guest(source, wanted)) == (True, [])


ABSENT_IMPORTS = """
sys, dis = __import__("sys"), __import__("dis")

def _imports(code):
    if dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
        yield from (one.argval for one in dis.get_instructions(code) if one.opname == "IMPORT_NAME")
    for constant in code.co_consts:
        if type(constant) is type(code):
            yield from _imports(constant)

def _functions(owner, module):
    for value in list(vars(owner).values()):
        value = getattr(value, "fget", None) or getattr(value, "__func__", value)
        if getattr(value, "__module__", None) != module:
            continue
        if isinstance(value, type) and value is not owner and not isinstance(owner, type):
            yield from _functions(value, module)
        elif type(value) is type(_functions):
            yield value

def _run(packages):
    return sorted({
        (module, function.__name__, name)
        for module in sys.modules if module.partition(".")[0] in packages
        for function in _functions(sys.modules[module], module)
        for name in _imports(function.__code__)
        if name and name not in sys.modules and f"{module.partition('.')[0]}.{name}" not in sys.modules
    })
"""


def test_only_a_command_line_imports_what_is_absent():
    packages = [*MODULES, "_collections_abc", "annotationlib", "blocktimer", "cowboy_sdk"]
    assert in_guest(ABSENT_IMPORTS, packages) == [("base64", "main", "getopt")]


EVERY_CALL = """
import itertools

_MAKERS = int, "a".lower, b"ab".lower, [1, 2].copy, {"a": 1}.copy, lambda: type("A", (), {}), lambda: repr

def _run(modules):
    returned, missing = 0, set()
    for module in map(__import__, modules):
        for name, function in list(vars(module).items()):
            if name[0] == "_" or name == "main" or not callable(function):
                continue
            for makers in ((), *zip(_MAKERS), *itertools.product(_MAKERS, repeat=2)):
                try:
                    repr(function(*(make() for make in makers)))
                    returned += 1
                except ImportError as error:
                    missing.add((module.__name__, name, error.name))
                except Exception:
                    pass
    return returned, sorted(missing)
"""


def test_no_public_function_misses_a_module_that_native_code_imports():
    returned, missing = in_guest(EVERY_CALL, [name for name in MODULES if name != "pvm_host"])
    assert (returned > 1_000, missing) == (True, [])


TEXT = "aé€Жλ日本한"
CODECS = f"""
def _run(names):
    return {{name: (data := {TEXT!r}.encode(name, "replace"), data.decode(name)) for name in names}}
"""


def is_for_text(codec):
    try:
        return bool(TEXT.encode(codec, "replace"))
    except (LookupError, UnicodeError):
        return False


def test_every_text_codec_works_as_on_the_host():
    names = [module.name for module in pkgutil.iter_modules(encodings.__path__) if is_for_text(module.name)]
    exec(CODECS, host := {})
    assert len(names) > 100
    assert in_guest(CODECS, names) == host["_run"](names)


@pytest.mark.parametrize(
    "expression",
    [
        "'bücher.example'.encode('idna'), b'xn--bcher-kva'.decode('idna')",
        "'\\N{BULLET}'.encode('ascii', 'namereplace'), b'\\\\N{BULLET}'.decode('unicode-escape')",
        "(1 << 40_000) // 3**9_000 % 1_000, divmod(7**30_000, 5**9_000)[1] % 1_000",
        "f'{1234567:n} {1234.5:,.2f}', 'ß'.casefold(), 'é'.isidentifier()",
    ],
)
def test_what_the_interpreter_imports_for_itself_is_there(expression):
    assert in_guest(f"def _run(_): return {expression}") == eval(expression)


@pytest.mark.parametrize("name", sorted(hashlib.algorithms_guaranteed))
def test_each_hash_that_python_guarantees_works(name):
    size = (8,) if name.startswith("shake") else ()
    source = f"import hashlib\ndef _run(name): return hashlib.new(name, b'a').digest(*{size})"
    assert in_guest(source, name) == hashlib.new(name, b"a").digest(*size)
    if not size:
        source = (
            "import hmac\ndef _run(n): return hmac.digest(b'k', b'a', n), hmac.new(b'k', b'a', n).digest()"
        )
        assert in_guest(source, name) == (hmac.digest(b"k", b"a", name),) * 2

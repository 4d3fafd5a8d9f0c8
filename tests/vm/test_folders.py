"""Actors of several files, on both executors."""

import json
from textwrap import dedent

import pytest

from blocktimer import Chain, Reverted
from blocktimer.primitives.errors import InvalidActor
from blocktimer.vm.actor.syntax.bundle import MAX_FILES, Bundle, joined
from blocktimer.vm.executors import executor_named
from tests.vm.actors import COUNTERS, SDK_CLASS
from tests.vm.fake_host import BOB


def folder(main, **others):
    """`shop__prices` is `shop/prices.py`, and `shop__init` is the package's own file."""
    paths = {name: name.replace("__", "/").replace("/init", "/__init__") + ".py" for name in others}
    return joined({"main.py": dedent(main)} | {paths[name]: dedent(text) for name, text in others.items()})


def showing(expression, imports):
    return f"import json\n{imports}\ndef show(payload):\n    return json.dumps({expression}).encode()\n"


def shown(actor):
    outcome = actor.call("show")
    assert outcome.failure is None, outcome.failure
    return json.loads(outcome.output)


@pytest.fixture
def refusal(executor):
    def prepare(text):
        with pytest.raises(InvalidActor) as refused:
            executor_named(executor).prepare(text, "shop")
        return str(refused.value)

    return prepare


LIBRARY = {
    "rates": "RATE = 2\n_HIDDEN = 9",
    "shop__init": "from .prices import PRICE\n__all__ = ['PRICE', 'tax']",
    "shop__prices": "from ..rates import RATE\nPRICE = 10 * RATE",
    "shop__tax": "from . import prices\nfrom shop.deep.er import ONE\nTAX = prices.PRICE + ONE",
    "shop__deep__er": "from ... import rates\nONE = rates.RATE - 1",
}


@pytest.mark.parametrize(
    ("imports", "expression", "expected"),
    [
        ("import rates, shop.tax", "[rates.RATE, shop.PRICE, shop.tax.TAX]", [2, 20, 21]),
        ("import shop.deep.er as one\nfrom shop.deep import er", "[one.ONE, one is er]", [1, True]),
        ("from . import rates\nfrom .shop.prices import PRICE as P", "[rates.RATE, P]", [2, 20]),
        ("from shop import *\nfrom rates import *", "[PRICE, tax.TAX, RATE]", [20, 21, 2]),
        ("import shop.deep", "[repr(shop.deep), hasattr(shop, 'tax')]", ["<module 'shop.deep'>", False]),
    ],
)
def test_modules_import_one_another_in_every_form(deploy, imports, expression, expected):
    assert shown(deploy(folder(showing(expression, imports), **LIBRARY))) == expected


def test_a_body_runs_once_in_each_frame_and_nothing_of_it_lasts(deploy):
    main = """
        import a, b, state
        def show(payload):
            import late
            state.count += 1
            state.bump()
            state.runs.append("show")
            return str([state.count, state.runs]).replace("'", '"').encode()
    """
    state = "count = 0\nruns = []\ndef bump():\n    global count\n    count += 10"
    others = {name: f"from state import runs\nruns.append('{name}')" for name in ("a", "b", "late")}
    actor = deploy(folder(main, state=state, **others))
    assert [shown(actor) for _ in range(3)] == [[11, ["a", "b", "late", "show"]]] * 3


@pytest.mark.parametrize(
    "change", ["state.count += 1", "state.count = True", "state.new = 1", "del state.count", "import late"]
)
def test_a_call_costs_and_sees_the_same_whatever_the_last_one_did_to_a_module(deploy, change):
    main = f"""
        import state
        def show(payload):
            seen = str([state.count, hasattr(state, "new")]).encode()
            {change}
            return seen
    """
    actor, results = deploy(folder(main, state="count = 1", late="x = [0] * 500")), set()
    for _ in range(3):
        results.add((actor.call("show").output, actor.cycles))
    assert [output for output, _ in results] == [b"[1, False]"]


def test_each_call_pays_for_the_bodies_that_it_imports(deploy):
    def cycles(turns):
        actor = deploy(folder(showing("1", "import work"), work=f"for _ in range({turns}): pass"))
        shown(actor), shown(actor)
        return actor.cycles

    assert cycles(2_000) - cycles(1_000) > 1_000


def test_a_cycle_works_as_far_as_it_does_in_python(deploy, world):
    ping = "import pong\ndef ping(n):\n    return pong.pong(n - 1) if n else 'ping'"
    pong = "import main, ping\ndef pong(n):\n    return ping.ping(n - 1) if n else main.WORD"
    main = showing("ping.ping(3)", "import ping\nWORD = 'end'")
    assert shown(deploy(folder(main, ping=ping, pong=pong))) == "end"
    too_early = folder(showing("1", "import a"), a="from b import B\nA = 1", b="from a import A\nB = 1")
    with pytest.raises(AssertionError, match="cannot import name 'A' from 'a'; the two import each other"):
        deploy(too_early)


def test_a_module_whose_body_failed_is_run_again(deploy):
    main = """
        import state
        for _ in range(2):
            try:
                import broken
            except ValueError:
                pass
        def show(payload):
            return str(state.tries).encode()
    """
    broken = "import state\nstate.tries += 1\nraise ValueError"
    assert shown(deploy(folder(main, state="tries = 0", broken=broken))) == 2


def test_a_dataclass_reads_its_annotations_in_its_own_module(deploy):
    model = """
        from __future__ import annotations
        from dataclasses import dataclass
        from typing import ClassVar
        @dataclass
        class Item:
            kind: ClassVar[str] = "item"
            size: int = 1
    """
    main = showing("dataclasses.asdict(model.Item(5))", "import dataclasses, model")
    assert shown(deploy(folder(main, model=model))) == {"size": 5}


WRAPPERS = "def init(p):\n    return {0}().init(p)\ndef handle_timer(p):\n    return {0}().handle_timer(p)\n"
SDK_BASE = SDK_CLASS.replace("@actor\n", "")
SPLITS = {
    "imported entry points": ("from app import init, handle_timer", COUNTERS["functions"]),
    "a star": ("from app import *", COUNTERS["functions"]),
    "aliases": ("import app\ninit = app.init\nhandle_timer = app.handle_timer", COUNTERS["functions"]),
    "an imported class": ("from app import Counter as Mine", COUNTERS["class"]),
    "a base of the same name": ("import app\nclass Counter(app.Counter):\n    pass", COUNTERS["class"]),
    "a renamed base": ("from app import Counter as Base\nclass Mine(Base):\n    pass", COUNTERS["class"]),
    "an imported SDK class": ("from app import Counter", SDK_CLASS),
    "an SDK base": ("from app import Counter, actor\n@actor\nclass Mine(Counter):\n    pass", SDK_BASE),
    "wrappers": ("from app import Counter\n" + WRAPPERS.format("Counter"), SDK_CLASS),
    "wrappers by module": ("import app\n" + WRAPPERS.format("app.Counter"), SDK_CLASS),
    "listed wrappers": ("from app import *\n__all__ = ['init', 'handle_timer']", COUNTERS["wrappers"]),
}


@pytest.mark.parametrize(("main", "app"), SPLITS.values(), ids=SPLITS)
def test_the_actor_may_lie_in_another_module(deploy, main, app):
    actor = deploy(folder(main, app=app))
    assert [call[0] for call in actor.calls].count("schedule_timer") == 1
    assert [actor.fire().failure for _ in range(2)] == [None, None]
    assert actor.storage[b"count"] == b"\x02"
    assert actor.code.handlers == {"handle_timer"}
    assert actor.call("handle_timer", sender=BOB).failure.code == "ERR_UNAUTHORIZED"


def test_an_imported_function_is_a_handler_only_if_main_lists_it(deploy):
    main = """
        import bank
        from bank import pay_out, total
        shortcut = bank.pay_out
        made = bank.make()
        __all__ = ["total"]
    """
    bank = """
        def pay_out(payload): return b"paid"
        def total(payload): return b"7"
        def make():
            def handler(payload): return b"made"
            return handler
    """
    actor = deploy(folder(main, bank=bank))
    assert (actor.call("total").output, actor.call("made").output) == (b"7", b"made")
    for helper in ("pay_out", "shortcut", "bank"):
        assert actor.call(helper).failure.code == "ERR_NO_SUCH_HANDLER"


def test_a_continuation_in_another_module_is_compiled_from_its_own_text(deploy):
    app = """
        from cowboy_sdk import actor, capture, public, runner
        @actor
        class Asker:
            @public
            @runner.continuation
            async def ask(self, payload):
                from .words import QUESTION
                raise ValueError(QUESTION)
                ctx = capture()
                ctx.answer = await runner.llm(QUESTION)
    """
    actor = deploy(folder("from lib.app import Asker", lib__app=app, lib__words="QUESTION = 'why?'"))
    assert actor.call("ask").failure.message == "ValueError: why?"


def test_a_traceback_names_each_file_and_its_own_line(executor):
    chain = Chain(executor=executor)
    main = "from shop import till\n\ndef pay(payload):\n    till.divide(0)"
    actor = chain.deploy(folder(main, a="\n" * 9, shop__till="def divide(n):\n    return 1 // n"))
    with pytest.raises(Reverted) as failed:
        chain.call(actor, "pay")
    assert str(failed.value).split("\n")[2:] == [
        '  File "actor.py/main.py", line 4, in pay',
        "    till.divide(0)",
        '  File "actor.py/shop/till.py", line 2, in divide',
        "    return 1 // n",
    ]


HANDLER = "def go(payload): pass\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (folder(HANDLER, a="\nimport os"), "shop/a.py:2: an actor cannot import os"),
        (folder(HANDLER, p__a="\n\ndef f(:"), "shop/p/a.py:3: "),
        (folder(HANDLER, a="\n\0"), "shop/a.py:2: this line has a null byte"),
        (folder(HANDLER + "import p.b", p__a=""), "shop/main.py:2: the actor has no file p/b.py"),
        (folder(HANDLER + "from . import json"), "shop/main.py:2: the actor has no file json.py"),
        (folder(HANDLER, p__a="from ... import x"), "shop/p/a.py:1: this import leads out"),
        (folder(HANDLER, json=""), "shop/json.py:1: this would hide the module json"),
        (folder(HANDLER, cowboy_sdk__init=""), "would hide the module cowboy_sdk"),
        (folder(HANDLER, p="", p__a=""), "shop/p.py:1: a folder beside this file is the module p too"),
        (folder(HANDLER, main__init=""), "shop/main.py:1: a folder beside this file"),
        (folder("import a", a=HANDLER), "shop/main.py:1: this file has no handlers"),
        (folder("import a", a=SDK_CLASS), "shop/main.py:1: this file has no handlers"),
        (folder("from a import init", a="\ninit = print"), "shop/a.py:2: main.py takes this as its init"),
        (folder("from a import *", a=COUNTERS["wrappers"]), "both Counter and the imported handle_timer"),
        (
            folder("from a import *", a="class A:\n def f(s): pass\nclass B:\n def f(s): pass"),
            "shop/a.py:3: both",
        ),
        (folder(HANDLER, **{f"m{n}": "" for n in range(MAX_FILES)}), "may have 100 files"),
        (folder(HANDLER, a="#" * 120_000, b="#" * 120_000), "keep it within 200,000"),
        ("==> a.py <==\n", "has main.py, then each other file once"),
        ("==> main.py <==\n==> b.py <==\n==> a.py <==\n", "in the order of their paths"),
        ("==> main.py <==\n==> a.py <==\n==> a.py <==\n", "each other file once"),
        ("==> main.py <==\npass", "a newline at its end"),
        ("==> nothing", "deploy the folder itself"),
        *(
            (f"==> main.py <==\n==> {path} <==\n", "cannot be a module")
            for path in (
                *("../a.py", "/a.py", "a//b.py", "a\\b.py", "a.b.py", "a.txt", "é.py", "1.py", "", "a b.py"),
                *("__init__.py", "a/__main__.py", "__pycache__/a.py", "a/" * 8 + "b.py", "a" * 200 + ".py"),
            )
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_folder_is_refused_with_its_file_and_line(refusal, text, words):
    assert words in refusal(text)


def test_as_many_files_as_are_allowed_can_be_deployed(deploy):
    modules = {f"m{n}": f"N = {n}" for n in range(1, MAX_FILES)}
    main = showing(f"m1.N + m{MAX_FILES - 1}.N", f"import {', '.join(modules)}")
    assert shown(deploy(folder(main, **modules))) == MAX_FILES


def test_a_file_may_hold_what_looks_like_a_heading():
    text = 'NOTE = """\n==> a.py <==\n===> a.py <==\n=> a.py <==\n"""\n'
    assert [file.text for file in Bundle(joined({"main.py": text}), "shop").files] == [text]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("from a import __builtins__", "cannot import __builtins__"),
        ("from a import *", "cannot import __dict__"),
        ("import a\nsetattr(a, '$meter', 1)", "cannot be a global"),
        ("import a\na.missing", "module 'a' has no attribute 'missing'"),
        ("from a import missing", "cannot import name 'missing' from 'a'"),
    ],
)
def test_a_module_gives_out_only_its_own_globals(deploy, statement, words):
    with pytest.raises(AssertionError, match=words):
        deploy(folder(f"{HANDLER}{statement}", a="__all__ = ['__dict__']"))


@pytest.mark.parametrize("executor", ["inprocess"])
def test_wrapping_a_module_does_not_copy_its_builtins_out(deploy):
    with pytest.raises(AssertionError, match="a module cannot be wrapped"):
        deploy(folder(f"{HANDLER}import a, functools\nfunctools.wraps(a)(go)", a=""))


@pytest.mark.parametrize("use", ["import a\n{}a.make(10**12)", "from a import *\n{}make(10**12)"])
@pytest.mark.parametrize("executor", ["inprocess"])
def test_a_native_type_from_another_module_is_metered(deploy, use):
    actor = deploy(folder(use.format("def go(payload):\n    "), a="make = bytes"))
    assert actor.call("go").failure.code in ("ERR_OUT_OF_GAS", "ERR_HANDLER_RAISED")


@pytest.mark.parametrize("executor", ["inprocess"])
def test_a_chain_of_imports_nests_no_deeper_than_a_bodys_calls(deploy):
    modules = {f"m{n}": f"import m{n + 1}" for n in range(60)}
    with pytest.raises(AssertionError, match="RecursionError"):
        deploy(folder(HANDLER + "import m0", **modules, m60=""))

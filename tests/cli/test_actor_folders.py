"""An actor's folder on disk, through the library and the commands."""

import codecs
from pathlib import Path

import pytest

from blocktimer import Chain, InvalidInput, Reverted
from blocktimer.vm.actor.syntax.bundle import MAX_FILES
from tests.cli.shell import write
from tests.node.support import run_node

FILES = {
    "main.py": """from till import prices

def init(payload):
    pvm_host.schedule_timer(pvm_host.block_height() + 2, b"")

def handle_timer(payload):
    pvm_host.set_state(b"total", str(prices.total(100)).encode())

def crash(payload):
    prices.total(None)

if __name__ == "__main__":
    import conftest
""",
    "rates.py": "RATE = 2  # In €.\n",
    "till/__init__.py": "",
    "till/prices.py": """from ..rates import RATE

def total(count):
    return sum(RATE * n for n in range(count))
""",
}
CLUTTER = {
    **dict.fromkeys(("README.md", ".DS_Store", ".#main.py", "main.py~", "rates.py.bak", "types.py"), "\0?"),
    **dict.fromkeys(("conftest.py", "__init__.py", "tests/test_shop.py", "till/unused.py"), "import pytest"),
    **dict.fromkeys(("__pycache__/rates.cpython-311.pyc", ".venv/lib/json.py", "rates/2026.csv"), ""),
}


def save(files, name="shop", encode=str.encode):
    for path, text in files.items():
        (file := Path(name, path)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(encode(text))
    return Path(name)


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(FILES)


def outcome(folder):
    chain = Chain()
    actor = chain.deploy(folder)
    chain.advance(5)
    assert chain.storage(actor, "total") == b"9900"
    return actor, chain.state_root


@pytest.mark.parametrize(
    ("files", "encode"),
    [
        (FILES, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")),
        (FILES, lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le")),
        (FILES, lambda text: text.rstrip("\n").encode()),
        (dict(reversed(FILES.items())) | CLUTTER, str.encode),
    ],
    ids=["CRLF and a BOM", "UTF-16", "no last newline", "clutter"],
)
def test_however_it_is_saved_it_has_one_address_and_one_root(shop, files, encode):
    assert outcome(save(files, "a copy", encode)) == outcome(shop)


def test_its_path_may_be_text_and_its_source_deploys_again(shop):
    chain = Chain()
    source = chain.source(chain.deploy("shop"))
    assert [line for line in source.split("\n") if line.startswith("==>")] == [f"==> {p} <==" for p in FILES]
    assert outcome("./shop/") == outcome(source) == outcome(shop)


def test_a_star_reaches_the_modules_that_a_package_lists():
    main = "from kit import *\ndef size(payload):\n    return saw.SIZE\n"
    kit = save({"main.py": main, "kit/__init__.py": "__all__ = ['saw']", "kit/saw.py": "SIZE = b'7'"}, "star")
    chain = Chain()
    assert chain.query(chain.deploy(kit), "size") == b"7"


def test_it_survives_reopening_replay_and_an_export(blocktimer, shop, executor):
    with Chain.open("data", executor=executor) as chain:
        actor = chain.deploy(shop)
        chain.advance()
    blocktimer("export", "chain.export", "--data", "data").text  # noqa: B018
    blocktimer("import", "chain.export", "--data", "copy").text  # noqa: B018
    for data in ("data", "copy"):
        with Chain.open(data) as chain:
            with pytest.raises(Reverted, match=r'File "shop/till/prices.py", line 4, in total'):
                chain.call(actor, "crash")
            chain.advance(3)
            assert chain.storage(actor, "total") == b"9900"
            chain.verify()


def test_protocol_1_refuses_it_as_it_does_any_text_that_is_not_python(shop):
    chain, refusals = Chain(protocol_version=1), []
    text = (newer := Chain()).source(newer.deploy(shop))
    for source in (shop, "?" + text[1:]):
        with pytest.raises(Reverted) as refused:
            chain.deploy(source)
        refusals.append(refused.value)
    assert "shop: an actor of several files needs protocol 2" in str(refusals[0])
    assert len({(one.receipt.code, one.receipt.cycles_used) for one in refusals}) == 1


def test_run_takes_a_folder_and_goes_on_with_it(blocktimer, shop, monkeypatch):
    assert blocktimer("run", shop, "--blocks", 1, "--data", "data", "--json").json["summary"]["fires"] == 0
    monkeypatch.chdir(shop)
    ran = blocktimer("run", ".", "--blocks", 5, "--data", "../data", "--json").json
    assert (list(ran["actors"]), ran["summary"]["fires"]) == (["shop"], 1)


@pytest.mark.parametrize("placement", ["", f'address = "0x{"ab" * 20}"'])
def test_a_scenario_deploys_or_places_a_folder(blocktimer, placement):
    plan = write("plan.toml", f'[actors.shop]\nsource = "shop"\n{placement}')
    assert blocktimer("run", plan, "--blocks", 5, "--json").json["summary"]["fires"] == 1


def test_a_node_takes_a_folder_from_the_command_and_from_the_client(blocktimer, shop):
    with run_node() as node:
        actor = blocktimer("deploy", shop, "--node", node.url).text.split()[1]
        assert node.client.source(actor) == node.client.source(node.client.deploy(shop))
        assert FILES["rates.py"] in node.client.source(actor)


def test_a_profile_names_the_file_of_each_line(blocktimer, shop):
    (fire,) = blocktimer("profile", shop, "--json").json["handlers"]
    costliest = fire["lines"][0]
    assert (costliest["file"], costliest["line"]) == ("till/prices.py", 4)
    assert costliest["source"] == "return sum(RATE * n for n in range(count))"
    assert sum(line["cycles"] for line in fire["lines"]) == fire["total_cycles"]
    assert "till/prices.py:4  return sum" in blocktimer("profile", shop).text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rates.py": "\nRATE = ("}, "shop/rates.py:2: '(' was never closed"),
        ({"rates.py": "import json", "json.py": ""}, "shop/json.py:1: this would hide the module json"),
        ({"rates.py": "import Till"}, "shop/rates.py:1: an actor cannot import Till"),
        ({"rates.py": "import till.Prices"}, "shop/rates.py:1: the actor has no file till/Prices.py"),
        ({"till.py": ""}, "shop/till.py:1: a folder beside this file is the module till too"),
        ({"rates.py": "import m0"} | {f"m{n}.py": f"import m{n + 1}" for n in range(MAX_FILES)}, "100 files"),
    ],
)
def test_a_bad_folder_is_refused_with_the_place(blocktimer, changes, words):
    assert words in blocktimer("run", save(changes)).refusal


def test_a_wrong_path_says_what_to_give(blocktimer):
    assert "an actor's folder needs a main.py" in blocktimer("run", "shop/till").refusal
    assert "deploy a folder that holds it and main.py" in blocktimer("run", "shop/main.py").refusal
    with pytest.raises(InvalidInput, match="no such file; did you mean 'shop'"):
        Chain().deploy("./shpo")

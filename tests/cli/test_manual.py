import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

from blocktimer.cli.scenario.format import Actor, Scenario
from tests.cli.shell import EXAMPLES, write

COMMANDS, SCENARIOS = (
    (EXAMPLES.parent / "docs" / name).read_text(encoding="utf-8") for name in ("commands.md", "scenarios.md")
)


def test_the_manuals_command_lines_work_in_order(blocktimer):
    shutil.copytree(EXAMPLES, "examples")
    lines = re.findall(r"^\$ blocktimer (.*)$", COMMANDS, re.MULTILINE)
    assert [(line, blocktimer(*shlex.split(line)).status) for line in lines] == [(line, 0) for line in lines]
    assert Path("copy").is_dir()


def test_the_manuals_scenario_runs(blocktimer):
    shutil.copy(EXAMPLES / "reminder.py", ".")
    text = re.search(r"```toml\n(.*?)```", SCENARIOS, re.DOTALL)[1]
    assert blocktimer("run", write("plan.toml", text), "--json").json["summary"]["fires"] == 1


def test_every_command_is_in_the_manual(command_tree):
    assert [name for name in command_tree.commands if f"`{name}`" not in COMMANDS] == []


def test_every_step_and_key_is_in_the_manual():
    kinds = get_args(get_args(Scenario.__annotations__["step"])[0])
    words = {kind.__struct_config__.tag for kind in kinds}
    words |= {key for kind in (*kinds, Actor) for key in kind.__struct_fields__}
    assert [word for word in words if not re.search(f"`{word}[` ]", SCENARIOS)] == []

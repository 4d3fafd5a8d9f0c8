import sys

import pytest
from typer.main import get_command

from blocktimer.cli import app, main
from tests.cli.shell import Result


@pytest.fixture(scope="session")
def command_tree():
    """Built once, as that takes longer than most commands do."""
    return get_command(app.build_app())


@pytest.fixture
def blocktimer(command_tree, capsys, monkeypatch, tmp_path):
    """The real entry point, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(app, "build_app", lambda: command_tree)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["blocktimer", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run

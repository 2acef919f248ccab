import shlex
import sys

import pytest

from recgraph.cli.app import main


@pytest.fixture
def run(monkeypatch, capsys):
    def run(command):
        monkeypatch.setattr(sys, "argv", ["recgraph", *shlex.split(command)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run

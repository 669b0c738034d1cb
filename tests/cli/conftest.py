import json
import sys
from typing import NamedTuple

import pytest
from cli_support import Scripted

from agentzoo.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(Scripted, "at_step", {})
    monkeypatch.setattr(Scripted, "steps", 0)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return Result(exit.value.code, *capfd.readouterr())

    return run

"""The `agentzoo` command. Each command imports what it needs, so that `--help` answers at once."""

import logging
import sys
from pathlib import Path

import typer

from agentzoo.cli import authoring, exporting, inspecting, ranking, training
from agentzoo.errors import NonFiniteError, UsageError

app = typer.Typer(
    help="A zoo of policy-search algorithms for Gymnasium.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (training, inspecting, exporting, ranking, authoring):
    for name, command in module.COMMANDS.items():
        app.command(name)(command)


def main() -> None:
    log = logging.getLogger("agentzoo")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    # So that `my_envs:MyEnv-v0` finds my_envs.py here. Last, so that it hides no package.
    sys.path.append(str(Path.cwd()))
    try:
        app(prog_name="agentzoo")
    except UsageError as error:
        _fail(error, 2)
    except NonFiniteError as error:
        _fail(error, 1)
    except OSError as error:
        if error.filename is None:
            raise
        _fail(f"Cannot use {error.filename}: {error.strerror}.", 2)


def _fail(message: object, status: int) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)

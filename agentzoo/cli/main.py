"""The `agentzoo` command. Each command imports what it needs, so that `--help` answers at once."""

import errno
import logging
import os
import sys
import traceback
from pathlib import Path

import typer

from agentzoo.cli import authoring, exporting, inspecting, lab, ranking, training
from agentzoo.errors import NonFiniteError, UsageError

app = typer.Typer(
    help="A zoo of policy-search algorithms for Gymnasium.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (training, inspecting, exporting, ranking, authoring, lab):
    for name, command in module.COMMANDS.items():
        app.command(name)(command)


def main(arguments: list[str] | None = None) -> None:
    log, handler = logging.getLogger("agentzoo"), _StandardError()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # So that `my_envs:MyEnv-v0` finds my_envs.py here. Last, so that it hides no package.
    sys.path.append(str(Path.cwd()))
    try:
        app(arguments, prog_name="agentzoo")
    except UsageError as error:
        _fail(error, 2)
    except NonFiniteError as error:
        _fail(error, 1)
    except OSError as error:
        if error.filename is None or _passed_through_an_env(error):
            raise
        out_of_space = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        _fail(f"Cannot use {error.filename}: {error.strerror}.", 1 if out_of_space else 2)
    finally:
        log.removeHandler(handler)


def _passed_through_an_env(error: Exception) -> bool:
    """Such an error is the env's own, and its author needs the traceback."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__package__") == "agentzoo.envs" for frame, _ in frames)


class _StandardError(logging.Handler):
    """Looks the stream up each time, since the progress bar replaces it to print above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def _fail(message: object, status: int) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)

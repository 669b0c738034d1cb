"""Options that several commands have, and how they report."""

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from agentzoo.errors import UsageError


def count(text: str) -> int:
    """A whole number from 1 up, which may be written as 1e6, 1_000_000 or 1,000,000."""
    grouped = re.fullmatch(r"\d{1,3}(,\d{3})+", str(text))
    try:
        value = float(text.replace(",", "") if grouped else text)
    except ValueError:
        value = math.nan
    if not (1 <= value < math.inf and value.is_integer()):
        raise typer.BadParameter(f"{text!r} is not a whole number from 1 up.")
    return int(value)


Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Device = Annotated[str, typer.Option(metavar="D", help="auto, cpu, cuda or cuda:N.")]
Steps = Annotated[
    int | None, typer.Option(parser=count, metavar="N", help="The budget of env steps.")
]
Episodes = Annotated[int, typer.Option(parser=count, metavar="N", help="Episodes to run.")]
OtherEnv = Annotated[
    str | None,
    typer.Option(metavar="ID", help="The env, if it needs an import: my_package:MyEnv-v0."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable."),
]


def describe_score(mean: float, std: float, episodes: int) -> str:
    return f"{mean:,.1f} ± {std:,.1f} over {episodes:,} episode{'s' * (episodes != 1)}"


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    """Values are read as YAML, never evaluated."""
    from agentzoo.run.yaml_files import parse_yaml

    values = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        key = key.replace("-", "_")
        if not equals or not key:
            raise UsageError(f"--set takes KEY=VALUE, but it got {assignment!r}.")
        if key in values:
            raise UsageError(f"--set gives {key} twice.")
        if key in ("seed", "device", "config", "env", "algorithm", "path"):
            raise UsageError(
                f"{key} is not a setting. See the command's --help for how to give it."
            )
        values[key] = None if text == "None" else parse_yaml(text.encode(), f"--set {key}")
    return values


@contextmanager
def reporting(as_json: bool) -> Iterator[Callable[[dict[str, Any], str], None]]:
    """Gives a function that takes a result, both as data and as text, and prints one of them.

    With JSON, whatever else is printed meanwhile, even by an env's C code, goes to standard error.
    """
    results: list[str] = []
    sys.stdout.flush()
    kept = os.dup(1)
    if as_json:
        os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            yield lambda data, text: results.append(
                json.dumps(data, default=str) if as_json else text
            )
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)
        for result in results:
            print(result)

"""`new-plugin` and `check`."""

import shlex
import sys
import textwrap
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from agentzoo.cli import options


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The algorithm's name.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The project's folder; by default agentzoo-NAME."),
    ] = None,
) -> None:
    """Write an installable project with a small algorithm to start from."""
    from agentzoo.testing.scaffold import write_project

    folder = write_project(name, out)
    print(f"Wrote {folder}. Next:")
    print(f"  pip install -e {shlex.quote(str(folder.absolute()))}")
    print(f"  agentzoo check {name}")
    print(f"  agentzoo train {name} CartPole-v1")


def check(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="A registered algorithm.")],
    only: Annotated[str | None, typer.Option(metavar="A,B", help="Run these checks alone.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The agents' seed.")] = 0,
    steps: options.Steps = None,
    assignments: options.Assignments = None,
    as_json: options.Json = False,
) -> None:
    """Test an algorithm on small envs whose answers are known. Exits with 1 if it fails."""
    with options.reporting(as_json) as show:
        from agentzoo.testing.checks import run_checks
        from agentzoo.testing.subject import STEPS

        names = (only or "").replace(",", " ").split()
        chosen: dict[str, Any] = {"seed": seed, "steps": steps or STEPS}
        chosen |= options.parse_assignments(assignments)
        results, raised = [], None
        for result in run_checks(algorithm, *names, **chosen):
            results.append({key: getattr(result, key) for key in ("check", "status", "message")})
            raised = raised or result.error
            reasons = [" " * 8 + line for line in textwrap.wrap(result.message, 88)]
            if not as_json:
                print(f"{result.status:8}{result.check}", *reasons, sep="\n", flush=True)
        if raised:
            traceback.print_exception(raised, file=sys.stderr)
        failed = sum(result["status"] == "failed" for result in results)
        verdict = f"failed {failed} of {len(results)} checks" if failed else "passed"
        show(
            {"algorithm": algorithm, "passed": not failed, "checks": results},
            f"{algorithm} {verdict}.",
        )
    if failed:
        raise typer.Exit(1)


COMMANDS: dict[str, Callable[..., None]] = {"new-plugin": new_plugin, "check": check}

"""`bench`, `leaderboard` and `tune`."""

import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from agentzoo.cli import options

Jobs = Annotated[
    int | None,
    typer.Option(parser=options.count, metavar="N", help="Runs at a time; by default one a core."),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="A run with no progress for this long has failed."),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


def bench(
    suite: Annotated[
        str,
        typer.Argument(
            metavar="SUITE", help="quick, classic, motor, box2d, mujoco or a YAML file."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Runs that it holds are not repeated.")],
    algos: Annotated[
        str | None, typer.Option(metavar="A,B", help="In place of the suite's entrants.")
    ] = None,
    envs: Annotated[
        str | None, typer.Option(metavar="E,F", help="In place of the suite's envs.")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(parser=options.count, metavar="N", help="Runs of each pair.")
    ] = None,
    steps: options.Steps = None,
    track: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this one of the suite's tracks.")
    ] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    timeout: Timeout = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run again those that failed.")
    ] = False,
    quiet: Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Run algorithms on a suite of envs, with several seeds, and rank them."""
    with options.reporting(as_json) as show, _resumable():
        from agentzoo.ranking import benching

        board = benching.bench(
            suite,
            out,
            algos=algos,
            envs=envs,
            seeds=seeds,
            steps=steps,
            track=track,
            timeout=timeout,
            jobs=jobs,
            cluster=cluster,
            retry_failed=retry_failed,
            progress=not quiet,
        )
        show(board.to_dict() if as_json else {}, f"{board}\n\nThe runs are in {out}")


def leaderboard(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR...]", help="Folders of results; by default the shipped ones."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the page, Markdown, CSV and JSON.")
    ] = None,
    shipped: Annotated[bool, typer.Option("--shipped", help="Add the shipped results.")] = False,
    by: Annotated[str, typer.Option(metavar="WHAT", help="score, steps or seconds.")] = "score",
    algos: Annotated[str, typer.Option(metavar="A,B", help="Only these entrants.")] = "",
    envs: Annotated[str, typer.Option(metavar="E,F", help="Only these envs.")] = "",
    wandb: Annotated[bool, typer.Option("--wandb", help="Log the tables to W&B.")] = False,
    as_json: options.Json = False,
) -> None:
    """Rank the results of bench, with intervals."""
    with options.reporting(as_json) as show:
        from agentzoo.ranking import board

        ranked = board.leaderboard(
            *folders or (),
            shipped=shipped,
            by=cast(Any, by),
            algos=algos,
            envs=envs,
        )
        written = f"\n\nWrote {', '.join(map(str, ranked.write(out)))}" if out else ""
        show(ranked.to_dict() if as_json else {}, f"{ranked}{written}")
        if wandb:
            ranked.log_to_wandb()


def tune(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="See 'agentzoo list'.")],
    env: Annotated[
        str, typer.Argument(metavar="ENV", help="A Gymnasium id, or my_package:MyEnv-v0.")
    ],
    trials: Annotated[
        int, typer.Option(parser=options.count, metavar="N", help="In all, with earlier ones.")
    ] = 40,
    seeds: Annotated[
        int, typer.Option(parser=options.count, metavar="N", help="Runs in each trial.")
    ] = 3,
    steps: options.Steps = None,
    objective: Annotated[
        str | None,
        typer.Option(metavar="WHAT", help="return; or steps or seconds to the target."),
    ] = None,
    target_return: Annotated[
        float | None, typer.Option(metavar="R", help="By default, the env's reference score.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Hold a setting fixed. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, a folder in tuning/.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The sampler's seed.")] = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    timeout: Timeout = None,
    quiet: Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Search for an algorithm's best settings on an env, and write them as a config."""
    with options.reporting(as_json) as show, _resumable():
        from agentzoo.ranking.reports.tables import number
        from agentzoo.ranking.tuning import search

        tuned = search.tune(
            algorithm,
            env,
            out,
            trials=trials,
            seeds=seeds,
            steps=steps,
            objective=cast(Any, objective),
            target_return=target_return,
            fixed=options.parse_assignments(assignments),
            seed=seed,
            timeout=timeout,
            jobs=jobs,
            cluster=cluster,
            progress=not quiet,
        )
        after, before = (
            "none (a run failed or missed the target)" if value is None else number(value)
            for value in (tuned.value, tuned.starting_value)
        )
        command = ["agentzoo", "train", algorithm, env, "--config", str(tuned.config)]
        lines = [
            f"{tuned.trials} trials: {tuned.pruned} pruned, {tuned.failed} failed.",
            *(f"  {name}: {value}" for name, value in tuned.settings.items()),
            f"Mean {tuned.objective} on new seeds: {after}. With the starting settings: {before}.",
            f"Train with: {shlex.join(command)}",
        ]
        if tuned.value is not None and tuned.value == tuned.starting_value:
            lines.insert(-1, "No trial did better. Try more --trials or --steps.")
        show(vars(tuned) | {"config": str(tuned.config)}, "\n".join(lines))


@contextmanager
def _resumable() -> Iterator[None]:
    """Ctrl-C and SIGTERM end the workers. All that had finished is stored already."""

    def stop(number: int, frame: object) -> None:
        print("\nStopped. Give the same command to go on.", file=sys.stderr)
        raise SystemExit(128 + number)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


COMMANDS: dict[str, Callable[..., None]] = {
    "bench": bench,
    "leaderboard": leaderboard,
    "tune": tune,
}

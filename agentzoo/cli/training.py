"""`train` and `resume`."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentzoo.cli import options
from agentzoo.errors import UsageError

if TYPE_CHECKING:
    from agentzoo.run.training import Training

TargetReturn = Annotated[
    float | None, typer.Option(metavar="R", help="Stop at this score, confirmed on fresh episodes.")
]
SaveEvery = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, help="Time between checkpoints.")
]
FinalEpisodes = Annotated[
    int,
    typer.Option(
        "--episodes", parser=options.count, metavar="N", help="Episodes in the final score."
    ),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


def train(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="See 'agentzoo list'.")],
    env: Annotated[
        str, typer.Argument(metavar="ENV", help="A Gymnasium id, or my_package:MyEnv-v0.")
    ],
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    steps: options.Steps = None,
    target_return: TargetReturn = None,
    assignments: options.Assignments = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A YAML file of settings.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, a new folder in runs/.")
    ] = None,
    device: options.Device = "auto",
    report: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Add a reporter. Repeatable.")
    ] = None,
    save_every: SaveEvery = 30,
    episodes: FinalEpisodes = 20,
    quiet: Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Train an agent, and score it on the stock env."""
    with options.reporting(as_json) as show:
        from agentzoo.run.checkpoint import settings_to_json
        from agentzoo.run.folder import Record, RunFolder
        from agentzoo.run.making import make
        from agentzoo.run.startup import import_everything
        from agentzoo.run.training import Training, make_reporters
        from agentzoo.system import package_versions

        _check_target(target_return)
        settings = options.parse_assignments(assignments) | (
            {"total_steps": steps} if steps else {}
        )
        if out is not None:
            RunFolder(out).check_unused()
        import_everything(env)
        start = time.perf_counter()
        agent = make(algorithm, env, seed=seed, device=device, config=config, **settings)
        agent.tally.seconds = agent.tally.logged_seconds = time.perf_counter() - start
        record = Record(
            algorithm=agent.name,
            env=agent.env_name,
            seed=seed,
            device=device,
            settings=settings_to_json(agent.settings),
            target_return=target_return,
            reporters=list(dict.fromkeys(report or ())),
            versions=package_versions(),
        )
        reporters = make_reporters(record.reporters)
        folder = (
            RunFolder(out)
            if out
            else RunFolder.fresh(Path("runs"), agent.name, agent.env_name, seed)
        )
        with folder.locked():
            folder.check_unused()
            training = Training(agent, folder, record, save_every, episodes)
            training.run(reporters, progress=not quiet)
        _conclude(training, show)


def resume(
    path: options.Folder,
    steps: Annotated[
        int | None,
        typer.Option(parser=options.count, metavar="N", help="A new budget for the whole run."),
    ] = None,
    target_return: TargetReturn = None,
    env: options.OtherEnv = None,
    device: Annotated[str | None, typer.Option(metavar="D", help="By default, as before.")] = None,
    save_every: SaveEvery = 30,
    episodes: FinalEpisodes = 20,
    quiet: Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Go on with a run from its last checkpoint."""
    with options.reporting(as_json) as show:
        from agentzoo.envs.source import registered_id
        from agentzoo.run.folder import RunFolder
        from agentzoo.run.making import load, make
        from agentzoo.run.training import Training, make_reporters

        _check_target(target_return)
        folder = RunFolder(path)
        folder.read_record()  # Before locking, which would make the folder.
        with folder.locked():
            record = folder.read_record()
            record.device = device or record.device
            record.settings["total_steps"] = steps or record.settings.get("total_steps")
            if steps or target_return is not None:
                record.target_return = target_return
            if folder.model.exists() or record.summary is not None:
                agent = load(
                    folder.model,
                    env,
                    device=record.device,
                    total_steps=record.settings["total_steps"],
                )
            else:  # It was killed before its first checkpoint.
                env = env or registered_id(record.env)
                agent = make(
                    record.algorithm, env, seed=record.seed, device=record.device, **record.settings
                )
            if steps and steps < agent.num_timesteps:
                raise UsageError(
                    f"--steps is the whole run's budget, and it has taken {agent.num_timesteps:,}."
                )
            agent.collector  # noqa: B018  A missing env is reported before any file changes.
            training = Training(agent, folder, record, save_every, episodes)
            training.run(make_reporters(record.reporters), progress=not quiet)
        _conclude(training, show)


def _check_target(target_return: float | None) -> None:
    if target_return is not None and not math.isfinite(target_return):
        raise UsageError(f"--target-return must be a finite number, but it is {target_return}.")


def _conclude(training: "Training", show: Callable[..., None]) -> None:
    record, folder, summary = training.record, training.folder.path, training.record.summary
    assert summary is not None
    training.agent.close()
    text = f"{summary.steps:,} steps in {summary.train_seconds:.2f} s. "
    if summary.finished:
        text += f"Return {summary.mean_return:,.1f} ± {summary.std_return:,.1f} "
        text += f"over {summary.episodes} episodes. "
        text += {None: "", True: "The target was reached. ", False: "The target was not reached. "}[
            summary.reached
        ]
        text += f"Saved in {folder}"
    else:
        text += f"Stopped and saved. Go on with: agentzoo resume {folder}"
    identity = {
        "algorithm": record.algorithm,
        "env": record.env,
        "seed": record.seed,
        "out": str(folder),
    }
    show(identity | summary.model_dump(), text)
    if training.signal is not None:
        raise typer.Exit(128 + training.signal)


COMMANDS: dict[str, Callable[..., None]] = {"train": train, "resume": resume}

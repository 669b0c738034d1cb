"""`train` and `resume`."""

import shlex
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agentzoo.cli import options

if TYPE_CHECKING:
    from agentzoo.run.training import Run

TargetReturn = Annotated[
    float | None, typer.Option(metavar="R", help="Stop at this score, confirmed on fresh episodes.")
]
SaveEvery = Annotated[float, typer.Option(metavar="SECONDS", help="Time between checkpoints.")]
FinalEpisodes = Annotated[
    int,
    typer.Option(
        "--episodes", parser=options.count, metavar="N", help="Episodes in the final score."
    ),
]
Wandb = Annotated[bool, typer.Option("--wandb", help="Log to Weights & Biases.")]
WandbVideo = Annotated[
    bool, typer.Option("--wandb-video", help="As --wandb, with a video of the trained agent.")
]
Reporters = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Add a reporter, such as tensorboard. Repeatable."),
]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


def train(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="See 'agentzoo list'.")],
    env: Annotated[
        str, typer.Argument(metavar="ENV", help="A Gymnasium id, or my_package:MyEnv-v0.")
    ],
    seed: Annotated[int, typer.Option(metavar="N", help="Decides the whole run.")] = 0,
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
    wandb: Wandb = False,
    wandb_video: WandbVideo = False,
    report: Reporters = None,
    save_every: SaveEvery = 30,
    episodes: FinalEpisodes = 20,
    quiet: Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Train an agent, and score it on the stock env."""
    with options.reporting(as_json) as show:
        from agentzoo.core.registry import registry
        from agentzoo.run import training
        from agentzoo.run.folder import RunFolder
        from agentzoo.run.making import make
        from agentzoo.run.startup import import_everything

        settings = options.parse_assignments(assignments)
        if steps:
            settings["total_steps"] = steps
        if out is not None:
            RunFolder(out).check_unused()
        names = _reporter_names(wandb, wandb_video, report)
        for name in names:
            settings |= registry().reporters[name]().overrides()
        algorithm, env = settings.pop("algorithm", algorithm), settings.pop("env", env)
        seed, device = settings.pop("seed", seed), settings.pop("device", device)
        config = settings.pop("config", config)
        import_everything(env)
        start = time.perf_counter()
        agent = make(algorithm, env, seed=seed, device=device, config=config, **settings)
        agent.tally.seconds = agent.tally.logged_seconds = time.perf_counter() - start
        _carry_out(
            lambda: training.train(
                agent,
                out,
                target_return=target_return,
                reporters=names,
                save_every=save_every,
                episodes=episodes,
                progress=not quiet,
            ),
            env,
            show,
        )


def resume(
    path: options.Folder,
    steps: Annotated[
        int | None,
        typer.Option(parser=options.count, metavar="N", help="A new budget for the whole run."),
    ] = None,
    target_return: TargetReturn = None,
    env: options.OtherEnv = None,
    device: Annotated[str | None, typer.Option(metavar="D", help="By default, as before.")] = None,
    wandb: Wandb = False,
    wandb_video: WandbVideo = False,
    report: Reporters = None,
    save_every: SaveEvery = 30,
    episodes: FinalEpisodes = 20,
    quiet: Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Go on with a run from its last checkpoint."""
    with options.reporting(as_json) as show:
        from agentzoo.run import training

        _carry_out(
            lambda: training.resume(
                path,
                env,
                steps=steps,
                target_return=target_return,
                device=device,
                reporters=_reporter_names(wandb, wandb_video, report),
                save_every=save_every,
                episodes=episodes,
                progress=not quiet,
            ),
            env,
            show,
        )


def _reporter_names(wandb: bool, wandb_video: bool, others: list[str] | None) -> list[str]:
    names = ["wandb-video"] if wandb_video else ["wandb"] if wandb else []
    return list(dict.fromkeys(names + [name.strip().casefold() for name in others or ()]))


def _carry_out(work: Callable[[], "Run"], env: str | None, show: Callable[..., None]) -> None:
    from agentzoo.run.training import Interrupted

    try:
        run, status = work(), 0
    except Interrupted as interruption:
        run, status = interruption.run, 128 + interruption.signal
    agent, summary = run.agent, run.summary
    agent.close()
    text = f"{summary.steps:,} steps in {summary.train_seconds:.2f} s. "
    if summary.mean_return is not None and summary.std_return is not None:
        score = options.describe_score(summary.mean_return, summary.std_return, summary.episodes)
        text += f"Return {score}. "
        if summary.reached is not None:
            text += f"The target was {'reached' if summary.reached else 'not reached'}. "
        text += f"Saved in {run.folder}"
    else:
        needs_import = ["--env", env] if env and ":" in env else []
        command = shlex.join(["agentzoo", "resume", str(run.folder), *needs_import])
        text += f"Stopped and saved. Go on with: {command}"
    identity = {"algorithm": agent.name, "env": agent.env_name, "seed": agent.seed}
    show(identity | {"out": str(run.folder)} | summary.model_dump(), text)
    raise typer.Exit(status)


COMMANDS: dict[str, Callable[..., None]] = {"train": train, "resume": resume}

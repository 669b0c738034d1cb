"""`list`, `eval`, `play` and `plot`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from agentzoo.cli import options
from agentzoo.errors import UsageError

FirstSeed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The first episode's seed.")
]


def list_plugins(
    algorithm: Annotated[
        str | None, typer.Argument(metavar="[ALGO]", help="Show its settings.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the algorithms, policies and reporters, or one algorithm's settings."""
    with options.reporting(as_json) as show:
        show(*(_settings_of(algorithm) if algorithm else _everything()))


def _everything() -> tuple[dict[str, Any], str]:
    from agentzoo.core.registry import registry

    plugins = registry()
    algorithms = [
        {
            "name": name,
            "actions": list(kind.actions),
            "distribution": distribution,
            "summary": inspect.cleandoc(kind.__doc__ or "").partition("\n")[0],
        }
        for name, offers in sorted(plugins.algorithms.offers.items())
        for distribution, kind in offers
    ]
    others = {
        name: sorted(getattr(plugins, name).offers) for name in ("policies", "critics", "reporters")
    }
    text = _columns(
        [
            [f"{a['name']}", " ".join(a["actions"]), f"{a['summary']}"]
            + ([] if a["distribution"] == "agentzoo" else [f"(from {a['distribution']})"])
            for a in algorithms
        ]
        + [["auto", "discrete continuous", "Chooses one of these for the env, and says why."]]
    )
    text += "\n" + "".join(
        f"\n{kind}: {', '.join(names)}" for kind, names in others.items() if names
    )
    text += "".join(
        f"\nbroken: the plugin {p.name} of {p.distribution}: {p.cause}" for p in plugins.broken
    )
    return {
        "algorithms": algorithms,
        **others,
        "broken": [p._asdict() for p in plugins.broken],
    }, text


def _settings_of(algorithm: str) -> tuple[dict[str, Any], str]:
    from agentzoo.core.registry import registry

    if algorithm.strip().casefold() == "auto":
        raise UsageError("auto has the settings of the algorithm that it chooses. Name that one.")
    fields = registry().algorithms[algorithm].settings_class.model_fields
    settings = {
        name: {
            "default": field.get_default(call_default_factory=True),
            "meaning": field.description or "",
        }
        for name, field in fields.items()
        if name != "schedules"
    }
    rows = [
        [
            name,
            str(list(s["default"]) if isinstance(s["default"], tuple) else s["default"]),
            s["meaning"],
        ]
        for name, s in settings.items()
    ]
    return {"settings": settings}, _columns(rows)


def _columns(rows: list[list[str]]) -> str:
    first, second = (max((len(row[index]) for row in rows), default=0) for index in (0, 1))
    return "\n".join(f"{a:{first}}  {b:{second}}  {' '.join(rest)}" for a, b, *rest in rows)


def evaluate(
    path: options.Folder,
    episodes: options.Episodes = 20,
    first_seed: FirstSeed = 0,
    stochastic: Annotated[bool, typer.Option("--stochastic", help="Sample actions.")] = False,
    env: options.OtherEnv = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Score a saved agent on the stock env."""
    with options.reporting(as_json) as show:
        from agentzoo.run.making import load

        agent = load(path, env, device=device)
        score = agent.evaluate(episodes, first_seed=first_seed, deterministic=not stochastic)
        agent.close()
        data = {
            "algorithm": agent.name,
            "env": agent.env_name,
            "steps": agent.num_timesteps,
            "mean_return": score.mean,
            "std_return": score.std,
            "episodes": episodes,
            "returns": score.returns.tolist(),
            "lengths": score.lengths.tolist(),
            "cut": score.cut,
        }
        text = options.describe_score(score.mean, score.std, episodes)
        show(data, f"{agent.name} on {agent.env_name}: return {text}.")


def play(
    path: options.Folder,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A .gif, .mp4 or .webm to write.")
    ] = None,
    episodes: options.Episodes = 1,
    first_seed: FirstSeed = 0,
    env: options.OtherEnv = None,
) -> None:
    """Watch a saved agent in a window, or write a video."""
    from agentzoo.run import playing
    from agentzoo.run.making import load

    returns = playing.play(load(path, env), episodes, out, first_seed)
    print(
        "Returns: "
        + ", ".join(f"{value:.1f}" for value in returns)
        + (f". Wrote {out}" if out else "")
    )


def plot(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders of them.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default plot.png: in the folder, if there is one."),
    ] = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="Any column of the log.")] = "return",
) -> None:
    """Draw learning curves."""
    from agentzoo.run.plotting import plot_runs

    out = (out or (paths[0] if len(paths) == 1 else Path()) / "plot.png").expanduser()
    plot_runs(paths, out, metric)
    print(f"Wrote {out}")


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_plugins,
    "eval": evaluate,
    "play": play,
    "plot": plot,
}

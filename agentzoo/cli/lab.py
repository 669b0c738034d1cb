"""`lab`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from agentzoo.cli import options
from agentzoo.errors import UsageError, suggest

_COLUMNS = ("bias", "noise", "variance", "angle")


def lab(
    algorithms: Annotated[list[str], typer.Argument(metavar="ALGO...", help="What to measure.")],
    env: Annotated[
        str, typer.Option(metavar="ID", help="An LQR or a finite MDP of agentzoo's.")
    ] = "agentzoo/LQR-v0",
    problem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That env's keywords, as YAML.")
    ] = None,
    episodes: Annotated[
        str, typer.Option(metavar="N,M", help="The numbers of episodes in an estimate.")
    ] = "16,64,256",
    repeats: Annotated[
        int, typer.Option(parser=options.count, metavar="N", help="Estimates for each number.")
    ] = 30,
    weights: Annotated[
        str | None, typer.Option(metavar="X,Y", help="The policy's weights, if not its first.")
    ] = None,
    against: Annotated[
        str, typer.Option(metavar="KIND", help="The exact gradient: auto, vanilla or natural.")
    ] = "auto",
    critic_updates: Annotated[
        int, typer.Option(metavar="N", min=0, help="Updates that train a critic first.")
    ] = 300,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The seed.")] = 0,
    assignments: options.Assignments = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The plot.")] = Path("lab.png"),
    as_json: options.Json = False,
) -> None:
    """Measure gradient estimates against the exact gradient, and plot bias, variance and angle."""
    with options.reporting(as_json) as show:
        from agentzoo.core.registry import registry
        from agentzoo.lab import measuring, plotting

        plotting.image_format(out)
        names = [name for given in algorithms for name in given.replace(",", " ").split()]
        if not names:
            raise UsageError("Name at least one algorithm.")
        kinds = dict.fromkeys(registry().algorithms[name] for name in names)
        settings = options.parse_assignments(assignments)
        chosen: dict[str, Any] = {
            "episodes": [options.count(text) for text in episodes.replace(",", " ").split()],
            "repeats": repeats,
            "weights": None if weights is None else _numbers(weights),
            "against": against,
            "critic_updates": critic_updates,
            "seed": seed,
        }
        known = {name for kind in kinds for name in kind.settings_class.model_fields}
        for name in settings.keys() - known:
            raise UsageError(f"No algorithm here has a setting {name!r}. {suggest(name, known)}")
        task, results = env if problem is None else _with_keywords(env, problem), {}
        for kind in kinds:
            own = {k: v for k, v in settings.items() if k in kind.settings_class.model_fields}
            results[kind.name] = measuring.measure_gradient(kind, task, **own | chosen)
        plotting.plot(results, out)

        rows = [
            {"algorithm": name, "against": one.against, "from": one.source, "episodes": int(count)}
            | {column: float(getattr(one, column)[index]) for column in _COLUMNS}
            for name, one in results.items()
            for index, count in enumerate(one.episodes)
        ]
        width = max(map(len, ["algorithm", *results]))
        lines = [
            f"{first:{width}}"
            + "".join(f"{x:10.3g}" if isinstance(x, float) else f"{x:>10}" for x in others)
            for first, *others in (rows[0], *(row.values() for row in rows))
        ]
        show({"rows": rows, "plot": str(out)}, "\n".join([*lines, f"Wrote {out}"]))


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.strip("[] ").replace(",", " ").split()]
    except ValueError:
        raise UsageError(f"--weights takes numbers with commas between, not {text!r}.") from None


def _with_keywords(env: str, problem: Path) -> Any:
    from agentzoo.envs.source import find_spec, make_env
    from agentzoo.run.yaml_files import read_yaml

    spec, keywords = find_spec(env), read_yaml(problem)
    if not isinstance(keywords, dict):
        raise UsageError(f"{problem} must hold lines of the form 'keyword: value'.")
    known = inspect.signature(type(make_env(spec).unwrapped)).parameters
    for name in keywords.keys() - known:
        raise UsageError(f"{problem}: {spec.id} has no {name!r}. {suggest(str(name), known)}")
    return make_env(spec, **keywords)


COMMANDS: dict[str, Callable[..., None]] = {"lab": lab}

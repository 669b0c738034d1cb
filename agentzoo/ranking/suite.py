"""Suites: who runs on which envs, with how many steps and seeds."""

import os
import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from agentzoo.errors import UsageError, suggest
from agentzoo.ranking.records import Name
from agentzoo.run.yaml_files import read_yaml
from agentzoo.zoo_folder import ZOO_FOLDER

SuiteLike: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

SUITES = ZOO_FOLDER / "suites"
EVERY_ALGORITHM = "all"
_SEEDS = 5


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return float(value.replace(",", "")) if isinstance(value, str) else value


def listed(value: Any) -> Any:
    """`a, b` without brackets is a list too."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


Steps = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(_number)]
Few = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(_number)]


class _Section(BaseModel, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True):
    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, str) and "name" in cls.model_fields:
            return {"name": given}
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"{key!r} is not a key. {suggest(str(key), cls.model_fields)}")
        return given


class Env(_Section):
    name: Name
    steps: Steps | None = None
    reference: float | None = None
    baseline: float | None = None


class Entrant(_Section):
    name: Name
    algorithm: Name | None = None
    """By default, the name."""
    config: Path | None = None
    settings: dict[str, Any] = {}
    seeds: Few | None = None


Envs = Annotated[list[Env], Field(min_length=1), BeforeValidator(listed)]
Entrants = Annotated[list[Entrant], Field(min_length=1), BeforeValidator(listed)]


class Track(_Section):
    """What it leaves out is the suite's."""

    steps: Steps | None = None
    seeds: Few | None = None
    envs: Envs | None = None
    algos: Entrants | None = None


class Suite(Track):
    format: Literal[1] = 1
    name: Name = "custom"
    episodes: Few = 20
    checkpoints: Annotated[Few, Field(le=1000)] = 12
    timeout: Annotated[float, Field(gt=0, le=10**6)] = 600
    """A run that makes no update and no evaluation step for so many seconds has hung."""
    tracks: dict[Name, Track] = {}

    @model_validator(mode="after")
    def _defaults(self) -> Self:
        self.algos = self.algos or [Entrant(name=EVERY_ALGORITHM), Entrant(name="random")]
        return self


class Heat(BaseModel):
    """A track with nothing left out, and the command line's choices applied."""

    name: str
    envs: list[Env]
    algos: list[Entrant]
    seeds: int
    envs_origin: str
    algos_origin: str
    arguments: list[str]
    """What selects this heat in `agentzoo bench`; empty for a suite that has no file."""


def load(
    suite: SuiteLike, choices: Mapping[str, Any], track: str | None
) -> tuple[Suite, list[Heat]]:
    """`choices` holds keys of a suite whose values, unless None, replace its own."""
    if isinstance(suite, Mapping):
        origin, folder, arguments, contents = "The suite", Path(), [], suite
    else:
        path = _locate(os.fspath(suite))
        origin, folder, arguments, contents = str(path), path.parent, [str(suite)], read_yaml(path)
        if not isinstance(contents, dict):
            raise UsageError(f"{path} must hold lines of the form 'key: value', such as envs.")
        contents = {"name": path.stem} | contents
    loaded = _validate(contents, f"{origin}: ")
    given = {key: value for key, value in choices.items() if value is not None}
    for section in (loaded, *loaded.tracks.values()):
        for entrant in section.algos or ():
            entrant.config = entrant.config and folder / entrant.config.expanduser()
            if given.get("algos") == entrant.name:  # Even if the name has a comma in it.
                given["algos"] = [entrant.name]
    chosen = checked(given)
    loaded.timeout = chosen.timeout if "timeout" in given else loaded.timeout
    replaced = Track(**{key: getattr(chosen, key) for key in given if key in Track.model_fields})
    if track is not None and track not in loaded.tracks:
        raise UsageError(
            f"{origin} has no track {track!r}. {suggest(track, loaded.tracks)}".strip()
        )
    names: Sequence[str | None] = [track] if track or replaced.steps else [*loaded.tracks] or [None]
    return loaded, [_heat(loaded, name, replaced, origin, arguments) for name in names]


def checked(options: Mapping[str, Any]) -> Suite:
    """Command-line options, by the rules for the suite's keys of the same names."""
    return _validate({key: value for key, value in options.items() if value is not None}, "--")


def _locate(name: str) -> Path:
    shipped = {path.stem: path for path in SUITES.glob("*.yaml")}
    if name.casefold() in shipped and not Path(name).is_file():
        return shipped[name.casefold()]
    if not Path(name).expanduser().exists():
        raise UsageError(f"There is no suite or file {name!r}. {suggest(name, shipped)}")
    return Path(name).expanduser()


def _validate(contents: Mapping[str, Any], prefix: str) -> Suite:
    try:
        return Suite.model_validate(dict(contents))
    except ValidationError as error:
        first = error.errors()[0]
    key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"]).lstrip(".")
    reason = first["msg"].removeprefix("Value error, ").rstrip(".")
    if first["type"] == "missing":
        raise UsageError(f"{prefix}{key} is missing.")
    if isinstance(first["input"], Mapping) and first["type"] == "value_error":
        raise UsageError(
            f"{prefix}{key}{': ' if key else ''}{reason}{'' if '?' in reason else '.'}"
        )
    raise UsageError(f"{prefix}{key} cannot be {reprlib.repr(first['input'])}. {reason}.")


def _heat(
    suite: Suite, name: str | None, replaced: Track, origin: str, arguments: list[str]
) -> Heat:
    track = suite.tracks[name] if name else Track()

    def entries(key: str) -> tuple[list[Any], str]:
        """A name on the command line keeps what the suite says about it."""
        own = getattr(track, key) or getattr(suite, key) or []
        if not (wanted := getattr(replaced, key)):
            place = f"tracks.{name}.{key}" if getattr(track, key) else key
            return own, f"{origin}: {place}"
        known = {entry.name.casefold(): entry for entry in [*(getattr(suite, key) or ()), *own]}
        bare = {"name"}
        return [
            known.get(e.name.casefold(), e) if e.model_fields_set == bare else e for e in wanted
        ], f"--{key}"

    (envs, envs_origin), (algos, algos_origin) = entries("envs"), entries("algos")
    if not envs:
        raise UsageError(f"{origin}: envs is missing. List some Gymnasium ids.")
    budgets = [replaced.steps or env.steps or track.steps or suite.steps for env in envs]
    if None in budgets:
        raise UsageError(f"{origin}: steps is missing. Give each run's budget of env steps.")
    if replaced.seeds:
        algos = [entrant.model_copy(update={"seeds": None}) for entrant in algos]
    if arguments:
        arguments = arguments + (["--track", name] if name else [])
        arguments += ["--steps", str(replaced.steps)] if replaced.steps else []
    return Heat(
        name=name if name and not replaced.steps else "main",
        envs=[
            e.model_copy(update={"steps": steps}) for e, steps in zip(envs, budgets, strict=True)
        ],
        algos=algos,
        seeds=replaced.seeds or track.seeds or suite.seeds or _SEEDS,
        envs_origin=envs_origin,
        algos_origin=algos_origin,
        arguments=arguments,
    )

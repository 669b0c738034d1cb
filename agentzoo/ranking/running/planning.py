"""Turns a suite into jobs, and finds its mistakes before anything runs. It runs in a worker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from agentzoo.core.registry import algorithms
from agentzoo.core.validation import Layer
from agentzoo.envs.ids import TASKS
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError, suggest
from agentzoo.ranking import suite as suites
from agentzoo.ranking.records import Run, Task
from agentzoo.ranking.running.digests import digest, env_digest, plain
from agentzoo.ranking.running.entrants import RANDOM, SB3_NAMES, Entrant, find_entrant
from agentzoo.ranking.running.jobs import Cell, Job
from agentzoo.run import configs
from agentzoo.run.making import make
from agentzoo.run.references import reference_score

AUTO = "auto"


def plan(suite: suites.Suite, heats: list[suites.Heat]) -> list[Cell]:
    cells = []
    for heat in heats:
        entrants, seen = _expand(heat), set()
        for env in heat.envs:
            with _blaming(heat.envs_origin):
                source = open_env(env.name)
                if source.id in seen:
                    raise UsageError(f"{source.id} is listed twice.")
                seen.add(source.id)
                task = make_task(source, env, suite.episodes, suite.checkpoints)
            for entrant in entrants:
                with _blaming(f"{heat.algos_origin}: {entrant.name}"):
                    cells.append(_cell(suite, heat, entrant, env.name, source, task))
    return cells


def open_env(name: str) -> EnvSource:
    """Only to learn about it: the instance is closed."""
    try:
        with closing(EnvSource(name)) as source:
            return source
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{name} cannot be made: {type(error).__name__}: {error}") from error


def make_task(source: EnvSource, env: suites.Env, episodes: int, checkpoints: int) -> Task:
    assert source.spec is not None
    assert env.steps is not None
    # On these, random actions are so much worse than none that any policy would score about 1.
    start = TASKS[source.spec.id][2] if source.spec.id in TASKS else None
    return Task(
        env=source.spec.id,
        env_digest=env_digest(source.spec),
        actions=source.spaces.actions.kind,
        budget=env.steps,
        episodes=episodes,
        checkpoints=checkpoints,
        reference=reference_score(source.spec.id) if env.reference is None else env.reference,
        baseline=start if env.baseline is None else env.baseline,
    )


def _expand(heat: suites.Heat) -> list[suites.Entrant]:
    """One that is listed by name takes the place of its entry in `all`."""
    named: dict[str, suites.Entrant] = {}
    for entrant in heat.algos:
        name = entrant.name if entrant.algorithm else entrant.name.casefold()
        if name in named:
            raise UsageError(
                f"{heat.algos_origin}: {name} is listed twice. Give each its own name."
            )
        named[name] = entrant.model_copy(update={"name": name})
    if every := named.pop(suites.EVERY_ALGORITHM, None):
        named = {name: every.model_copy(update={"name": name}) for name in algorithms()} | named
    return list(named.values())


def _cell(
    suite: suites.Suite,
    heat: suites.Heat,
    listed: suites.Entrant,
    env: str,
    source: EnvSource,
    task: Task,
) -> Cell:
    algorithm = (listed.algorithm or listed.name).casefold()
    given = [Layer(listed.settings)]
    if "total_steps" in listed.settings:
        raise UsageError("total_steps cannot be set, since all entrants get the suite's steps.")
    if algorithm == AUTO:
        options = {"total_steps": task.budget, **listed.settings}
        with closing(make(AUTO, env, device="cpu", config=listed.config, **options)) as agent:
            algorithm, given = agent.name.casefold(), [Layer(agent.settings.as_given())]
    elif listed.config is not None:
        given = configs.layers_of(listed.config, source, algorithm) + given
    entrant = _find(algorithm)
    settings = entrant.resolve(source, given, task.budget)
    if not (supported := entrant.supports(source.spaces, settings)):
        settings = {}
    run = Run(
        status="unsupported",
        entrant=listed.name,
        algorithm=algorithm,
        seed=0,
        suite=suite.name,
        track=heat.name,
        task=task,
        settings=plain(settings),
        fingerprint=digest(task.model_dump(), algorithm, settings, entrant.code),
        command=heat.arguments and [*heat.arguments, "--algos", listed.name, "--envs", env],
    )
    job = Job(algorithm, settings, env, task) if supported else None
    return Cell(run, job, listed.seeds or heat.seeds)


def _find(algorithm: str) -> Entrant:
    try:
        return find_entrant(algorithm)
    except UsageError as error:
        others = [*SB3_NAMES, RANDOM, AUTO]
        hint = suggest(algorithm, [*algorithms(), *others], 0)
        if any(repr(name) in hint for name in others):
            raise UsageError(f"Unknown algorithm {algorithm!r}. {hint}") from error
        raise


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{origin}: {error}") from None

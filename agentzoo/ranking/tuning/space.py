"""Finds what a search may vary. It runs in a worker."""

import json
from typing import Any

from pydantic.fields import FieldInfo

from agentzoo.core.validation import Layer, validate
from agentzoo.errors import UsageError
from agentzoo.ranking.running.digests import digest, plain
from agentzoo.ranking.running.entrants import ZooEntrant
from agentzoo.ranking.running.jobs import Job
from agentzoo.ranking.running.planning import make_task, open_env
from agentzoo.ranking.suite import Env
from agentzoo.ranking.tuning.problem import Aim, Problem, Range
from agentzoo.run import configs
from agentzoo.run.making import check_actions

FIRST_EVALUATION_SEED = 1 << 21
"""Apart from the episodes that `bench` and `eval` score."""
_EPISODES = 10
# The final return needs no curve, and time to a score needs a fine one.
_CHECKPOINTS = {"return": 1, "steps": 30, "seconds": 30}


def pose(aim: Aim) -> Problem:
    entrant, source = ZooEntrant(aim.algorithm), open_env(aim.env)
    name, settings_class = entrant.kind.name, entrant.kind.settings_class
    layers = [*configs.zoo_layers(name, source), Layer(aim.fixed)]
    start = validate(settings_class, name, layers)
    source.spaces.adapt(False, start.action_bins)
    check_actions(entrant.kind, source.spaces)
    budget = aim.steps or start.total_steps
    env = Env(name=aim.env, steps=budget, reference=aim.target_return)
    task = make_task(source, env, _EPISODES, _CHECKPOINTS[aim.objective])
    if aim.objective != "return" and task.reference is None:
        raise UsageError(f"{task.env} has no reference score. Give one with --target-return.")
    space = {
        setting: span
        for setting, field in settings_class.model_fields.items()
        if setting not in aim.fixed and (span := _span(field))
    }
    if source.spaces.actions.kind == "discrete":
        space.pop("log_std_init", None)  # Only a Gaussian has one.
    if not space:
        raise UsageError(
            f"{name} has no setting left to tune. Declare a range, as in "
            "setting(0.01, 'The step size.', tune=(1e-4, 0.1))."
        )
    settings = entrant.resolve(source, [Layer(aim.fixed)], budget)
    stop = aim.objective != "return"
    job = Job(name.casefold(), settings, aim.env, task, 0, FIRST_EVALUATION_SEED, stop)
    # Not the zoo's values of what is searched: copying a result there must not end the search.
    held = {key: value for key, value in settings.items() if key not in space}
    fingerprint = digest(task.model_dump(), held, space, entrant.code, aim.objective, aim.seeds)
    kept = {key: settings[key] for layer in layers for key in layer.values}
    if plain(kept) != json.loads(json.dumps(kept, default=lambda value: None)):
        raise UsageError("A config holds only plain values. Register the class, and give its name.")
    return Problem(job, space, plain(kept) | {"total_steps": budget}, fingerprint)


def _span(field: FieldInfo) -> Range | list[Any] | None:
    declared: Any = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    if "range" not in declared:
        return plain(declared).get("choices")
    low, high = declared["range"]
    whole = field.annotation is not float and isinstance(low, int) and isinstance(high, int)
    return Range(low, high, whole, log=low > 0 and high / low >= 10)

"""What goes into a checkpoint, and how an agent is made from one."""

import enum
import os
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
from pydantic import BaseModel, NonNegativeInt, ValidationError

from agentzoo.core.registry import registry
from agentzoo.core.settings import Settings
from agentzoo.data.space_json import space_from_json, space_to_json
from agentzoo.data.spaces import Spaces
from agentzoo.errors import CheckpointError, UsageError
from agentzoo.run import archive, state
from agentzoo.run.tally import Tally
from agentzoo.system import package_versions

if TYPE_CHECKING:
    from agentzoo.run.agent import Agent

PathLike: TypeAlias = str | os.PathLike[str] | IO[bytes]

MODEL_FILE = "model.zip"
_PYTHON_OBJECT = "python object"
_COLLECTOR = "collector."


class Document(BaseModel, defer_build=True):
    """`agent.json`."""

    algorithm: str
    env: str | None
    """The id, if the env was named by one."""
    env_name: str
    seed: NonNegativeInt
    run_id: str
    settings: dict[str, Any]
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    attributes: dict[str, Any]
    tally: Tally
    attachments: dict[str, Any]
    versions: dict[str, str]


class Checkpoint:
    """A checkpoint that has been read and found whole."""

    def __init__(self, path: PathLike) -> None:
        self.location = location = _locate(path)
        if isinstance(location, Path):
            choices = [location / MODEL_FILE, location, Path(f"{location}.zip")]
            found = next((choice for choice in choices if choice.is_file()), None)
            if found is None:
                raise CheckpointError(f"There is no checkpoint at {location}.")
            self.location = found
        contents, self.tensors = archive.read(self.location)
        try:
            self.document = Document.model_validate(contents)
            spaces = (self.document.observation_space, self.document.action_space)
            self.spaces = Spaces(*map(space_from_json, spaces))
        except ValidationError as error:
            raise self._damaged(f"{error.errors()[0]['loc']}: {error.errors()[0]['msg']}") from None
        except Exception as error:  # Gymnasium and NumPy refuse a bad space in many ways.
            raise self._damaged(error) from error
        for name, tensor in self.tensors.items():
            if tensor.is_floating_point() and tensor.isnan().any():
                raise self._damaged(f"{name} holds NaN")

    def settings(self, replaced: dict[str, Any]) -> dict[str, Any]:
        """The stored settings, apart from those that the caller gives again."""
        kept = {
            name: value for name, value in self.document.settings.items() if name not in replaced
        }
        for name, value in kept.items():
            if objects := _python_objects(value):
                raise UsageError(
                    f"{self.location} was made with your own {', '.join(objects)}. A checkpoint "
                    f"holds no code, so pass it again: load(path, {name}=...)."
                )
        return kept

    def restore(self, agent: "Agent") -> None:
        document, algorithm = self.document, agent.algorithm
        try:
            state.restore(algorithm, document.attributes, self.tensors)
            algorithm.random.generator.set_state(self.tensors["random"])
        except (RuntimeError, LookupError, ValueError, TypeError, AttributeError) as error:
            cause = " ".join(str(error).split())[:400]
            raise CheckpointError(f"{self.location} does not fit its settings: {cause}") from error
        agent.run_id, agent.tally, agent.attachments = (
            document.run_id,
            document.tally,
            document.attachments,
        )
        agent.env_id, agent.env_name = document.env, document.env_name
        agent.collector_state = {
            name.removeprefix(_COLLECTOR): tensor
            for name, tensor in self.tensors.items()
            if name.startswith(_COLLECTOR)
        }

    def _damaged(self, cause: object) -> CheckpointError:
        return CheckpointError(f"{self.location} is damaged: {cause}")


def save(agent: "Agent", path: PathLike) -> None:
    kind = type(agent.algorithm)
    namesake = registry().algorithms.usable().get(agent.name.casefold(), kind)
    # By name and not identity, since a notebook's cell may have defined the class again.
    if (namesake.__module__, namesake.__qualname__) != (kind.__module__, kind.__qualname__):
        raise UsageError(
            f"A checkpoint of {kind.__qualname__} would load as {namesake.__module__}."
            f"{namesake.__qualname__}, since both are named {agent.name!r}. Rename one."
        )
    attributes, tensors = state.capture(agent.algorithm)
    tensors["random"] = agent.random_state
    tensors |= {_COLLECTOR + name: tensor for name, tensor in agent.collector_state.items()}
    document = Document(
        algorithm=agent.name,
        env=agent.env_id,
        env_name=agent.env_name,
        seed=agent.seed,
        run_id=agent.run_id,
        settings=settings_to_json(agent.settings),
        observation_space=space_to_json(agent.spaces.observations.space),
        action_space=space_to_json(agent.spaces.actions.space),
        attributes=attributes,
        tally=agent.tally,
        attachments=agent.attachments,
        versions=package_versions(),
    )
    location = _locate(path)
    if isinstance(location, Path) and location.is_dir():
        raise UsageError(f"{location} is a folder. Name a file, such as {location / MODEL_FILE}.")
    archive.write(location, document.model_dump(), tensors)


def settings_to_json(settings: Settings) -> dict[str, Any]:
    """A class or a function is replaced by a note of its name."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        if isinstance(value, enum.Enum):
            return plain(value.value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, BaseModel):
            return plain(dict(value))
        if isinstance(value, dict):
            return {str(key): plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [plain(item) for item in value]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        return {_PYTHON_OBJECT: getattr(value, "__qualname__", type(value).__qualname__)}

    return {name: plain(value) for name, value in settings.as_given().items()}


def _python_objects(value: Any) -> list[str]:
    if isinstance(value, dict) and _PYTHON_OBJECT in value:
        return [str(value[_PYTHON_OBJECT])]
    children = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    )
    return [name for child in children for name in _python_objects(child)]


def _locate(path: PathLike) -> archive.Location:
    return Path(path).expanduser() if isinstance(path, str | os.PathLike) else path

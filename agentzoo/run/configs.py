"""Files of settings: the zoo's, a plugin's and a user's."""

import re
from pathlib import Path

from agentzoo.core.registry import registry
from agentzoo.core.validation import Layer
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError, suggest
from agentzoo.run.yaml_files import read_yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; an editable install reads the clone's.
ZOO_FOLDER = next(
    p for p in (_PACKAGE / "zoo_configs", _PACKAGE.parent / "zoo_configs") if p.is_dir()
)

_GENERAL_SECTIONS = ("default", "discrete", "continuous")


def zoo_files(algorithm: str) -> list[Path]:
    files = [
        folder / f"{algorithm.casefold()}.yaml"
        for folder in (ZOO_FOLDER, *registry().config_folders)
    ]
    return [file for file in files if file.is_file()]


def zoo_layers(algorithm: str, source: EnvSource) -> list[Layer]:
    return [layer for file in zoo_files(algorithm) for layer in _layers(file, source)]


def layers_of(path: Path, source: EnvSource, algorithm: str) -> list[Layer]:
    """A user's file. It must have something to say about this env."""
    layers = _layers(path, source)
    if not any(layer.values for layer in layers) and (sections := list(read_yaml(path) or ())):
        raise UsageError(
            f"{path} has no settings for {algorithm} on {source.id or 'this env'}. "
            f"Its sections are: {', '.join(sections)}."
        )
    return layers


def _layers(path: Path, source: EnvSource) -> list[Layer]:
    """Top-level settings, then the sections `default`, the kind of action, and the env's id."""
    contents = read_yaml(path)
    if not isinstance(contents, dict | None):
        raise UsageError(f"{path} must hold lines of the form 'setting: value'.")
    flat, sections = {}, {}
    for key, value in (contents or {}).items():
        name = str(key).casefold()
        is_section = (
            name in _GENERAL_SECTIONS
            or name == str(source.id).casefold()
            or re.search(r"-v\d+$", name)
        )
        if is_section and isinstance(value, dict | None):
            if name in sections:
                raise UsageError(f"{path} has the section {key!r} twice.")
            sections[name] = Layer(value or {}, f"{path}, section {key}")
        elif (
            isinstance(value, dict)
            and not name.endswith("_options")
            and not re.search(r"[A-Z/-]", str(key))
        ):
            hint = suggest(name, [*_GENERAL_SECTIONS, "policy_options", "critic_options"], 0)
            raise UsageError(
                f"{path}: {key!r} is neither a section nor an env's id. {hint}".strip()
            )
        elif not isinstance(value, dict) or name.endswith("_options"):
            flat[key] = value
    wanted = ("default", source.spaces.actions.kind, str(source.id).casefold())
    return [Layer(flat, str(path)), *(sections[name] for name in wanted if name in sections)]

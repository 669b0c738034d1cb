"""Files of settings: the zoo's, a plugin's and a user's."""

import difflib
import re
from pathlib import Path
from typing import Any

import gymnasium as gym

from agentzoo.core.registry import registry
from agentzoo.core.validation import Layer
from agentzoo.envs.source import EnvSource
from agentzoo.errors import UsageError, suggest
from agentzoo.run.yaml_files import parse_yaml, read_yaml
from agentzoo.zoo_folder import ZOO_FOLDER as ZOO_FOLDER

_GENERAL_SECTIONS = ("default", "discrete", "continuous")


def zoo_files(algorithm: str) -> list[Path]:
    files = [
        folder / f"{algorithm.casefold()}.yaml"
        for folder in (ZOO_FOLDER, *registry().config_folders)
    ]
    return [file for file in files if file.is_file()]


def zoo_layers(algorithm: str, source: EnvSource) -> list[Layer]:
    layers = []
    for file in zoo_files(algorithm):
        contents = read_shipped(file, source) if file.parent == ZOO_FOLDER else read_yaml(file)
        layers += _layers(file, contents, source)
    return layers


def read_shipped(file: Path, source: EnvSource) -> Any:
    """One of the zoo's files, less other envs' sections: parsing those can outlast training."""
    others = rf"^(?!{re.escape(str(source.id))}:)\S+-v\d+:\n( .*\n)*"
    text = re.sub(others, "", file.read_text("utf-8"), flags=re.MULTILINE | re.IGNORECASE)
    return parse_yaml(text.encode(), str(file)) or {}


def layers_of(path: Path, source: EnvSource, algorithm: str) -> list[Layer]:
    """A user's file. It must have something to say about this env."""
    contents = read_yaml(path)
    layers = _layers(path, contents, source)
    sections = [str(key) for key in contents or () if key not in layers[0].values]
    _refuse_misspelt(path, sections, source)
    if len(layers) == 1 and not layers[0].values and sections:
        raise UsageError(
            f"{path} has no settings for {algorithm} on {source.id or 'this env'}. "
            f"Its sections are: {', '.join(sections)}."
        )
    return layers


def _refuse_misspelt(path: Path, sections: list[str], source: EnvSource) -> None:
    """A section for an env that is not installed is passed over, so a slip would go unseen."""
    used = {name.casefold(): name for name in (*_GENERAL_SECTIONS, source.id or "default")}
    known = {*used, *map(str.casefold, gym.registry)}
    for section in sections:
        nearest = difflib.get_close_matches(section.casefold()[:200], used, n=1, cutoff=0.8)
        if nearest and section.casefold() not in known:
            raise UsageError(
                f"{path}: {section!r} is neither a section nor a registered env. "
                f"Did you mean {used[nearest[0]]!r}?"
            )


def _layers(path: Path, contents: Any, source: EnvSource) -> list[Layer]:
    """Top-level settings, then the sections `default`, the kind of action, and the env's id."""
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

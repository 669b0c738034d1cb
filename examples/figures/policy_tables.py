"""Writes the tables of docs/policies.md that come from the registry."""

import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium.envs.classic_control import CartPoleEnv, PendulumEnv

import agentzoo as az
from agentzoo.core.registry import Catalogue, registry

PAGE = Path(__file__).parents[2] / "docs" / "policies.md"
# These have no id, so no tuned settings apply to them.
ENVS = {"D": CartPoleEnv, "C": PendulumEnv}
SMALL = {
    "compile": False,
    "net_arch": [8],
    "critic_net_arch": [8],
    "max_episode_steps": 12,
    "n_steps": 12,
    "n_episodes": 4,
    "population": 4,
    "batch_size": 12,
    "n_epochs": 1,
    "buffer_size": 100,
    "learning_starts": 0,
}


def built_in(catalogue: Catalogue[Any]) -> dict[str, Any]:
    usable = catalogue.usable().items()
    return {name: made for name, made in usable if made.__module__.startswith("agentzoo_plugins")}


def pair(algorithm: str, policy: str, actions: str) -> az.Agent | str:
    """A small agent, or why there is none."""
    fields = az.algorithms()[algorithm].settings_class.model_fields
    settings: dict[str, Any] = {name: value for name, value in SMALL.items() if name in fields}
    try:
        return az.make(algorithm, ENVS[actions](), policy=policy, device="cpu", **settings)
    except az.UsageError as error:
        return str(error)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def pairings() -> str:
    policies, reasons, rows = built_in(registry().policies), [], []
    for algorithm, kind in built_in(registry().algorithms).items():
        rows.append([f"`{algorithm}`"])
        for policy in policies:
            marks = []
            for actions in (letter[0].upper() for letter in kind.actions):
                made = pair(algorithm, policy, actions)
                if isinstance(made, str) and made not in reasons:
                    reasons.append(made)
                marks.append(f"({reasons.index(made) + 1})" if isinstance(made, str) else actions)
            rows[-1].append(" ".join(marks))
    notes = "\n".join(f"{number}. {reason}" for number, reason in enumerate(reasons, 1))
    return table(["", *(f"`{name}`" for name in policies)], rows) + "\n\n" + notes


def options(builders: Mapping[str, Any]) -> str:
    rows = []
    for name, builder in builders.items():
        keywords = list(inspect.signature(builder).parameters.values())[1:]
        shown = [k.name if k.default is k.empty else f"{k.name}={k.default!r}" for k in keywords]
        rows.append([f"`{name}`", ", ".join(f"`{text}`" for text in shown) or "none"])
    return table(["Name", "Options and their defaults"], rows)


def current_page() -> str:
    text = PAGE.read_text(encoding="utf-8")
    for name, contents in {
        "policies": options(built_in(registry().policies)),
        "critics": options(built_in(registry().critics)),
        "pairings": pairings(),
    }.items():
        before, opening, _, closing, after = re.split(f"(<!-- /?{name} -->)", text)
        text = f"{before}{opening}\n\n{contents}\n\n{closing}{after}"
    return text


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")

"""Writes a new plugin's project from the files in `template/`."""

import re
from pathlib import Path
from string import Template

from agentzoo.core.hooks import API_VERSION
from agentzoo.core.registry import registry
from agentzoo.errors import UsageError

_TEMPLATES = Path(__file__).with_name("template")
_DESTINATIONS = {
    "pyproject.toml.in": "pyproject.toml",
    "README.md.in": "README.md",
    "algorithm.py.in": "src/${package}/__init__.py",
    "py.typed.in": "src/${package}/py.typed",
    "config.yaml.in": "src/${package}/configs/${name}.yaml",
    "test.py.in": "tests/test_${package}.py",
}


def write_project(name: str, out: Path | None = None) -> Path:
    """Give the project's folder, which must be new or empty."""
    if len(name) > 40 or not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UsageError(
            f"{name!r} cannot name a plugin. Start with a letter, and use up to 40 letters and "
            "digits, with single - or _ between them."
        )
    name = name.lower()
    words = re.split("[-_]", name)
    # The second would be the package of the built-in plugins.
    if name in ("auto", "plugins") or name in registry().algorithms.offers:
        raise UsageError(f"The name {name!r} is taken. Choose another.")
    values = {
        "name": name,
        "distribution": "-".join(["agentzoo", *words]),
        "package": "_".join(["agentzoo", *words]),
        # The suffix keeps it from being a keyword or a name that the module imports.
        "Class": "".join(word.capitalize() for word in words) + "Search",
        "api": str(API_VERSION),
    }
    folder = (out or Path(values["distribution"])).expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not a new or empty folder. Choose another with --out.")
    for source, destination in _DESTINATIONS.items():
        path = folder / Template(destination).substitute(values)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = Template((_TEMPLATES / source).read_text("utf-8")).substitute(values)
        path.write_text(text, "utf-8")
    return folder

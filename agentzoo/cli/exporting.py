"""`export`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from agentzoo.cli import options


def export(
    path: options.Folder,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A .onnx or .pt2 file, or a folder for both. By default, the run's folder.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write the policy as ONNX and torch.export files, which run without agentzoo."""
    with options.reporting(as_json) as show:
        from agentzoo.export import files
        from agentzoo.run.making import load

        agent, path = load(path, device="cpu"), path.expanduser()
        if out is not None and out.suffix and not out.expanduser().is_dir():
            written = [out]
        else:
            # Checkpoints that lie side by side each keep their own name.
            folder, stem = (path, "policy") if path.is_dir() else (path.parent, path.name)
            stem = stem.removesuffix(".zip")
            written = [(out or folder) / f"{stem}.{kind}" for kind in ("onnx", "pt2")]
        about: dict[str, Any] = files.export(agent, *written)
        lines = [f"Wrote {' and '.join(map(str, written))}"]
        for role, ports in (("in ", about["inputs"]), ("out", [about["output"]])):
            lines += [
                f"  {role} {p['name']}: {p['dtype']}[{', '.join(map(str, ('batch', *p['shape'])))}]"
                for p in ports
            ]
        show(about | {"files": list(map(str, written))}, "\n".join(lines))


COMMANDS: dict[str, Callable[..., None]] = {"export": export}

"""Learning curves from runs' folders."""

import textwrap
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from agentzoo.errors import UsageError, suggest
from agentzoo.run.folder import Record, RunFolder
from agentzoo.system import atomic_write


def plot_runs(folders: list[Path], out: Path, metric: str = "return") -> None:
    """One panel for each env and one line for each run. Seeds of one setup share a colour."""
    runs = [RunFolder(path) for folder in folders for path in _runs_in(folder.expanduser())]
    records = [run.read_record() for run in runs]
    panels: dict[str, list[tuple[str, list[tuple[float, float]]]]] = {}
    for run, record in zip(runs, records, strict=True):
        rows = run.read_rows()
        points = [
            (row.get("steps") or 0, value) for row in rows if (value := row.get(metric)) is not None
        ]
        if not points:
            hint = suggest(metric, {name for row in rows for name in row})
            raise UsageError(f"{run.path} has logged no {metric!r}. {hint}".strip())
        panels.setdefault(record.env, []).append((_label(record, records), points))

    names = sorted({name for curves in panels.values() for name, _ in curves})
    columns = min(len(panels), 3)
    lines = -(-len(panels) // columns)
    # Without this, a name with two dollar signs would be read as a formula.
    with mpl.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(5.5 * columns, 3.8 * lines), layout="constrained")
        if out.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".webp"):
            raise UsageError(
                f"Cannot write {out.name!r}. Use a name that ends in .png, .svg or .pdf."
            )
        for index, (env, curves) in enumerate(panels.items(), 1):
            axes, handles = figure.add_subplot(lines, columns, index), {}
            for name, points in curves:
                style: dict[str, Any] = {
                    "color": f"C{names.index(name)}",
                    "marker": "o" if len(points) == 1 else "",
                }
                [handles[name]] = axes.plot(
                    *zip(*points, strict=True), alpha=0.85, linewidth=1.3, **style
                )
            axes.set(title=env, xlabel="env steps", ylabel=metric)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(alpha=0.25)
            axes.legend(handles.values(), handles.keys(), frameon=False)
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(out) as file:
            figure.savefig(file, format=out.suffix[1:].lower(), dpi=130)


def _runs_in(folder: Path) -> list[Path]:
    """The folder itself, unless it is no run and has runs in it."""
    inside = sorted(record.parent for record in folder.glob("*/run.json"))
    return inside if inside and not RunFolder(folder).record.exists() else [folder]


def _label(record: Record, records: list[Record]) -> str:
    """The algorithm, and the settings that tell this run from its others on the same env."""
    rivals = [r for r in records if (r.algorithm, r.env) == (record.algorithm, record.env)]
    differences = [
        f"{name}={value}"
        for name, value in record.settings.items()
        if name != "total_steps" and any(rival.settings.get(name) != value for rival in rivals)
    ]
    return textwrap.fill(", ".join([record.algorithm, *differences]), 50, max_lines=2)

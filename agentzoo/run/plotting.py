"""Learning curves from runs' folders."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from agentzoo.errors import UsageError, suggest
from agentzoo.run.folder import RunFolder


def plot_runs(folders: list[Path], out: Path, metric: str = "return") -> None:
    """One panel for each env, one colour for each algorithm and one line for each run."""
    panels: dict[str, list[tuple[str, list[tuple[float, float]]]]] = {}
    for path in folders:
        folder = RunFolder(path)
        record, rows = folder.read_record(), folder.read_rows()
        points = [
            (row["steps"] or 0, value) for row in rows if (value := row.get(metric)) is not None
        ]
        if not points:
            known = {name for row in rows for name in row}
            raise UsageError(f"{path} has logged no {metric!r}. {suggest(metric, known)}".strip())
        panels.setdefault(record.env, []).append((record.algorithm, points))

    names = sorted({name for curves in panels.values() for name, _ in curves})
    columns = min(len(panels), 3)
    lines = -(-len(panels) // columns)
    # Without this, a name with two dollar signs would be read as a formula.
    with mpl.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure(figsize=(5.5 * columns, 3.8 * lines), layout="constrained")
        if out.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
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
        figure.savefig(out, dpi=130)

"""Bias, variance and angle against the number of episodes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from agentzoo.errors import UsageError
from agentzoo.lab.measuring import Measurement
from agentzoo.system import atomic_write

STYLE: dict[Any, bool] = {"axes.spines.top": False, "axes.spines.right": False}
_TITLES = {
    "bias": "Relative bias (dotted: noise alone)",
    "variance": "Relative variance",
    "angle": "Mean angle, in degrees",
}


def image_format(out: Path) -> str:
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"Cannot write {out.name!r}. Use a name that ends in .png, .svg or .pdf.")
    return out.suffix[1:].lower()


def plot(measurements: Mapping[str, Measurement], out: str | os.PathLike[str]) -> None:
    """Write three panels, with a line for each measurement, labelled by its key."""
    path = Path(out).expanduser()
    kind = image_format(path)
    counts = sorted({int(count) for one in measurements.values() for count in one.episodes})
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        for axes, (quantity, title) in zip(figure.subplots(1, 3), _TITLES.items(), strict=True):
            for index, one in enumerate(measurements.values()):
                axes.plot(one.episodes, getattr(one, quantity), "o-", color=f"C{index}", ms=4)
                if quantity == "bias":
                    axes.plot(one.episodes, one.noise, ":", color=f"C{index}", linewidth=1)
            axes.set(title=title, xlabel="episodes", xscale="log")
            axes.set(**{"ylim": (0, None)} if quantity == "angle" else {"yscale": "log"})
            if len(counts) <= 8:
                axes.set_xticks(counts, [f"{count:,}" for count in counts])
                axes.xaxis.set_minor_locator(NullLocator())
            axes.grid(alpha=0.25)
        labels = [f"{label} ({one.against})" for label, one in measurements.items()]
        legend = figure.legend(axes.lines, labels, loc="outside right center", frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)  # Or a label with two dollar signs would be a formula.
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            figure.savefig(file, format=kind, dpi=100)

"""What the figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from agentzoo.lab.plotting import STYLE

FOLDER = Path(__file__).parents[2] / "docs" / "figures"


@contextmanager
def panels(name: str, count: int) -> Iterator[Any]:
    """A row of axes, which is then written to docs/figures/."""
    with mpl.rc_context(STYLE | {"axes.grid": True, "grid.alpha": 0.25, "legend.frameon": False}):
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        yield figure.subplots(1, count)
        figure.savefig(FOLDER / f"{name}.png", dpi=100)

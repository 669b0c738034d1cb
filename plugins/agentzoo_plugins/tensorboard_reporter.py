"""Writes a run's log as TensorBoard events."""

import importlib.util
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

import agentzoo as az


class TensorBoard(az.Reporter):
    """Writes to `folder`; by default `tensorboard/` in the run's folder, or a folder in `runs/`."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        if importlib.util.find_spec("tensorboard") is None:
            raise az.UsageError(
                "TensorBoard needs the 'tensorboard' extra. In a clone of agentzoo, run: "
                'pip install ".[tensorboard]"'
            )
        self.folder = folder

    def on_start(self, agent: az.Agent) -> None:
        from torch.utils.tensorboard import SummaryWriter

        name = re.sub(r"[^\w-]+", "_", f"{agent.name}-{agent.env_name}"[:100] + f"-{agent.run_id}")
        folder = self.folder or (agent.folder or Path("runs", name)) / "tensorboard"
        # TensorBoard then hides what a killed run logged after its last checkpoint.
        self.writer = SummaryWriter(
            str(Path(folder).expanduser()),
            purge_step=agent.num_timesteps + 1,
            flush_secs=5,
            max_queue=1000,
        )
        settings = json.dumps(agent.settings.as_given(), indent=2, default=str)
        # Indented, Markdown shows it as it is.
        text = re.sub(r"(?m)^", "    ", settings)
        self.writer.add_text("settings", text, agent.num_timesteps)

    def on_log(self, agent: az.Agent, row: dict[str, float]) -> None:
        for name, value in row.items():
            if name != "steps":
                self.writer.add_scalar(name, value, int(row["steps"]))

    def on_end(self, agent: az.Agent) -> None:
        self.writer.close()


@az.hookimpl
def agentzoo_reporters() -> dict[str, Callable[[], az.Reporter]]:
    return {"tensorboard": TensorBoard}

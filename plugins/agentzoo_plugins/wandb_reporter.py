"""Logs a run to Weights & Biases. The client is imported only when a run asks for it."""

import functools
import logging
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import agentzoo as az

_log = logging.getLogger("agentzoo")
# The allowance covers a whole run's rows, unless `log_every` asks for many more than usual.
_ALLOWANCE, _ROWS_PER_SECOND = 500, 2.0
_UPLOAD_SECONDS = 120.0
_PLACE = ("entity", "project", "id")


class WandB(az.Reporter):
    """Uses the run that the program has open, if any. `options` go to `wandb.init`."""

    def __init__(self, video: bool = False, model: bool = True, **options: Any) -> None:
        import wandb

        self.video, self.model, self.options = video, model, options
        self.failures: set[str] = set()
        self.settings = wandb.setup().settings
        self.online = options.get("mode", self.settings.mode) in ("online", "shared", "run")
        try:
            ready = not self.online or wandb.run or wandb.login(prompt=False, verify=False)
        except wandb.Error as error:
            raise az.UsageError(f"W&B: {error} To log offline, set WANDB_MODE=offline.") from error
        if not ready:
            raise az.UsageError(
                "W&B has no API key. Run 'wandb login' or set WANDB_API_KEY. Or log in offline "
                "mode, with WANDB_MODE=offline, and upload later with 'wandb sync'."
            )

    def overrides(self) -> dict[str, Any]:
        """What the sweep chose for this run, from the file that its agent writes."""
        path = self.settings.sweep_param_path
        entries = YAML(typ="safe").load(Path(path)) if path else {}
        return {name: entry["value"] for name, entry in entries.items() if isinstance(entry, dict)}

    def on_start(self, agent: az.Agent) -> None:
        import wandb

        config = {"algorithm": agent.name, "env": agent.env_name, "seed": agent.seed}
        config |= {"device": str(agent.device)} | agent.settings.as_given()
        self.owned, self.finished, self.on_axis = wandb.run is None, False, {"steps"}
        self.allowance, self.clock = float(_ALLOWANCE), time.monotonic()
        self.held: dict[str, float] = {}
        if self.owned:
            self._check_sweep(config)
        self.run = run = self._open(agent) if self.owned else self._remember(agent, wandb.run)
        with self._surviving():
            fixed = self.overrides() if self.owned else dict(run.config)
            ours = {name: value for name, value in config.items() if name not in fixed}
            run.config.update(ours, allow_val_change=True)
            # W&B drops a row whose own step goes back, as it does after a resume. A metric may.
            run.define_metric("steps")
            if self.owned and run.offline and agent.num_timesteps:
                # Offline, each part of a run would number its rows from 0.
                run.log({}, step=agent.num_timesteps, commit=False)

    def on_log(self, agent: az.Agent, row: dict[str, float]) -> None:
        now = time.monotonic()
        self.allowance = min(self.allowance + (now - self.clock) * _ROWS_PER_SECOND, _ALLOWANCE)
        self.clock = now
        self.held |= row
        if self.allowance >= 1 or "eval_return" in row:
            self.allowance = max(self.allowance - 1, 0)
            self._send({})

    def on_finish(self, agent: az.Agent) -> None:
        import wandb

        self.finished = True
        with tempfile.TemporaryDirectory() as folder:
            if self.model:
                with self._surviving():
                    agent.save(file := Path(folder, "model.zip"))
                    about = {"algorithm": agent.name, "steps": agent.num_timesteps}
                    artifact = wandb.Artifact(f"model-{self.run.id}", "model", metadata=about)
                    artifact.add_file(str(file))
                    self.run.log_artifact(artifact)
            if self.video:
                with self._surviving():
                    az.play(agent, out=(file := Path(folder, "episode.gif")))
                    video = wandb.Video(str(file), format="gif")
                    self._send({"steps": agent.num_timesteps, "video": video})

    def on_end(self, agent: az.Agent) -> None:
        self._send({})
        if self.owned:
            with self._surviving():
                self.run.finish(exit_code=0 if self.finished else 1)

    def _open(self, agent: az.Agent) -> Any:
        import wandb

        given, group = self.settings, f"{agent.name}-{agent.env_name}"[:100]
        options: dict[str, Any] = {
            "group": given.run_group or group,
            "name": given.run_name or f"{group}-seed{agent.seed}",
            "job_type": given.run_job_type or "train",
            "dir": os.environ.get("WANDB_DIR", agent.folder),
            "reinit": "create_new",
            # Without a limit, an outage would keep the program from ever ending.
            "settings": {
                "finish_timeout": given.finish_timeout or _UPLOAD_SECONDS,
                "console": "off",
            },
        }
        if not given.sweep_id:  # A sweep names the run and its project itself.
            options |= {"id": given.run_id or agent.run_id, "project": given.project or "agentzoo"}
            before = agent.attachments.get("wandb", {})
            options |= {name: before[name] for name in _PLACE if before.get(name)}
        options |= ({"resume": "allow"} if self.online else {}) | self.options
        with self._surviving("W&B did not start, so the run is logged offline for 'wandb sync'"):
            return self._remember(agent, wandb.init(**options))
        # The client keeps hold of the id that failed.
        options |= {"resume": None, "id": f"{options.get('id', agent.run_id)}-offline"}
        with self._surviving():
            return wandb.init(**options | {"mode": "offline"})
        return wandb.init(**options | {"mode": "disabled"})

    def _remember(self, agent: az.Agent, run: Any) -> Any:
        if not run.disabled:
            agent.attachments["wandb"] = {name: getattr(run, name) for name in _PLACE}
        return run

    def _check_sweep(self, config: dict[str, Any]) -> None:
        """W&B shows the sweep's values whatever the agent has, so a mismatch would go unseen."""
        for name, chosen in self.overrides().items():
            used = config.get(name)
            if isinstance(used, float | list) and isinstance(chosen, float) and used != chosen:
                raise az.UsageError(
                    f"The sweep chose {name}={chosen}, but the agent has {used}. Open the run "
                    "first, with wandb.init(), and pass **run.config to agentzoo.make."
                )

    def _send(self, more: dict[str, Any]) -> None:
        row, self.held = self.held | more, {}
        with self._surviving():
            # By name, since a pattern would move the program's own metrics too.
            for name in row.keys() - self.on_axis:
                self.run.define_metric(name, step_metric="steps")
                self.on_axis.add(name)
            if row:
                self.run.log(row)

    @contextmanager
    def _surviving(self, consequence: str = "Something was not logged to W&B") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if str(error) not in self.failures:
                self.failures.add(str(error))
                _log.warning("%s: %s", consequence, str(error).partition("\n")[0])


@az.hookimpl
def agentzoo_reporters() -> dict[str, Callable[[], az.Reporter]]:
    return {"wandb": WandB, "wandb-video": functools.partial(WandB, video=True)}

"""The stored form of results: `runs.jsonl`, with a line for each run. Lines are only ever added."""

import gzip
import json
import os
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from agentzoo.errors import UsageError

FORMAT = 1
PROTOCOL = 1
"""Raise this when a change to training or scoring makes new results unlike old ones."""
FILE = "runs.jsonl"
MOST_BYTES = 1 << 30

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]


class Task(BaseModel, frozen=True, allow_inf_nan=False):
    """All that must be equal for two results to be compared."""

    protocol: int = PROTOCOL
    env: Name
    env_digest: str
    actions: Literal["discrete", "continuous"]
    budget: int = Field(ge=1)
    episodes: int = Field(ge=1)
    checkpoints: int = Field(ge=1, le=1000)
    reference: float | None
    """The return that scores 1."""
    baseline: float | None = None
    """The return that scores 0, if not a random policy's."""

    def checkpoint_steps(self) -> list[int]:
        """Close together at first, where a fast learner needs the resolution."""
        count = self.checkpoints
        return [-(-self.budget * k * k // count**2) for k in range(1, count + 1)]


class Outcome(BaseModel, allow_inf_nan=False):
    status: Literal["ok", "failed", "unsupported"]
    error: str | None = None
    mean_return: float | None = None
    random_return: float | None = None
    """A random policy's, on the same episodes."""
    steps: int = 0
    """What the scored policy had used, which is never more than the budget."""
    seconds: float = 0.0
    steps_to_reference: Annotated[int, Field(gt=0)] | None = None
    seconds_to_reference: Annotated[float, Field(gt=0)] | None = None
    curve: list[float] = []
    """The return at each checkpoint."""
    versions: dict[str, str] = {}
    hardware: str = ""


class Run(Outcome):
    format: int = FORMAT
    entrant: Name
    algorithm: Name
    seed: int
    suite: Name
    track: Name
    task: Task
    settings: dict[str, Any]
    fingerprint: str
    """Of the task, the settings and the algorithm's code: all but the seed."""
    command: list[str]
    """What to give `agentzoo bench` for these runs, but for --seeds and --out."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        scored = None not in (self.mean_return, self.random_return)
        if self.status == "ok" and not (scored and len(self.curve) == self.task.checkpoints):
            raise ValueError("a finished run needs its returns and its curve")
        if self.status == "ok" and self.steps > self.task.budget:
            raise ValueError("the run used more steps than its budget")
        return self

    @property
    def cell(self) -> tuple[str, Task]:
        return self.entrant, self.task

    @property
    def baseline(self) -> float | None:
        return self.random_return if self.task.baseline is None else self.task.baseline

    @property
    def score(self) -> float:
        """0 is the baseline or worse, as is a run that failed; 1 is the reference score."""
        baseline, reference = self.baseline, self.task.reference
        if self.status != "ok" or self.mean_return is None or baseline is None:
            return 0.0
        gap = 0.0 if reference is None else reference - baseline
        return max((self.mean_return - baseline) / (gap if gap > 0 else max(abs(baseline), 1)), 0.0)


def files_in(folder: Path) -> list[Path]:
    """A packed file first, since `bench` adds newer runs to the plain one."""
    return [file for file in (folder / f"{FILE}.gz", folder / FILE) if file.is_file()]


def read_folder(folder: Path) -> list[Run]:
    return [run for file in files_in(folder) for run in _read(file)]


def current(runs: list[Run]) -> list[Run]:
    """In each cell, the newest run of each seed that has the newest fingerprint."""
    newest = {run.cell: run.fingerprint for run in runs}
    kept = {(run.cell, run.seed): run for run in runs if run.fingerprint == newest[run.cell]}
    return list(kept.values())


def append(folder: Path, run: Run) -> None:
    with (folder / FILE).open("ab") as file:
        file.write(run.model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def mend(folder: Path) -> None:
    """Make the file end with a whole line, so that more can be added."""
    with (folder / FILE).open("a+b") as file:
        file.seek(0)
        contents = file.read()
        file.truncate(len(whole := _without_torn_end(contents)))
        if whole and not whole.endswith(b"\n"):
            file.write(b"\n")


def _without_torn_end(contents: bytes) -> bytes:
    """A kill can leave half a line."""
    last = contents.rpartition(b"\n")[2]
    try:
        json.loads(last)
    except (ValueError, RecursionError):
        if last.startswith(b"{"):
            return contents[: -len(last)]
    return contents


def _read(file: Path) -> list[Run]:
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as opened:
            contents = b"".join(opened.readlines(MOST_BYTES))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{file} is damaged: {error}.") from None
    if len(contents) >= MOST_BYTES:
        raise UsageError(f"{file} is larger than the limit of {MOST_BYTES >> 30} GiB.")
    lines = enumerate(_without_torn_end(contents).splitlines(), 1)
    return [_parse(line, f"{file}, line {number},") for number, line in lines if line.strip()]


def _parse(line: bytes, place: str) -> Run:
    try:
        contents = json.loads(line)
        if isinstance(contents, dict) and contents.get("format", FORMAT) > FORMAT:
            raise UsageError(f"{place} is from a newer agentzoo. Upgrade to read it.")
        return Run.model_validate(contents)
    except UsageError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise UsageError(f"{place} is damaged: {cause}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"{place} is damaged: {error}.") from None

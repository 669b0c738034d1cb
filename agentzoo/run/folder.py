"""A run's folder: `model.zip`, `run.json` and `metrics.jsonl`."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from agentzoo.errors import UsageError
from agentzoo.system import atomic_write

FORMAT = 1


class Summary(BaseModel, defer_build=True):
    steps: int
    train_seconds: float
    """From making the agent to the end, without imports and evaluation."""
    mean_return: float | None = None
    std_return: float | None = None
    episodes: int = 0
    """How many episodes that score is the mean of."""
    reached: bool | None = None
    """None if there was no target."""
    finished: bool


class Record(BaseModel, defer_build=True):
    """`run.json`."""

    format: int = FORMAT
    algorithm: str
    env: str
    seed: int
    device: str
    settings: dict[str, Any]
    target_return: float | None
    reporters: list[str]
    versions: dict[str, str]
    summary: Summary | None = None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path = path.expanduser()
        self.model, self.record, self.metrics = (
            path / "model.zip",
            path / "run.json",
            path / "metrics.jsonl",
        )

    @classmethod
    def fresh(cls, parent: Path, *words: object) -> "RunFolder":
        """A new folder in `parent`, named after `words`."""
        stem, number = re.sub(r"[^\w-]+", "_", "-".join(map(str, words)))[:100], 1
        while True:
            path = parent / (stem if number == 1 else f"{stem}-run{number}")
            try:
                path.mkdir(parents=True)
            except FileExistsError:
                number += 1
            else:
                return cls(path)

    def check_unused(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file. Name a folder.")
        if any(file.exists() for file in (self.model, self.record, self.metrics)):
            raise UsageError(
                f"{self.path} already holds a run. Go on with 'agentzoo resume {self.path}', or "
                "choose another folder with --out."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock dies with the process that holds it."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UsageError(f"Another process is training in {self.path}.") from None
        try:
            for leftover in self.path.glob(".*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def write_record(self, record: Record) -> None:
        with atomic_write(self.record) as file:
            file.write(record.model_dump_json(indent=2).encode() + b"\n")

    def read_record(self) -> Record:
        if not self.record.is_file():
            raise UsageError(f"{self.path} is not a run's folder: it has no run.json.")
        try:
            contents = json.loads(self.record.read_bytes())
            if isinstance(contents, dict) and contents.get("format", FORMAT) > FORMAT:
                raise UsageError(f"{self.record} is from a newer agentzoo. Upgrade to read it.")
            return Record.model_validate(contents)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{self.record} is damaged: {first['loc']}: {first['msg']}.") from None
        except (json.JSONDecodeError, UnicodeDecodeError, TypeError) as error:
            raise UsageError(f"{self.record} is damaged: {error}.") from None

    def append_row(self, row: dict[str, float]) -> None:
        """JSON has no NaN, so a number that is not finite becomes null."""
        finite = {name: value if math.isfinite(value) else None for name, value in row.items()}
        with self.metrics.open("a") as file:
            file.write(json.dumps(finite) + "\n")

    def read_rows(self) -> list[dict[str, float | None]]:
        try:
            return [json.loads(line) for line in self._whole_lines()]
        except ValueError as error:
            raise UsageError(f"{self.metrics} is damaged: {error}.") from None

    def keep_rows(self, count: int) -> None:
        """Drop the rows after a checkpoint. The resumed run logs those steps again."""
        kept = self._whole_lines()[:count]
        with atomic_write(self.metrics) as file:
            file.writelines(kept)

    def _whole_lines(self) -> list[bytes]:
        """A kill can leave half a line at the end."""
        lines = self.metrics.read_bytes().splitlines(keepends=True) if self.metrics.exists() else []
        return [line for line in lines if line.endswith(b"\n") and line.strip()]

"""A run's folder: `model.zip`, `run.json` and `metrics.jsonl`."""

import json
import math
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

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
                f"{self.path} already holds a run. Choose another folder with --out, or go on "
                f"with: agentzoo resume {shlex.quote(str(self.path))}"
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
        try:
            with self.metrics.open("a") as file:
                file.write(json.dumps(finite, default=float) + "\n")
        except OSError as error:  # A failed write does not name its file.
            raise OSError(error.errno, error.strerror, str(self.metrics)) from error

    def read_rows(self) -> list[dict[str, float | None]]:
        rows, reader = [], TypeAdapter(dict[str, float | None])
        for number, line in enumerate(self._whole_lines(), 1):
            try:
                rows.append(reader.validate_json(line))
            except ValidationError as error:
                cause = error.errors()[0]["msg"]
                raise UsageError(f"{self.metrics}, line {number}, is damaged: {cause}.") from None
        return rows

    def keep_rows(self, count: int) -> int:
        """Drop the rows after a checkpoint, which the run will log again. Give how many stay."""
        kept = self._whole_lines()[:count]
        if self.metrics.exists():
            os.truncate(self.metrics, sum(map(len, kept)))
        return len(kept)

    def _whole_lines(self) -> list[bytes]:
        """A kill can leave half a line at the end."""
        lines = self.metrics.read_bytes().splitlines(keepends=True) if self.metrics.exists() else []
        return lines if not lines or lines[-1].endswith(b"\n") else lines[:-1]

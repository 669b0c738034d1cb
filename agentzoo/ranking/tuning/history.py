"""`search.json`: the trials so far, from which a search goes on."""

import statistics
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from agentzoo.errors import UsageError
from agentzoo.system import atomic_write

FILE = "search.json"


class Trial(BaseModel):
    settings: dict[str, Any]
    """Empty for the settings that the search started from."""
    values: list[float] = []
    """One for each seed that it ran."""
    status: Literal["ok", "pruned", "failed"] = "ok"
    error: str | None = None

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)


class History(BaseModel):
    format: Literal[1] = 1
    fingerprint: str
    trials: list[Trial] = []
    finalists: list[Trial] = []
    """The best trials and the starting settings, on seeds that the search did not use."""

    @classmethod
    def open(cls, folder: Path, fingerprint: str) -> "History":
        if not (path := folder / FILE).exists():
            return cls(fingerprint=fingerprint)
        try:
            history = cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("format",):
                raise UsageError(f"{path} is from a newer agentzoo. Upgrade to read it.") from None
            raise UsageError(f"{path} is damaged: {first['msg']}.") from None
        if history.fingerprint != fingerprint:
            raise UsageError(
                f"{folder} holds another search: its algorithm, env or options differ. Give the "
                "same ones to go on with it, or choose another folder with --out."
            )
        return history

    def save(self, folder: Path) -> None:
        with atomic_write(folder / FILE) as file:
            file.write(self.model_dump_json().encode() + b"\n")

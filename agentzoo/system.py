"""What agentzoo asks of the machine: cores, memory, a cache folder and safe writes."""

import atexit
import functools
import os
import platform
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import BinaryIO

import platformdirs
import psutil

from agentzoo.errors import UsageError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@functools.cache
def total_memory() -> int:
    """The machine's memory in bytes, or its container's limit if that is lower."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    return total


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse an allocation of `size` bytes that the machine could never hold."""
    if size > total_memory():
        raise UsageError(
            f"{what} would need {size / 2**30:,.1f} GiB, and this machine has "
            f"{total_memory() / 2**30:,.1f} GiB. {remedy}"
        )


@functools.cache
def cache_folder() -> Path:
    """Where compiled code is kept; a temporary folder if the usual one cannot be written."""
    named = os.environ.get("AGENTZOO_CACHE") or platformdirs.user_cache_dir("agentzoo")
    folder = Path(named).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="agentzoo-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write `path` so that a kill or a full disk leaves the old file or the new one, whole."""
    path = path.resolve()  # Write through a link, as `open` would.
    partial = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


@functools.cache
def package_versions() -> dict[str, str]:
    """The versions that a result depends on."""
    versions = {"python": platform.python_version()}
    for package in ("agentzoo", "torch", "gymnasium", "numpy", "numba", "envpool", "mujoco"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions

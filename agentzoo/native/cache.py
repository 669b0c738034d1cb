"""Numba decorators, with a disk cache that cannot serve stale code.

Numba's own cache watches only the file that defines a kernel, not the files that it calls into.
Here each kernel gets a folder named by a hash of all the sources that compiled code can reach.
"""

import hashlib
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from agentzoo.stopwatch import COMPILING
from agentzoo.system import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
# Numba takes its cache folder from a global.
_CONFIG_LOCK = threading.Lock()


def inline(function: Function) -> Function:
    """Let kernels call `function`, which allocates nothing. From Python it stays plain Python."""
    # Without reference counts, passing an array to a helper costs nothing.
    options = {"_nrt": False, "forceinline": True, "error_model": "numpy"}
    return cast(Function, register_jitable(**options)(function))


def allocating(function: Function) -> Function:
    """Like `inline`, for a helper that makes arrays."""
    return cast(Function, register_jitable(function))


def _sources_hash() -> str:
    sources = [
        *_PACKAGE.glob("native/*.py"),
        _PACKAGE / "maths/tanh.py",
        _PACKAGE / "data/rollout.py",
    ]
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


_HASH_AT_IMPORT = _sources_hash()


class _LeanCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without importing the compiler first, which costs 0.2 s and 25 MiB."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Numba also stores LLVM code for other kernels to link to, and reading that is half of a
        # load. No kernel calls another, so the entry point's name is enough.
        entry = f'define void @"{compiled.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}'
        compiled.library._shared_module = binding.parse_assembly(entry)
        super().save_overload(signature, compiled)


class _Kernel:
    """Compiles or loads on its first call, for the argument types of that call."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.name = function, name
        self.call: Callable[..., Any] = self._first_call

    def __call__(self, *arguments: Any) -> Any:
        return self.call(*arguments)

    def _first_call(self, *arguments: Any) -> Any:
        dispatcher = numba.njit(nogil=True, error_model="numpy")(self.function)
        signature = tuple(numba.typeof(argument) for argument in arguments)
        with COMPILING.running():
            # After an edit or an upgrade under a running program, no hash describes its code.
            if _sources_hash() == _HASH_AT_IMPORT:
                self._load_or_compile(dispatcher, signature)
            else:
                dispatcher.compile(signature)
        dispatcher.disable_compile()
        self.call = dispatcher
        return dispatcher(*arguments)

    def _load_or_compile(self, dispatcher: Any, signature: tuple[Any, ...]) -> None:
        folder = cache_folder() / "kernels" / _HASH_AT_IMPORT / self.name
        folder.parent.mkdir(parents=True, exist_ok=True)
        seal = folder.with_suffix(".sha256")
        with FileLock(folder.with_suffix(".lock")):
            # Numba would run damaged machine code, so an entry must match its recorded hash.
            if not seal.exists() or seal.read_bytes() != _contents_hash(folder):
                shutil.rmtree(folder, ignore_errors=True)
            with _CONFIG_LOCK:
                users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
                try:
                    dispatcher._cache = _LeanCache(self.function)
                finally:
                    numba.config.CACHE_DIR = users_folder
            dispatcher.compile(signature)
            if dispatcher.stats.cache_misses:
                seal.write_bytes(_contents_hash(folder))


def kernel(function: Function, variant: str = "") -> Function:
    """Compile `function` to be called from Python. It releases the GIL."""
    return cast(Function, _Kernel(function, function.__name__ + variant))


def _contents_hash(folder: Path) -> bytes:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()

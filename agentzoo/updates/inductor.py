"""Turns a function of tensors into a shared library with AOTInductor, and keeps it on disk."""

import functools
import hashlib
import logging
import os
import platform
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import torch
from filelock import FileLock
from llvmlite import binding
from torch import Tensor

from agentzoo.maths import storing, tanh
from agentzoo.system import cache_folder
from agentzoo.updates import rewrites
from agentzoo.updates.tracing import FlatFunction

Runner = Callable[[list[Tensor]], list[Tensor]]

_log = logging.getLogger("agentzoo")
_OPTIONS = {
    "cpp.threads": 1,
    "cpp.enable_floating_point_contract_flag": "fast",
    "memory_planning": True,
}


@functools.cache
def has_compiler() -> bool:
    default = {"Darwin": "clang++", "Windows": "cl"}.get(platform.system(), "g++")
    return shutil.which(os.environ.get("CXX", default)) is not None


def load_or_build(fingerprint: str, function: FlatFunction, inputs: list[Tensor]) -> Runner:
    """`function` compiled for tensors like `inputs`, which building may overwrite."""
    toolchain = [torch.__version__, platform.platform(), binding.get_host_cpu_features().flatten()]
    digest = hashlib.sha256(str([fingerprint, toolchain]).encode())
    for source in (__file__, rewrites.__file__, storing.__file__, tanh.__file__):
        digest.update(Path(source).read_bytes())
    package = cache_folder() / "updates" / f"{digest.hexdigest()[:32]}.pt2"
    package.parent.mkdir(exist_ok=True)
    with FileLock(package.with_suffix(".lock")):
        if not _is_whole(package):
            _log.info("Compiling the update. This takes some seconds, once for each shape.")
            with tempfile.TemporaryDirectory(dir=package.parent) as folder:
                _build(function, inputs, Path(folder) / package.name)
                (Path(folder) / package.name).replace(package)
    return _load(package)


@functools.cache
def _load(package: Path) -> Runner:
    """Once for all agents: a library is never unmapped, and a process can map only so many."""
    # The public loader imports the whole compiler, which takes a hundred times as long as this.
    return torch._C._aoti.AOTIModelPackageLoader(str(package), "model", True, 1, -1).run


def _is_whole(package: Path) -> bool:
    try:
        with zipfile.ZipFile(package) as archive:
            return archive.testzip() is None
    except (OSError, zipfile.BadZipFile):
        return False


def _build(function: FlatFunction, inputs: list[Tensor], package: Path) -> None:
    from torch._inductor import aoti_compile_and_package
    from torch._inductor.lowering import lowerings
    from torch.fx.experimental.proxy_tensor import make_fx

    # The compiler draws from the global generator, and warns about its own internals.
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
        graph = make_fx(function, decomposition_table=rewrites.REWRITES)(*inputs)
        with torch.no_grad(), patch.dict(lowerings, rewrites.lowerings()):
            program = torch.export.export(graph, tuple(x.detach().clone() for x in inputs))
            aoti_compile_and_package(
                program, package_path=str(package), inductor_configs=dict(_OPTIONS)
            )

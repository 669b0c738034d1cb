"""The hooks through which agentzoo finds what this package adds."""

from collections.abc import Callable
from pathlib import Path

from torch import nn

import agentzoo as az
from agentzoo_pgpe.keep_best import KeepBest
from agentzoo_pgpe.pgpe import PGPE
from agentzoo_pgpe.residual import build_residual

AGENTZOO_API = 1


@az.hookimpl
def agentzoo_algorithms() -> list[type[PGPE]]:
    return [PGPE]


@az.hookimpl
def agentzoo_policies() -> dict[str, Callable[..., nn.Module]]:
    return {"residual": build_residual}


@az.hookimpl
def agentzoo_reporters() -> dict[str, Callable[[], az.Reporter]]:
    return {"keep-best": KeepBest}


@az.hookimpl
def agentzoo_config_folders() -> list[Path]:
    return [Path(__file__).with_name("configs")]

"""The two file formats: ONNX, and `torch.export`'s archive."""

import importlib.util
import io
import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.export import Dim, ExportedProgram

from agentzoo.errors import UsageError
from agentzoo.export.standalone import Standalone
from agentzoo.run.agent import Agent
from agentzoo.run.isolation import torch_threads
from agentzoo.system import atomic_write

FORMAT = 1
_OPSET = 18


def export(agent: Agent, *paths: str | os.PathLike[str]) -> dict[str, object]:
    """Write each `.onnx` or `.pt2` file. Give the description that is stored in it."""
    files = [Path(path).expanduser() for path in paths]
    _check(files)
    with torch_threads(1), _quietly():
        module = Standalone(agent)
        about = {
            "format": FORMAT,
            "algorithm": agent.name,
            "env": agent.env_name,
            "steps": agent.num_timesteps,
            "inputs": [port._asdict() for port in module.inputs],
            "output": module.output._asdict(),
        }
        program = _trace(module)
        contents = [
            _as_onnx(program, module, json.dumps(about))
            if file.suffix.lower() == ".onnx"
            else _as_archive(program, json.dumps(about))
            for file in files
        ]
    for file, data in zip(files, contents, strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as stream:
            stream.write(data)
    return about


def _check(files: list[Path]) -> None:
    if not files:
        raise UsageError("Name a file to write, as in export(agent, 'policy.onnx').")
    for file in files:
        if file.suffix.lower() not in (".onnx", ".pt2"):
            raise UsageError(f"The file must end in .onnx or .pt2, but it is {file.name!r}.")
        if file.suffix.lower() == ".onnx" and importlib.util.find_spec("onnxscript") is None:
            raise UsageError(
                "ONNX needs the 'export' extra. In a clone of agentzoo, run: "
                'pip install ".[export]". A .pt2 file needs nothing.'
            )


def _trace(module: Standalone) -> ExportedProgram:
    batch = {0: Dim("batch")}
    try:
        program = torch.export.export(
            module, module.example(), dynamic_shapes=((batch,) * len(module.inputs),)
        )
    except RuntimeError as error:
        raise UsageError(
            "torch.export cannot trace this policy for every batch size: "
            + str(error).strip().partition("\n")[0]
        ) from error
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # Paths of this machine, in a file made to be shared.
    return program


def _as_archive(program: ExportedProgram, about: str) -> bytes:
    buffer = io.BytesIO()
    torch.export.save(program, buffer, extra_files={"agentzoo.json": about})
    return buffer.getvalue()


def _as_onnx(program: ExportedProgram, module: Standalone, about: str) -> bytes:
    converted = torch.onnx.export(
        program,
        input_names=[port.name for port in module.inputs],
        output_names=[module.output.name],
        dynamic_shapes=[{0: "batch"}] * len(module.inputs),
        opset_version=_OPSET,
        verbose=False,
    )
    assert converted is not None
    converted.model.metadata_props["agentzoo"] = about
    for node in converted.model.graph.all_nodes():
        node.metadata_props.clear()
    data: bytes = converted.model_proto.SerializeToString()
    return data


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks on its own internals, and on torchvision being absent."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)

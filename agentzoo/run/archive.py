"""The checkpoint file: a zip of one JSON document and one safetensors file. No pickles."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any, TypeAlias

import safetensors.torch

from agentzoo.errors import CheckpointError, NonFiniteError, UsageError
from agentzoo.run.state import Tensors
from agentzoo.system import atomic_write, require_memory

FORMAT = 1

Location: TypeAlias = Path | IO[bytes]

_DOCUMENT, _TENSORS = "agent.json", "tensors.safetensors"
# Members are stored as they are. A file that was zipped again may shrink, but not without bound.
_FREE_BYTES, _MOST_SHRINKAGE = 1 << 26, 100


def write(location: Location, document: dict[str, Any], tensors: Tensors) -> None:
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and tensor.isnan().any():
            raise NonFiniteError(f"No checkpoint was written, because {name} holds NaN.")
    # Copies, since safetensors refuses tensors that share memory.
    data = safetensors.torch.save(
        {
            name: tensor.detach().to("cpu", copy=True).contiguous()
            for name, tensor in tensors.items()
        }
    )
    document = {"format": FORMAT, **document, "layout": _layout(tensors)}
    members = {_DOCUMENT: json.dumps(document, indent=1, default=_plain).encode(), _TENSORS: data}
    if isinstance(location, Path):
        location.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(location) as file:
            _zip(file, members)
    else:
        _zip(location, members)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise UsageError(f"No checkpoint was written: a {type(value).__name__} is not JSON data.")
    return value.tolist()


def _layout(tensors: Tensors) -> int:
    """Ties the document to its tensors' names, types and shapes, which kernels take on trust."""
    described = sorted((name, str(t.dtype), list(t.shape)) for name, t in tensors.items())
    return zlib.crc32(json.dumps(described).encode())


def _zip(file: IO[bytes], members: dict[str, bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def read(location: Location) -> tuple[dict[str, Any], Tensors]:
    try:
        with zipfile.ZipFile(location) as archive:
            _check_members(location, archive)
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise CheckpointError(
                    f"{location} has checkpoint format {document['format']}, and this agentzoo "
                    f"reads up to {FORMAT}. Upgrade agentzoo."
                )
            tensors = safetensors.torch.load(archive.read(_TENSORS))
            if document.get("layout") not in (None, _layout(tensors)):
                raise ValueError(f"{_TENSORS} does not belong with {_DOCUMENT}")
            return document, tensors
    except (CheckpointError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # zipfile, json and safetensors have a dozen kinds between them.
        raise CheckpointError(
            f"{location} is damaged, cut short or no checkpoint: {error}"
        ) from error


def _check_members(location: Location, archive: zipfile.ZipFile) -> None:
    names = archive.namelist()
    if "_stable_baselines3_version" in names:
        raise CheckpointError(
            f"{location} was made by Stable-Baselines3. Its files hold pickles, which agentzoo "
            "never opens; load it with the SB3 class that saved it."
        )
    if not {_DOCUMENT, _TENSORS} <= set(names):
        raise CheckpointError(
            f"{location} is not an agentzoo checkpoint: it lacks {_DOCUMENT} or {_TENSORS}."
        )
    assert archive.fp is not None
    claimed = sum(archive.getinfo(name).file_size for name in (_DOCUMENT, _TENSORS))
    if claimed > _FREE_BYTES + _MOST_SHRINKAGE * archive.fp.seek(0, 2):
        raise CheckpointError(
            f"{location} claims to hold {claimed:,} bytes, far more than its size allows."
        )
    require_memory(3.0 * claimed, f"Opening {location}", "")

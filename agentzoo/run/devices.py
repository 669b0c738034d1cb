"""The `device` argument."""

import itertools

import torch

from agentzoo.core.settings import Settings
from agentzoo.errors import UsageError

# Below about this many weights in a layer, launching kernels costs more than the CPU's arithmetic.
_WEIGHTS_WORTH_A_GPU = 100_000


def choose_device(device: str | torch.device, settings: Settings, inputs: int) -> torch.device:
    if device == "auto":
        widths = (inputs, *settings.net_arch)
        large = any(a * b >= _WEIGHTS_WORTH_A_GPU for a, b in itertools.pairwise(widths))
        device = "cuda" if large and torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(device)
    except RuntimeError:
        chosen = torch.device("meta")
    if chosen.type == "cpu":
        return torch.device("cpu")
    if chosen.type != "cuda":
        raise UsageError(f"device must be auto, cpu, cuda or cuda:N, but it is {str(device)!r}.")
    if (chosen.index or 0) >= torch.cuda.device_count():
        raise UsageError(
            f"device is {str(device)!r}, but torch finds {torch.cuda.device_count()} CUDA devices. "
            "Use cpu, or install a CUDA build of torch."
        )
    torch.cuda.init()
    return torch.device(
        "cuda", torch.cuda.current_device() if chosen.index is None else chosen.index
    )

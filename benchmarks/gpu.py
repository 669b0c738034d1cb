"""Runs the GPU tests, then measures env steps per second beside SB3 and gymnax on the same card.

    python benchmarks/gpu.py [WORD...]

With words, only the rows whose names hold one of them. The first run installs JAX (Linux).
"""

import argparse
import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

from throughput import HERE, PEERS, Row, a2c, measure, off_policy, population

TARGETS = {"SB3": 10.0, "gymnax": 2.0}
ROWS = [
    *map(population, (1024, 10_000, 100_000)),
    a2c("CartPole-v1", 256, 16),
    a2c("CartPole-v1", 4096, 16),
    off_policy("DDPG", "Pendulum-v1", [400, 300], 300),
    off_policy("SAC", "Pendulum-v1", [256, 256], 200),
]


def install_jax(folder: Path) -> Path:
    """In a venv without torch, which needs other versions of NVIDIA's libraries."""
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        packages = [peer for peer in PEERS if peer.startswith(("gymnax", "rejax"))]
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "jax[cuda12]", *packages], check=True)
        (folder / "installed").touch()
    return python


def compare(row: Row, device: str, jax_python: Path) -> str:
    python, cores = Path(sys.executable), sorted(os.sched_getaffinity(0))

    def ours(**settings: Any) -> float:
        # One log row in each slice, as in a run whose budget suits so large a batch.
        settings |= row.ours | {"log_every": row.ours["steps"]}
        return measure(python, "ours.py", ("train", settings), cores)["rate"]

    rate, cells = ours(device=device), []
    for name, (case, keywords) in row.peers.items():
        if name == "SB3":
            theirs = measure(python, "peers.py", (case, keywords | {"device": device}), cores)
        elif name in ("gymnax", "rejax"):  # rejax trains on gymnax's envs.
            theirs = measure(jax_python, "peers.py", (case, keywords), cores)
        else:
            continue
        ratio, target = rate / theirs["rate"], TARGETS.get(name, TARGETS["gymnax"])
        verdict = "meets" if ratio >= target else "misses"
        cells.append(f"{name} {theirs['rate']:,.0f} ({ratio:.2f}x, {verdict} {target:g}x)")
    return f"| {row.name} | {rate:,.0f} | {ours(device='cpu'):,.0f} | {', '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--jax", type=Path, default=HERE / ".peers" / "jax", help="JAX's venv")
    words, jax_folder = (arguments := parser.parse_args()).words, arguments.jax
    if not (torch.cuda.is_available() and importlib.util.find_spec("numba_cuda")):
        parser.error("this needs a GPU, a CUDA build of torch, and pip install '.[cuda]' pytest")
    tests = [sys.executable, "-m", "pytest", "-q", "-m", "", "tests/gpu"]
    failed = subprocess.run(tests, cwd=HERE.parent, check=False).returncode
    if failed:
        sys.exit("The GPU tests failed, so nothing was measured.")
    os.environ["JAX_PLATFORMS"] = "cuda"  # Or JAX would fall back on the CPU.
    jax_python = install_jax(jax_folder)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Work | agentzoo on the GPU | On the CPU | Peers on the GPU |\n|---|---|---|---|")
    for row in ROWS:
        if not words or any(word.lower() in row.name.lower() for word in words):
            print(compare(row, "cuda", jax_python), flush=True)


if __name__ == "__main__":
    main()

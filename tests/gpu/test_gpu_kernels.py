"""The real kernels, as far as they go without a GPU: in Numba's simulator, and as machine code."""

import contextlib
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gpu_stand_in import standing_in
from test_gpu_training import OWN_TASKS, asking, check_same_experience, mixed_requests, small

from agentzoo.native.tasks import TASKS


def test_the_kernels_give_the_cpus_experience_in_the_simulator():
    # Numba reads the switch when it is imported.
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "env",
    [
        pytest.param(env, marks=[] if env == "CartPole-v1" else pytest.mark.slow)
        for env in (*TASKS, *OWN_TASKS[:3])
    ],
)
def test_the_kernels_compile_and_link_for_a_gpu(env, monkeypatch):
    pytest.importorskip("numba_cuda")
    from cuda.bindings import nvjitlink
    from numba import cuda

    from agentzoo.cuda.launching import kernel_of

    launched = []

    def note(function, tensors, lanes):
        launched.append((function, tensors._make(tensor.numpy() for tensor in tensors)))
        return lambda: None

    with standing_in(kernels=False):
        monkeypatch.setattr("agentzoo.cuda.launching.launcher", note)
        small("a2c", env, compile=False).learn(1)
    assert len(launched) == 3
    card = SimpleNamespace(compute_capability=(8, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    for function, arrays in launched:
        kernel = kernel_of(function)
        types = (kernel.typeof_pyval(arrays), kernel.typeof_pyval(1))
        ptx = cuda.compile_ptx(kernel.py_func, types, cc=card.compute_capability)[0].encode()
        assert b"NRT_" not in ptx  # That would need Numba's allocator on the device.
        linker = nvjitlink.create(1, ["-arch=sm_80"])
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), "kernel")
        nvjitlink.complete(linker)
        assert nvjitlink.get_linked_cubin_size(linker) > 0
        nvjitlink.destroy(linker)


def run_in_the_simulator():
    from numba import cuda

    sys.setswitchinterval(1e-5)  # The simulator polls its threads.
    torch.cuda.device = contextlib.nullcontext
    torch.cuda.current_stream = lambda device: SimpleNamespace(cuda_stream=0)
    cuda.as_cuda_array = lambda tensor, sync: tensor.numpy()
    cuda.external_stream = lambda pointer: 0
    with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
        # Three lanes then take two blocks, and leave one thread idle.
        patch.setattr("agentzoo.cuda.launching._THREADS_IN_A_BLOCK", 2)
        for env in ("CartPole-v1", "agentzoo/LQR-v0"):
            check_same_experience(
                lambda: standing_in(kernels=False),
                asking(mixed_requests),
                env,
                100,
                compile=False,
                normalize_observations=True,
            )


if __name__ == "__main__":
    run_in_the_simulator()

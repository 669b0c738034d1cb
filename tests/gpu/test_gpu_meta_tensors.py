"""Every algorithm on torch's meta device, which has no values and is not the CPU."""

import collections

import pytest
import torch
from gpu_stand_in import standing_in, waits_for_device
from test_gpu_training import Record, small
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

import agentzoo as az
from agentzoo.data.random import Random
from agentzoo.updates.tracing import NotCompilableError, fingerprint

aten = torch.ops.aten
META = torch.device("meta")
# These decide nothing by a value, so the CPU can run ahead of the GPU. docs/devices.md lists them.
NEVER_WAIT = {"a2c", "ddpg", "dqn", "ppo", "sac", "srv", "td3"}


class StrictDevice(TorchDispatchMode):
    """Refuses what CUDA refuses, and counts what makes the CPU wait, making up the answers."""

    def __init__(self):
        super().__init__()
        self.waits = collections.Counter()

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if not any(tensor.is_meta for tensor in tensors):
            return func(*args, **kwargs)
        indexes = func in (aten.index.Tensor, aten.index_put_.default) and args[0].is_meta
        if any(tensor.is_cpu and tensor.ndim for tensor in tensors):
            assert indexes or func is aten.copy_.default, f"{func} mixes devices"
            self.waits[func] += 1
        assert not (func._schema.is_mutable and args[0].is_cpu), f"{func} writes to the CPU"
        if func is aten._local_scalar_dense.default:
            self.waits[func] += 1
            return torch.ones((), dtype=args[0].dtype).item()
        if waits_for_device(func, args) or func is aten.linalg_eigvals.default:
            self.waits[func] += 1
            return self.made_up(func, args, kwargs)
        return func(*args, **kwargs)

    def made_up(self, func, args, kwargs):
        def on_cpu(tensor):
            values = torch.ones(tensor.shape, dtype=tensor.dtype)
            # A mask picks the start of each of two episodes, which are as long as each other.
            return torch.arange(len(values)) % 10 == 0 if values.dtype is torch.bool else values

        results = func(*tree_map_only(torch.Tensor, on_cpu, args), **kwargs)
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(META), results)


@pytest.fixture(params=[False, True], ids=["eager", "captured"])
def waits_of(request, monkeypatch):
    def run_once(work, device):
        work()
        return lambda: None

    def with_meta_device(name, env=None, **settings):
        record = Record()
        agent = small(name, env, compile=False, **settings).learn(24, reporters=[record])
        with standing_in(), monkeypatch.context() as patch:
            for module in ("data.random", "updates.update"):
                patch.setattr(f"agentzoo.{module}.upload", lambda tensor, to: tensor.to(to))
            patch.setattr("agentzoo.cuda.graphs.run_and_capture", run_once)
            # A move to CUDA keeps each parameter's identity; to this device, only with this.
            patch.setattr(torch.__future__, "_swap_module_params_on_conversion", True)
            # With True, an update that cannot be captured raises.
            settings = agent.settings.model_copy(update={"compile": request.param})
            algorithm = type(agent.algorithm)(agent.spaces, settings, Random(0, META))
            return ask_and_tell(algorithm, record.rollouts[-1])

    return with_meta_device


def ask_and_tell(algorithm, rollout):
    algorithm.num_timesteps, strict = 100, StrictDevice()
    rollout = rollout.with_tensors([rollout.table.to(META), rollout.cuts.to(META)])
    with strict:
        for _ in range(2):
            rollout.request = algorithm.ask()
            algorithm.tell(rollout)
    assert all(tensor.is_meta for tensor in [*algorithm.parameters(), *algorithm.buffers()])
    return strict.waits


@pytest.mark.parametrize("name", az.algorithms())
def test_no_algorithm_mixes_devices(name, waits_of):
    waits = waits_of(name)
    assert name not in NEVER_WAIT or not waits


@pytest.mark.parametrize(
    ("name", "env", "settings"),
    [
        *(("a2c", "CartPole-v1", {"target": t}) for t in ("gae", "q", "all_actions", "baseline")),
        ("a2c", None, {"target": "q", "discounted_gradient": True, "std": "fixed"}),
        ("a2c", None, {"optimizer": "rmsprop", "policy": "rbf", "critic": "linear"}),
        ("ddpg", None, {"noise_memory": 0.5, "n_steps": 3}),
        ("sac", None, {"ent_coef": 0.1}),
        ("ppo", None, {"target_kl": 0.1, "policy": "fourier"}),
        ("dqn", None, {"target": "double", "loss": "huber"}),
        ("dqn", None, {"target": "sarsa", "exploration": "boltzmann"}),
        ("dqn", None, {"policy": "table", "exploration": "ucb"}),
        *(("reinforce", None, {"form": "episode", "baseline": b}) for b in ("optimal", "linear")),
        *(("enac", None, {"policy": p}) for p in ("dmp", "oscillator", "table", "polynomial")),
        *(("nac", None, {"critic": c, "solver": "matrix_free"}) for c in ("linear", "mlp")),
        *(("fd", None, {"method": m}) for m in ("central", "forward")),
        ("rwr", None, {"space": "actions"}),
        ("ars", None, {"alive_bonus_offset": -1.0}),
    ],
)
def test_no_variant_mixes_devices(name, env, settings, waits_of):
    waits = waits_of(name, env, **settings)
    assert name not in {"ddpg", "sac"} or not waits


def test_the_strict_device_notices_mixing_and_waiting():
    with StrictDevice() as strict:
        bool(torch.ones(1, device=META))
        with pytest.raises(AssertionError, match="mixes"):
            torch.ones(2, 2, device=META) @ torch.ones(2)
    assert strict.waits.total() == 1


@pytest.mark.parametrize(
    "update",
    [
        lambda x: x + torch.ones(2).to(x.device),
        lambda x: x.copy_(torch.ones(2)),
        lambda x: x[torch.tensor([1, 0])],
    ],
)
def test_an_update_that_copies_between_devices_is_not_captured(update):
    with pytest.raises(NotCompilableError, match="copies between"):
        fingerprint(lambda x: [update(x)], [torch.ones(2, device=META)])

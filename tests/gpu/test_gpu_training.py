"""The GPU's paths against the CPU's. Each test runs on a stand-in, and on a GPU if there is one."""

import contextlib
import functools
import importlib.util
import logging

import numpy as np
import pytest
import torch
from gpu_stand_in import Graph, standing_in

import agentzoo as az
from agentzoo.core.collecting import collector
from agentzoo.native.tasks import TASKS
from agentzoo.run.devices import choose_device

needs_gpu = pytest.mark.skipif(
    not (torch.cuda.is_available() and importlib.util.find_spec("numba_cuda")),
    reason="needs a GPU and numba-cuda",
)
OWN_TASKS = [
    f"agentzoo/{name}-v0" for name in ("TwoState", "LQR", "MinimumMotorCommand", "TwoGoals")
]
SMALL = {
    "n_envs": 2,
    "n_steps": 4,
    "n_episodes": 2,
    "population": 4,
    "batch_size": 8,
    "learning_starts": 4,
    "train_freq": 2,
    "gradient_steps": 1,
    "n_epochs": 1,
    "n_critic_updates": 2,
    "buffer_size": 1000,
    "net_arch": [8],
    "max_episode_steps": 10,
}


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=needs_gpu)])
def gpu(request):
    """`with gpu() as device:`."""
    if request.param == "cuda":
        return functools.partial(contextlib.nullcontext, "cuda")
    return standing_in


def small(name, env=None, device="cpu", **settings):
    kind = az.algorithms()[name] if isinstance(name, str) else name
    env = env or ("Pendulum-v1" if "continuous" in kind.actions else "CartPole-v1")
    known = {key: value for key, value in SMALL.items() if key in kind.settings_class.model_fields}
    return az.make(kind, env, device=device, **known | settings)


class Record(az.Reporter):
    def __init__(self):
        self.rollouts, self.rows, self.resident = [], [], []

    def on_rollout(self, agent, rollout):
        self.rollouts.append(rollout)
        self.resident.append(agent.collector.resident is not None)

    def on_log(self, agent, row):
        self.rows.append(row)


def asking(requests, exploration="stochastic"):
    """An algorithm that learns nothing, and makes these requests in turn."""

    class Asks(az.Algorithm[az.StochasticSettings]):
        def setup(self):
            self.policy = self.make_policy(exploration)
            self.policy.set_vector(0.3 * self.random.normal(self.policy.size))

        def ask(self):
            return requests(self, self.num_updates)

        def tell(self, rollout):
            return {}

    return Asks


def close(ours, theirs, tolerance=2e-3):
    ours, theirs = (torch.as_tensor(each).cpu() for each in (ours, theirs))
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)


def check_same_experience(gpu, kind, env, steps, **settings):
    expected, found = Record(), Record()
    on_cpu = small(kind, env, **settings).learn(steps, reporters=[expected])
    with gpu() as device:
        on_gpu = small(kind, env, device, **settings).learn(steps, reporters=[found])
    assert all(found.resident)
    assert len(found.rollouts) >= 3  # The first is run eagerly.
    for ours, theirs in zip(found.rollouts, expected.rollouts, strict=True):
        assert (ours.steps, ours.horizon) == (theirs.steps, theirs.horizon)
        assert set(ours.cuts.tolist()) == set(theirs.cuts.tolist())
        for field in ("table", "episode_returns", "episode_lengths", "discounted_returns"):
            close(getattr(ours, field), getattr(theirs, field))
    close(on_gpu.policy.normalizer.affine, on_cpu.policy.normalizer.affine)
    for name, state in on_cpu.collector_state.items():
        close(on_gpu.collector_state[name], state, 2e-3 if state.is_floating_point() else 0)
    for ours, theirs in zip(found.rows, expected.rows, strict=True):
        for name in ("steps", "episodes", "return", "length"):
            assert ours.get(name, 0) == pytest.approx(theirs.get(name, 0), rel=2e-3, abs=2e-3)


def population(algorithm, count):
    return algorithm.policy.vector() + 0.2 * algorithm.random.normal(count, algorithm.policy.size)


def mixed_requests(algorithm, update):
    return [
        az.Steps(7),
        az.Episodes(3),
        az.Steps(7, epsilon=0.5),
        az.Episodes(3, parameters=population(algorithm, 3), record=False),
        az.Steps(3, parameters=population(algorithm, 2), deterministic=update % 2),
    ][update % 5]


@pytest.mark.parametrize("env", [*TASKS, *OWN_TASKS])
def test_every_task_gives_the_cpus_experience(gpu, env):
    kind = asking(mixed_requests)
    check_same_experience(gpu, kind, env, 180, normalize_observations=True, log_every=50)


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        *(("Pendulum-v1", {"policy": p}) for p in ("linear", "polynomial", "fourier", "rbf")),
        ("Pendulum-v1", {"policy": "table"}),
        ("agentzoo/TwoState-v0", {"policy": "table"}),
        ("agentzoo/TwoGoals-v0", {"policy": "dmp"}),
        ("Pendulum-v1", {"policy": "oscillator", "std": "fixed"}),
        ("Pendulum-v1", {"std": "state", "squash": True}),
        ("Pendulum-v1", {"normalize_observations": "mild", "compile": False}),
    ],
)
def test_every_policy_gives_the_cpus_experience(gpu, env, settings):
    check_same_experience(gpu, asking(mixed_requests), env, 180, **settings)


def test_added_noise_is_read_at_each_replay(gpu):
    def requests(algorithm, update):
        return az.Steps(5, noise=algorithm.random.normal(2, 5, 1), noise_std=0.1 * update)

    check_same_experience(gpu, asking(requests, "squashed"), "Pendulum-v1", 40)


def test_requests_longer_than_one_graph(gpu):
    kind = asking(lambda _, update: az.Episodes(3) if update % 2 else az.Steps(67))
    check_same_experience(gpu, kind, "CartPole-v1", 450, max_episode_steps=None)


@pytest.mark.parametrize("limit", [1, 2, 3, 6])
def test_no_cut_is_lost(gpu, limit):
    kind = asking(lambda *_: az.Steps(7))
    check_same_experience(gpu, kind, "Pendulum-v1", 100, max_episode_steps=limit)


@pytest.mark.parametrize("name", az.algorithms())
def test_every_algorithm_learns_the_same_with_and_without_graphs(gpu, name, caplog):
    with gpu() as device, caplog.at_level(logging.WARNING, "agentzoo"):
        eager, replayed = (small(name, device=device, compile=mode) for mode in (False, True))
        first = eager.policy.vector()
        while eager.algorithm.num_updates < 6:
            replayed.learn(eager.learn(1).num_timesteps - replayed.num_timesteps)
    assert all(update.variants for update in replayed.algorithm.updates.values())
    assert not caplog.records
    assert not torch.equal(first, eager.policy.vector())
    close(replayed.policy.vector(), eager.policy.vector())


def test_a_schedule_reaches_a_captured_update(gpu):
    settings = {"total_steps": 80, "learning_rate": [0.1, 0.001]}
    expected = small("a2c", compile=False, **settings).learn()
    with gpu() as device:
        agent = small("a2c", device=device, **settings).learn()
    assert [len(update.variants) for update in agent.algorithm.updates.values()] == [1]
    close(agent.policy.vector(), expected.policy.vector())


class Counts(az.Algorithm[az.StochasticSettings]):
    """Replaces its tensors both inside and outside its update."""

    def setup(self):
        self.policy, self.inside, self.outside = self.make_policy(), torch.ones(1), torch.ones(1)
        self._results = []

    def ask(self):
        return az.Steps(1)

    def tell(self, rollout):
        if self.num_updates % 2:
            self.outside = self.outside + 1
        self._results.append(self.update()["inside"])

    @az.compiled
    def update(self):
        self.inside = self.inside + self.outside
        return {"inside": self.inside.sum()}


def test_replaced_tensors_and_kept_results_stay_right(gpu):
    expected = small(Counts, compile=False).learn(40).algorithm
    with gpu() as device:
        found = small(Counts, device=device).learn(40).algorithm
    assert [x.item() for x in found._results] == [x.item() for x in expected._results]


def test_a_weight_that_is_replaced_reaches_the_rollouts(gpu):
    record = Record()
    with gpu() as device:
        kind = asking(lambda *_: az.Steps(2), "deterministic")
        agent = small(kind, device=device, net_arch=[]).learn(12)
        for weight in agent.policy.parameters():
            weight.data = torch.zeros_like(weight)
        agent.learn(12, reporters=[record])
    assert not any(rollout.actions.any() for rollout in record.rollouts)


def test_spoilt_weights_are_put_back_and_reported(gpu):
    class Spoils(asking(lambda *_: az.Steps(2))):
        def tell(self, rollout):
            self.policy.set_vector(self.policy.vector() + (1 if self.num_updates < 3 else np.nan))

    with gpu() as device:
        agent = small(Spoils, device=device, log_every=1000)
        first = agent.policy.vector()
        with pytest.raises(az.NonFiniteError, match="weights"):
            agent.learn(40)
    close(agent.policy.vector(), first + 3)


@pytest.mark.parametrize("kind", [az.Steps, az.Episodes])
def test_a_nan_action_is_reported_and_indexes_nothing(gpu, kind):
    def requests(algorithm, update):
        return kind(2, parameters=population(algorithm, 2) * np.nan)

    with gpu() as device, pytest.raises(az.NonFiniteError, match="action"):
        small(asking(requests), "agentzoo/TwoState-v0", device).learn(20)


@pytest.mark.parametrize("name", ["a2c", "cem", "ddpg"])
def test_a_checkpoint_moves_between_devices(gpu, name, tmp_path):
    path, mode = tmp_path / "model.zip", {"compile": False}
    unbroken = small(name, **mode).learn(40).learn(40).learn(40)
    small(name, **mode).learn(40).save(path)
    with gpu() as device:
        az.load(path, device=device, compile=True).learn(40).save(path)
    moved = az.load(path, device="cpu", **mode).learn(40)
    assert moved.tally.episodes == unbroken.tally.episodes
    close(moved.policy.vector(), unbroken.policy.vector(), 2e-2)


def test_a_save_between_log_rows_resumes_exactly(gpu, tmp_path):
    class Saves(az.Reporter):
        def on_update(self, agent):
            if agent.num_timesteps == 32:
                agent.save(tmp_path / "model.zip")

    with gpu() as device:
        unbroken = small("a2c", device=device, log_every=1000).learn(64, reporters=[Saves()])
        resumed = az.load(tmp_path, device=device).learn(32)
    close(resumed.policy.vector(), unbroken.policy.vector(), 1e-6)
    assert resumed.tally.episodes == unbroken.tally.episodes


def test_an_observer_takes_the_envs_back_to_the_cpu(gpu):
    class Watches(Record):
        def on_step(self, agent, step):
            self.rows.append(step)

    watcher, expected = Watches(), small("a2c", compile=False).learn(72)
    with gpu() as device:
        agent = small("a2c", device=device).learn(24).learn(24, reporters=[watcher]).learn(24)
    assert watcher.resident == [False] * 3
    close(agent.policy.vector(), expected.policy.vector())


@pytest.mark.parametrize("backend", ["auto", "gymnasium"])
@pytest.mark.parametrize(("name", "policy"), [("a2c", "mlp"), ("ddpg", "mlp"), ("enac", "dmp")])
def test_the_cpu_can_act_on_copies_of_the_weights(name, policy, backend, monkeypatch):
    """That is all it gets from a GPU, where its own tensors share their memory with NumPy."""
    settings = {"policy": policy, "backend": backend, "normalize_observations": True}
    expected, to_numpy = small(name, compile=False, **settings).learn(60), torch.Tensor.numpy
    monkeypatch.setattr("agentzoo.models.replay._quick", lambda tensor: tensor)  # As on a GPU.
    monkeypatch.setattr(torch.nn.Parameter, "is_cpu", False)
    monkeypatch.setattr(torch.Tensor, "numpy", lambda *a, **k: to_numpy(*a, **k).copy())
    agent = small(name, compile=False, **settings).learn(60)
    close(agent.policy.normalizer.sums, expected.policy.normalizer.sums, 0)
    close(agent.policy.vector(), expected.policy.vector(), 0)


def test_steps_and_updates_are_replayed_without_reading_the_device(monkeypatch):
    monkeypatch.setattr("agentzoo.models.replay._quick", lambda tensor: tensor)  # As on a GPU.
    reads = []
    for method in ("tolist", "numpy"):
        original = getattr(torch.Tensor, method)

        def counted(*arguments, original=original, **keywords):
            reads.append(original)
            return original(*arguments, **keywords)

        monkeypatch.setattr(torch.Tensor, method, counted)
    with standing_in():
        agent, counts = small("ddpg", log_every=10**6).learn(40), []
        # On the CPU the loop checks after each update; on a GPU, only at a row of the log.
        monkeypatch.setattr("agentzoo.run.loop.Loop._check", lambda loop: None)
        for steps in (8, 80):
            before = len(reads), Graph.replays
            agent.learn(steps)
            counts.append((len(reads) - before[0], Graph.replays - before[1]))
    assert counts[1] == (counts[0][0], 10 * counts[0][1])


@needs_gpu
@pytest.mark.parametrize("name", ["a2c", "ppo", "ddpg", "td3", "sac", "dqn"])
def test_a_real_gpu_is_never_waited_for_between_log_rows(name):
    class Forbids(az.Reporter):
        def on_update(self, agent):
            torch.cuda.set_sync_debug_mode(2 if 100 <= agent.num_timesteps < 200 else 0)

    try:
        agent = small(name, device="cuda", log_every=10**6).learn(240, reporters=[Forbids()])
    finally:
        torch.cuda.set_sync_debug_mode(0)
    assert agent.num_timesteps == 240


@needs_gpu
@pytest.mark.parametrize("name", az.algorithms())
def test_a_real_gpu_trains_on_envs_that_python_steps(name):
    agent = small(name, device="cuda", backend="gymnasium")
    first = agent.policy.vector()
    assert not torch.equal(agent.learn(400).policy.vector(), first)
    assert np.isfinite(agent.evaluate(2).mean)


@needs_gpu
@pytest.mark.parametrize("name", ["a2c", "ppo", "cem"])
def test_a_real_gpu_learns_cart_pole(name):
    assert az.make(name, "CartPole-v1", device="cuda").learn().evaluate().mean > 300


def test_auto_takes_a_gpu_only_for_wide_layers(monkeypatch):
    for name, value in {"is_available": True, "device_count": 1, "init": None}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    for layers, inputs, kind in [
        ((64, 64), 4, "cpu"),
        ((400, 300), 4, "cuda"),
        ((64,), 7056, "cuda"),
    ]:
        assert choose_device("auto", az.Settings(net_arch=layers), inputs).type == kind
    with pytest.raises(az.UsageError, match="finds 1 CUDA"):
        choose_device("cuda:1", az.Settings(), 4)


def test_a_missing_numba_cuda_is_mentioned_once(monkeypatch, caplog):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setattr(
        collector, "_has_numba_cuda", functools.cache(collector._has_numba_cuda.__wrapped__)
    )
    assert not any(collector.can_run_kernels(torch.device("cuda")) for _ in range(3))
    assert caplog.text.count("agentzoo[cuda]") == 1

import importlib.util
import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector.utils import batch_space

import agentzoo
from agentzoo.core.registry import registry
from agentzoo.export import Standalone, export

VECTOR = Box(90, 110, (3,))
NESTED = Dict(
    {
        "pose": Box(90, 110, (2, 2), np.float64),
        "pixels": Box(0, 255, (2, 2, 1), np.uint8),
        "more": Tuple([Discrete(3, start=5), MultiBinary(2), MultiDiscrete([2, 3], start=[-1, 4])]),
    }
)
WIDE_AND_NARROW = Box(np.float32([-1, 10, -np.inf]), np.float32([1, 210, 4]))
SPACES = {
    "nested, mixed widths": (NESTED, WIDE_AND_NARROW),
    "discrete, discrete": (Discrete(3, start=5), Discrete(3, start=-1)),
    "float64 matrix": (VECTOR, Box(10, 20, (2, 2), np.float64)),
    "multi-discrete": (Tuple([VECTOR, Discrete(2)]), MultiDiscrete([3, 4], start=[1, -2])),
    "multi-binary": (VECTOR, MultiBinary([2, 2])),
    "scalars, whole numbers": (Box(-1, 1, ()), Box(-5, 5, (), np.int32)),
}


class Drawn(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed or 0)
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.time += 1
        return self.observation_space.sample(), 1.0, False, self.time == 5, {}


def stirred(agent):
    """Large weights, so that the actions vary and some are clipped."""
    generator = torch.Generator().manual_seed(0)
    agent.policy.set_vector(0.7 * torch.randn(agent.policy.size, generator=generator))
    for name, parameter in agent.policy.named_parameters():
        if name.endswith("bias"):
            parameter.detach().mul_(0.1)
    return agent


def trained(env, **settings):
    return stirred(agentzoo.make("cem", env, population=4, net_arch=[8], **settings).learn(20))


def runners(agent, folder):
    export(agent, folder / "policy.onnx", folder / "policy.pt2")
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    names = [port.name for port in session.get_inputs()]
    archived = torch.export.load(folder / "policy.pt2").module()
    return [
        lambda arrays: session.run(["action"], dict(zip(names, arrays, strict=True)))[0],
        lambda arrays: archived(*map(torch.tensor, arrays)).numpy(),
    ]


def eager(agent):
    module = Standalone(agent)
    return [lambda arrays: module(*map(torch.tensor, arrays)).numpy()]


def assert_same_actions(agent, runs):
    observations = agent.spaces.observations
    for size in (1, 64):
        space, state = batch_space(observations.space, size), None
        space.seed(size)
        for time in range(4):
            batch = space.sample()
            expected, state = agent.predict(batch, state)
            arrays = [part.pick(batch).astype(part.space.dtype) for part in observations.parts]
            arrays += [np.full(size, time)] if observations.clock else []
            for run in runs:
                actions = run(arrays)
                assert (actions.dtype, actions.shape) == (expected.dtype, expected.shape)
                np.testing.assert_allclose(actions, expected, rtol=1e-4, atol=1e-4)
                assert all(np.asarray(action) in agent.spaces.actions.space for action in actions)
    return expected


@pytest.mark.parametrize("spaces", SPACES.values(), ids=SPACES)
def test_every_kind_of_space(spaces, tmp_path):
    agent = trained(lambda: Drawn(*spaces))
    actions = assert_same_actions(agent, runners(agent, tmp_path))
    assert len(np.unique(actions, axis=0)) > 1


@pytest.mark.parametrize("name", agentzoo.algorithms())
def test_every_algorithm(name):
    for kind in agentzoo.algorithms()[name].actions:
        actions = WIDE_AND_NARROW if kind == "continuous" else Discrete(3, start=-1)
        agent = stirred(agentzoo.make(name, Drawn(Box(-1, 1, (3,)), actions), net_arch=[8]))
        assert_same_actions(agent, eager(agent))


@pytest.mark.parametrize("policy", registry().policies.usable())
@pytest.mark.parametrize("in_files", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_every_policy(policy, in_files, tmp_path):
    env = "FrozenLake-v1" if policy == "table" else "Pendulum-v1"
    agent = trained(env, policy=policy, backend="gymnasium")
    assert_same_actions(agent, runners(agent, tmp_path) if in_files else eager(agent))


def test_action_bins(tmp_path):
    agent = trained("Pendulum-v1", action_bins=5, backend="gymnasium")
    actions = assert_same_actions(agent, runners(agent, tmp_path))
    assert set() < set(actions.ravel()) <= {-2, -1, 0, 1, 2}


def test_an_open_loop_policy_under_a_vec_normalize_keeps_its_time(tmp_path):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    wrapped = VecNormalize(DummyVecEnv([lambda: Drawn(VECTOR, Box(-9, 9, (2,)))]))
    agent = stirred(agentzoo.make("cem", wrapped, policy="dmp", max_episode_steps=3))
    assert_same_actions(agent, runners(agent, tmp_path))


def test_a_vec_normalize_is_inside_whether_it_is_live_or_stored(tmp_path):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = DummyVecEnv([lambda: Drawn(Dict(a=VECTOR, b=Discrete(2)), Box(-9, 9, (2,)))])
    wrapped = VecNormalize(env, clip_obs=1.0, norm_obs_keys=["a"])
    live = trained(wrapped, normalize_observations=False)
    from_live = eager(live)
    live.save(tmp_path / "model.zip")
    loaded = agentzoo.load(tmp_path / "model.zip")
    assert_same_actions(loaded, from_live + runners(loaded, tmp_path))
    raw = {"a": np.float32([[91, 100, 104]]), "b": np.array([1])}
    expected = live.predict(wrapped.normalize_obs(raw))[0]
    np.testing.assert_allclose(from_live[0](list(raw.values())), expected, atol=1e-4)


def test_an_own_module_is_exported_without_its_dropout_and_the_agent_is_untouched(tmp_path):
    def own(inputs, outputs):
        return torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(inputs, outputs))

    agent = trained("Pendulum-v1", policy=own, backend="gymnasium")
    generator = torch.get_rng_state()
    assert_same_actions(agent, runners(agent, tmp_path))
    assert all(parameter.requires_grad for parameter in agent.policy.parameters())
    assert torch.equal(generator, torch.get_rng_state())


def test_a_module_that_cannot_be_traced_is_refused(tmp_path):
    class Branching(torch.nn.Linear):
        def forward(self, inputs):
            return super().forward(inputs if inputs.sum() > 0 else -inputs)

    with pytest.raises(agentzoo.UsageError, match="cannot trace"):
        export(agentzoo.make("cem", "Pendulum-v1", policy=Branching), tmp_path / "a.pt2")
    assert not list(tmp_path.iterdir())


def test_mistakes_are_refused_before_any_file_is_written(tmp_path, monkeypatch):
    agent = agentzoo.make("cem", "CartPole-v1")
    with pytest.raises(agentzoo.UsageError, match=r"\.onnx or \.pt2"):
        export(agent, tmp_path / "a.pt2", tmp_path / "model.zip")
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert importlib.util.find_spec("onnxscript") is None
    with pytest.raises(agentzoo.UsageError, match=r"\[export\]"):
        export(agent, tmp_path / "a.pt2", tmp_path / "a.onnx")
    assert not list(tmp_path.iterdir())


def test_the_command_writes_two_whole_files_that_describe_themselves(tmp_path):
    agentzoo.make("a2c", "CartPole-v1").save(tmp_path / "model.zip")
    command = [sys.executable, "-m", "agentzoo", "export", tmp_path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert {p.name for p in tmp_path.iterdir()} == {"model.zip", "policy.onnx", "policy.pt2"}
    about = json.loads(done.stdout)
    assert about["inputs"] == [{"name": "observation", "dtype": "float32", "shape": [4]}]
    session = onnxruntime.InferenceSession(about.pop("files")[0])
    assert json.loads(session.get_modelmeta().custom_metadata_map["agentzoo"]) == about
    assert session.get_inputs()[0].shape == ["batch", 4]
    for file in tmp_path.glob("policy.*"):
        assert agentzoo.__path__[0].encode() not in file.read_bytes()

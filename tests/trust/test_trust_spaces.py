"""Seeded properties of the space adapter, and of spaces in checkpoints."""

import io
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from gymnasium.vector.utils import concatenate, create_empty_array
from trust_kit import ALGORITHMS, small

import agentzoo as az
from agentzoo.data.space_json import space_from_json, space_to_json

SHAPES = [(), (1,), (3,), (2, 2), (1, 2, 1)]


def random_leaf(rng):
    shape = SHAPES[rng.integers(len(SHAPES))]
    match rng.integers(6):
        case 0:
            return Discrete(int(rng.integers(1, 5)), start=int(rng.integers(-3, 6)))
        case 1:
            shape = shape or (1,)
            return MultiDiscrete(rng.integers(1, 4, shape), start=rng.integers(-3, 3, shape))
        case 2:
            return MultiBinary(shape or 2)
        case 3:
            dtype = rng.choice(["uint8", "int32", "int64"])
            return Box(rng.integers(0, 5), rng.integers(5, 255), shape, dtype)
    dtype = rng.choice(["float16", "float32", "float64"])
    low = rng.normal(0, 100, shape)
    high = low + rng.choice([0, 0.1, 2, 200, np.inf], shape)
    low = np.where(rng.random(shape) < 0.2, -np.inf, low)
    return Box(np.array(low, dtype), np.array(high, dtype), dtype=dtype)


def random_space(rng, depth=2):
    if depth == 0 or rng.random() < 0.4:
        return random_leaf(rng)
    children = [random_space(rng, depth - 1) for _ in range(rng.integers(1, 4))]
    if rng.random() < 0.5:
        return Tuple(children)
    return Dict(list(zip(rng.permutation(["z", "a.b", "é"]).tolist(), children, strict=False)))


class Strict(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(np.asarray(action)), action
        return self.observation_space.sample(), self.np_random.random(), True, False, {}


def random_env(seed):
    rng = np.random.default_rng(seed)
    env = Strict(random_space(rng), random_leaf(rng))
    env.observation_space.seed(seed)
    return env


def test_spaces_survive_json():
    for seed in range(300):
        space = random_space(np.random.default_rng(seed))
        again = space_from_json(json.loads(json.dumps(space_to_json(space), allow_nan=False)))
        assert (again, repr(again)) == (space, repr(space))
        assert space_to_json(again) == space_to_json(space)


def test_observations_hold_what_gymnasium_flattens_and_batches_agree():
    for seed in range(200):
        space = random_env(seed).observation_space
        observations = az.Spaces(space, Discrete(2)).observations
        samples = [space.sample() for _ in range(3)]
        rows = np.concatenate([observations.encode(sample) for sample in samples])
        flat = gym.spaces.flatten(space, samples[0]).astype(np.float32)
        np.testing.assert_array_equal(np.sort(rows[0]), np.sort(flat))
        batch = concatenate(space, samples, create_empty_array(space, 3))
        assert observations.is_batch(batch)
        assert not observations.is_batch(samples[0])
        np.testing.assert_array_equal(observations.encode(batch), rows)


@pytest.mark.filterwarnings("ignore:overflow")
def test_any_output_becomes_an_action_in_the_space_and_the_bounds_are_reached():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        space = random_leaf(rng)
        actions = az.Spaces(Discrete(2), space).actions
        if actions.kind == "discrete":
            vectors = np.stack([np.zeros(actions.size), actions.counts - 1])
        else:
            vectors = np.outer([-1, 1, 0, 1e30, -1e30], np.ones(actions.size))
        decoded = actions.decode(vectors.astype(np.float32))
        assert all(space.contains(np.asarray(action)) for action in decoded), space
        ends, bounded = decoded[:2].reshape(2, -1), actions.bounded
        np.testing.assert_allclose(
            ends[:, bounded], np.stack([actions.low, actions.high])[:, bounded]
        )


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_algorithm_trains_predicts_and_reloads_in_random_spaces(name):
    first = 100 * ALGORITHMS.index(name)
    envs = map(random_env, range(first, first + 100))
    kinds = az.algorithms()[name].actions
    served = (e for e in envs if az.Spaces(Discrete(2), e.action_space).actions.kind in kinds)
    for _, env in zip(range(6), served, strict=False):
        agent, file = small(name, env).learn(24), io.BytesIO()
        agent.save(file)
        observation = env.observation_space.sample()
        action, _ = agent.predict(observation)
        assert env.action_space.contains(np.asarray(action))
        np.testing.assert_array_equal(az.load(file, env).predict(observation)[0], action)


def test_predict_takes_arrays_of_any_layout():
    agent = small("cem", "CartPole-v1").learn(1)
    batch = np.random.default_rng(0).normal(size=(5, 4))
    expected = agent.predict(batch)[0]
    frozen = batch.astype(np.float32)
    frozen.flags.writeable = False
    for same in (np.asfortranarray(batch), frozen, batch.tolist(), np.repeat(batch, 2, 1)[:, ::2]):
        np.testing.assert_array_equal(agent.predict(same)[0], expected)


@pytest.mark.parametrize(
    "spaces",
    [
        (gym.spaces.Text(3), Discrete(2)),
        (Dict(a=gym.spaces.Sequence(Discrete(2))), Discrete(2)),
        (Dict(), Discrete(2)),
        (Discrete(2), Tuple([Discrete(2)])),
        (Discrete(2), Box(0, 1, (0,))),
        (Discrete(10**13), Discrete(2)),
        (Discrete(2), Discrete(10**13)),
    ],
    ids=repr,
)
def test_a_space_that_nothing_can_serve_is_refused(spaces):
    with pytest.raises(az.UsageError):
        az.make("a2c", Strict(*spaces))

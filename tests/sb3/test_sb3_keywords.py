"""SB3's keywords are honoured or refused, and the policy offers what SB3's does."""

import inspect

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch
from sb3_support import Recorder, env_id, every_algorithm, same_weights, short_envs, small
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import agentzoo
from agentzoo import UsageError, sb3
from agentzoo.sb3.keywords import TWINS


class Linear(BaseFeaturesExtractor):
    def __init__(self, space, width=4):
        super().__init__(space, width)
        self.layer = torch.nn.Linear(space.shape[0], width)

    def forward(self, observations):
        return self.layer(observations)


@pytest.mark.parametrize("name", TWINS)
def test_keywords_and_defaults_are_sb3s(name):
    ours, theirs = getattr(sb3, name.upper()), getattr(stable_baselines3, name.upper())
    expected = [(p.name, p.default) for p in inspect.signature(theirs).parameters.values()]
    given = [(p.name, p.default) for p in inspect.signature(ours).parameters.values()]
    assert given[: len(expected)] == expected
    model = ours("MlpPolicy", env_id(name), *(default for _, default in expected[2:]))
    original = theirs("MlpPolicy", env_id(name))
    for key in ("learning_rate", "gamma", "n_steps", "n_envs"):
        assert getattr(model.agent.settings, key) == getattr(original, key)
    if name != "sac":  # Its means and deviations share a layer here.
        assert len(model.policy.parameters_to_vector()) == len(
            original.policy.parameters_to_vector()
        )


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("a2c", {"use_sde": True}, "use_sde"),
        ("a2c", {"learning_rat": 0.1}, "'learning_rate'"),
        ("a2c", {"policy_kwargs": {"squash_output": True}}, "squash_output"),
        ("a2c", {"policy_kwargs": {"netarch": []}}, "'net_arch'"),
        ("a2c", {"policy": "MlpPolcy"}, "'MlpPolicy'"),
        ("a2c", {"policy": type("Own", (ActorCriticPolicy,), {})}, "policy=Own"),
        ("a2c", {"rollout_buffer_class": dict}, "rollout_buffer_class"),
        ("a2c", {"env": gym.make_vec("CartPole-v1", 2)}, "make_vec_env"),
        ("ddpg", {"train_freq": (1, "episode")}, "train_freq"),
        ("ddpg", {"optimize_memory_usage": True}, "optimize_memory_usage"),
        ("ddpg", {"policy_kwargs": {"n_critics": 2}}, "n_critics"),
        ("ddpg", {"env": "CartPole-v1"}, "can serve it: a2c"),
        ("ppo", {"clip_range_vf": 0.2}, "clip_range_vf"),
        ("cem", {"policy_kwargs": {"optimizer_class": torch.optim.SGD}}, "optimizer_class"),
        ("cem", {"action_noise": NormalActionNoise(0, 1)}, "action_noise"),
        ("cem", {"policy": "LinearPolicy"}, "net_arch"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(name, keywords, message):
    with pytest.raises(UsageError, match=message):
        small(name, **keywords)


def test_an_a2c_update_is_sb3s_own():
    """SB3's update, from the same weights and the same rollout, gives the same weights."""
    theirs = stable_baselines3.A2C("MlpPolicy", short_envs("dqn"), n_steps=4, ent_coef=0.1)
    ours = small("a2c", short_envs("dqn"), ent_coef=0.1, policy_kwargs=None)
    layers = theirs.policy.mlp_extractor
    modules = layers.policy_net, theirs.policy.action_net, layers.value_net, theirs.policy.value_net
    weights = [weight for module in modules for weight in module.parameters()]
    torch.nn.utils.vector_to_parameters(torch.tensor(ours.policy.parameters_to_vector()), weights)

    class Mirror(Recorder):
        def _on_rollout_end(self):
            theirs.set_logger(self.logger)
            theirs.rollout_buffer = self.model.rollout_buffer
            theirs.train()

    ours.learn(24, Mirror())
    expected = torch.nn.utils.parameters_to_vector(weights).detach()
    np.testing.assert_allclose(ours.policy.parameters_to_vector(), expected, atol=2e-6)


@every_algorithm
def test_an_extractor_and_any_activation_are_trained(name):
    policy_kwargs = {"features_extractor_class": Linear, "activation_fn": torch.nn.ELU}
    model = small(name, policy_kwargs=policy_kwargs | {"net_arch": [4]})
    before = model.policy.features_extractor.layer.weight.clone()
    model.learn(200 if name == "annealing" else 48)
    assert not torch.equal(model.policy.features_extractor.layer.weight, before)
    assert any(isinstance(module, torch.nn.ELU) for module in model.policy.modules())


@pytest.mark.parametrize("name", ["a2c", "ddpg"])
@pytest.mark.parametrize("shared", [False, True])
def test_share_features_extractor(name, shared):
    keywords = {"features_extractor_class": Linear, "share_features_extractor": shared}
    model = small(name, policy_kwargs=keywords | {"net_arch": [4]}).learn(24)
    assert (model.actor.features_extractor is model.critic.features_extractor) == shared


def test_a_schedule_spans_each_call_of_learn():
    model, rates = small("a2c", learning_rate=lambda left: 0.01 * left), []

    class Reader(Recorder):
        def _on_rollout_end(self):
            rates.append(self.model.policy.optimizer.param_groups[0]["lr"])

    model.learn(32, Reader()).learn(16, Reader()).learn(16, Reader(), reset_num_timesteps=False)
    assert rates == pytest.approx([0.01, 0.0075, 0.005, 0.0025, 0.01, 0.005, 0.005, 0.0025])


def test_assigning_to_a_setting_takes_effect_or_is_refused():
    model = small("a2c")
    model.learning_rate = 0.0
    assert same_weights(model.learn(16), small("a2c"))
    with pytest.raises(UsageError, match="n_steps"):
        model.n_steps = 99


def test_action_noise_reaches_the_env_and_leaves_numpy_alone():
    noise, recorder = NormalActionNoise(np.full(1, 9.0), np.ones(1)), Recorder()
    before = np.random.get_state()[1].copy(), torch.get_rng_state()
    small("ddpg", action_noise=noise, learning_starts=0).learn(16, recorder)
    assert all((step["actions"] == 2).all() for step in recorder.steps)
    np.testing.assert_array_equal(np.random.get_state()[1], before[0])
    assert torch.equal(torch.get_rng_state(), before[1])


@pytest.mark.parametrize("name", ["a2c", "ddpg"])
def test_the_torch_optimizer_is_the_models_own(name):
    model, other = small(name).learn(24), small(name)
    other.set_parameters(model.get_parameters())
    for each in (model, other):
        sum(weight.sum() for weight in each.actor.parameters()).backward()
        each.policy.optimizer.step()
    assert same_weights(model, other)
    cores = [each.policy.core_optimizer(each.agent.policy) for each in (model, other)]
    assert cores[0].square.any()
    assert torch.equal(cores[0].square, cores[1].square)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
def test_the_policys_torch_methods_agree_with_predict(env):
    policy = small("a2c", env).learn(8).policy
    policy.observation_space.seed(0)
    observations = np.array([policy.observation_space.sample() for _ in range(5)])
    tensor = policy.obs_to_tensor(observations)[0]
    actions, values, log_probs = policy(tensor, deterministic=True)
    expected = policy.predict(observations, deterministic=True)[0]
    np.testing.assert_allclose(actions.detach(), expected, atol=1e-5)
    torch.testing.assert_close(values, policy.predict_values(tensor))
    distribution = policy.get_distribution(tensor)
    torch.testing.assert_close(log_probs, distribution.log_prob(actions))
    torch.testing.assert_close(policy.evaluate_actions(tensor, actions)[2], distribution.entropy())


def test_an_open_loop_policy_keeps_its_time_in_the_state():
    model = small("cem", "Pendulum-v1", "dmp", policy_kwargs=None).learn(10, Recorder(last=5))
    _, state = model.predict(np.zeros(3))
    assert model.predict(np.zeros(3), state)[1][0] == 2


def test_an_id_takes_the_compiled_path_with_or_without_a_callback():
    models = [small("a2c", "CartPole-v1", n_envs=4).learn(400, c) for c in (None, Recorder())]
    assert [model.agent.collector.backend for model in models] == ["compiled"] * 2
    assert same_weights(*models)
    assert len({round(np.mean([e["r"] for e in m.ep_info_buffer]), 6) for m in models}) == 1


def test_changing_the_env_of_an_id_is_never_ignored():
    class Meddler(BaseCallback):
        def _on_step(self):
            self.training_env.env_method("set_wrapper_attr", "g", 0.0)

    model = small("a2c", "Pendulum-v1")
    with pytest.raises(UsageError, match="no effect"):
        model.learn(8, Meddler())
    model.get_env().env_method("set_wrapper_attr", "max_speed", 0.0)
    model.learn(8, recorder := Recorder())
    assert not any(step["new_obs"][0, 2] for step in recorder.steps)


def test_a_third_party_algorithm_gets_a_class():
    class Idle(agentzoo.Algorithm[agentzoo.Settings]):
        def setup(self):
            self.policy = self.make_policy()

        def ask(self):
            return agentzoo.Steps(3)

        def tell(self, rollout):
            return {"rows": len(rollout)}

    agentzoo.register(Idle)
    try:
        model = sb3.algorithm("idle")("LinearPolicy", short_envs("a2c")).learn(6)
    finally:
        del agentzoo.core.registry.registry().algorithms.offers["idle"]
    assert model.logger.name_to_value["train/rows"] == 6

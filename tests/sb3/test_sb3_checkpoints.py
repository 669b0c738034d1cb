"""One pickle-free format for the SB3 classes and the native API."""

import copy
import io
import zipfile

import numpy as np
import pytest
import stable_baselines3
import torch
from sb3_support import Recorder, env_id, every_algorithm, same_weights, short_envs, small
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.envs import BitFlippingEnv, FakeImageEnv
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import agentzoo
from agentzoo import UsageError
from agentzoo.sb3 import A2C, CEM, DDPG, ModelPolicy, algorithm


class Doubling(FlattenExtractor):
    def forward(self, observations):
        return 2 * super().forward(observations)


@every_algorithm
def test_resuming_is_exact_through_either_interface(name, tmp_path):
    model = small(name, env_id(name), n_envs=2, max_episode_steps=6).learn(40)
    model.save(tmp_path / "model")
    model.learn(40, reset_num_timesteps=False)
    resumed = algorithm(name).load(tmp_path / "model", env_id(name))
    assert same_weights(resumed.learn(40, reset_num_timesteps=False), model)
    assert resumed.num_timesteps == model.num_timesteps

    agentzoo.load(tmp_path / "model.zip", total_steps=model.total_steps).learn(40).save(
        tmp_path / "native.zip"
    )
    back = algorithm(name).load(tmp_path / "native")
    assert same_weights(back, model)
    assert back.num_timesteps == model.num_timesteps


def test_a_native_checkpoint_opens_and_learns(tmp_path):
    agent = agentzoo.make("cem", "CartPole-v1", policy="linear").learn(500)
    agent.save(tmp_path / "model.zip")
    model = CEM.load(tmp_path)
    assert model.num_timesteps == agent.num_timesteps
    model.learn(500, reset_num_timesteps=False)
    assert torch.equal(model.agent.policy.vector(), agent.learn(500).policy.vector())


def test_a_correlated_noise_resumes_exactly():
    noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.ones(1))
    model, file = small("ddpg", "Pendulum-v1", n_envs=2, action_noise=noise), io.BytesIO()
    model.learn(40).save(file)
    resumed = DDPG.load(file).learn(40, reset_num_timesteps=False)
    assert same_weights(resumed, model.learn(40, reset_num_timesteps=False))


def test_schedules_and_stock_classes_need_no_pickle(tmp_path):
    policy_kwargs = {"activation_fn": torch.nn.ELU, "optimizer_class": torch.optim.AdamW}
    model = small("a2c", learning_rate=lambda left: 0.01 * left, policy_kwargs=policy_kwargs)
    model.note = {"tags": ("a", 1)}
    model.learn(16).save(tmp_path / "lr0.5")
    assert set(zipfile.ZipFile(tmp_path / "lr0.5.zip").namelist()) == {
        "agent.json",
        "tensors.safetensors",
    }
    loaded = A2C.load(tmp_path / "lr0.5")
    assert loaded.lr_schedule(0.25) == pytest.approx(0.0025)
    assert (loaded.policy_kwargs, loaded.note) == (policy_kwargs, model.note)
    torch.testing.assert_close(
        *(each.policy.optimizer.state_dict()["state"] for each in (loaded, model))
    )


def test_own_classes_are_passed_again(tmp_path):
    class Silent(NormalActionNoise):
        pass

    own = {"features_extractor_class": Doubling}
    noise = Silent(np.zeros(1), np.zeros(1))
    model = small("ddpg", policy_kwargs=own | {"net_arch": [4]}, action_noise=noise)
    model.save(tmp_path / "model")
    with pytest.raises(UsageError, match=r"Doubling.*policy_kwargs="):
        DDPG.load(tmp_path / "model")
    with pytest.raises(UsageError, match=r"Silent.*action_noise="):
        DDPG.load(tmp_path / "model", policy_kwargs=own)
    loaded = DDPG.load(tmp_path / "model", custom_objects={"policy_kwargs": own}, action_noise=None)
    assert same_weights(loaded, model)
    assert isinstance(loaded.actor.features_extractor, Doubling)


def test_a_cnn_opens_natively_and_takes_either_layout(tmp_path):
    env = FakeImageEnv(screen_height=36, screen_width=36, n_channels=2, discrete=False)
    model = small(
        "a2c", env, "CnnPolicy", policy_kwargs={"features_extractor_kwargs": {"features_dim": 8}}
    )
    model.learn(8).save(tmp_path / "model")
    image = env.reset()[0]
    action = model.predict(image, deterministic=True)[0]
    native = agentzoo.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(native.predict(image.transpose(2, 0, 1))[0], action)
    assert model.policy.vf_features_extractor is model.policy.pi_features_extractor


def test_bad_files_and_keywords_are_refused(tmp_path):
    small("a2c").save(tmp_path / "ours")
    stable_baselines3.A2C("MlpPolicy", "CartPole-v1").save(tmp_path / "theirs")
    (tmp_path / "short.zip").write_bytes((tmp_path / "ours.zip").read_bytes()[:-99])
    for call, message in [
        (lambda: A2C.load(tmp_path / "theirs"), "made by Stable-Baselines3"),
        (lambda: A2C.load(tmp_path / "short"), "cut short"),
        (lambda: A2C.load(tmp_path / "none"), "no checkpoint"),
        (lambda: CEM.load(tmp_path / "ours"), "holds a2c"),
        (lambda: A2C.load(tmp_path / "ours", gama=0.9), "'gamma'"),
        (lambda: A2C.load(tmp_path / "ours", gamma=9.9), "gamma cannot be"),
        (lambda: A2C.load(tmp_path / "ours", policy_kwargs={"net_arch": [9]}), "net_arch"),
        (lambda: A2C.load(tmp_path / "ours", "CartPole-v1"), "observations are"),
        (lambda: A2C.load(tmp_path / "ours").learn(8), "no env"),
        (lambda: small("a2c").save(tmp_path / "more", include=["env"]), "env"),
    ]:
        with pytest.raises(UsageError, match=message):
            call()


def test_a_normalizer_that_cannot_be_put_back_is_named(tmp_path):
    small("a2c", VecFrameStack(VecNormalize(short_envs("a2c")), 2)).save(tmp_path / "model")
    with pytest.raises(UsageError, match="VecNormalize"):
        A2C.load(tmp_path / "model", VecFrameStack(short_envs("a2c"), 2))


def test_without_force_reset_the_envs_go_on(tmp_path):
    model, recorder = small("a2c").learn(8), Recorder()
    model.save(tmp_path / "model")
    loaded = A2C.load(tmp_path / "model", model.get_env(), force_reset=False)
    loaded.learn(8, recorder, reset_num_timesteps=False)
    assert [step["dones"][0] for step in recorder.steps] == [False, True, False, False]


@pytest.mark.parametrize(
    "name", [n for n, k in agentzoo.algorithms().items() if issubclass(k, agentzoo.OffPolicy)]
)
def test_replay_buffers_are_saved(name, tmp_path):
    model, other = small(name).learn(40), small(name)
    model.save_replay_buffer(tmp_path / "buffer")
    other.load_replay_buffer(tmp_path / "buffer")
    assert other.replay_buffer.size() == 40
    np.testing.assert_array_equal(other.replay_buffer.rewards, model.replay_buffer.rewards)
    model.save(tmp_path / "light", exclude=["replay_buffer"])
    assert algorithm(name).load(tmp_path / "light").replay_buffer.size() == 0
    assert model.replay_buffer.size() == 40
    with pytest.raises(UsageError, match="no replay buffer"):
        other.load_replay_buffer(tmp_path / "light.zip")


def test_hindsight_relabels_goals_and_its_buffer_is_saved(tmp_path):
    env = BitFlippingEnv(8, continuous=True, max_steps=4)
    model = small("ddpg", env, "MultiInputPolicy", replay_buffer_class=HerReplayBuffer).learn(40)
    algorithm = model.agent.algorithm
    assert (model.replay_buffer.rewards[:40] == 0).mean() < 0.1
    assert (algorithm.replay.sample(200, algorithm.random, 0.9).rewards == 0).float().mean() > 0.3
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")
    loaded = DDPG.load(tmp_path / "model", env)
    loaded.load_replay_buffer(tmp_path / "buffer")
    assert loaded.learn(8, reset_num_timesteps=False).replay_buffer.size() == 48


def test_a_policy_is_saved_and_copied_alone(tmp_path):
    model = small("ddpg").learn(16)
    model.policy.save(tmp_path / "policy.pth")
    copies = ModelPolicy.load(tmp_path / "policy.pth"), copy.deepcopy(model.policy)
    before = model.policy.parameters_to_vector()
    model.learn(16)
    for policy in copies:
        np.testing.assert_array_equal(policy.parameters_to_vector(), before)

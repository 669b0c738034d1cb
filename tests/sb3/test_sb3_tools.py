"""SB3's real tools, on every algorithm."""

import csv
import re

import numpy as np
import pytest
import torch
from sb3_support import (
    LENGTH,
    Counted,
    Recorder,
    env_id,
    every_algorithm,
    same_weights,
    short_envs,
    small,
)
from stable_baselines3.common import callbacks
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agentzoo
from agentzoo.sb3 import algorithm


@every_algorithm
def test_one_call_for_each_vector_step_in_sb3s_order(name):
    env, recorder = short_envs(name, wrapper_class=Counted), Recorder()
    model = small(name, env)
    assert isinstance(model, BaseAlgorithm)
    assert model.learn(48, recorder) is model
    assert re.fullmatch(r"T(\(\.+\))+E", "".join(recorder.events))
    assert env.get_attr("steps") == [recorder.n_calls] * 2
    assert model.num_timesteps == model.agent.num_timesteps == 2 * recorder.n_calls >= 48
    assert [step["dones"][0] for step in recorder.steps[:LENGTH]] == [False] * 5 + [True]
    assert recorder.steps[LENGTH - 1]["infos"][1]["episode"]["l"] == LENGTH


@every_algorithm
@pytest.mark.parametrize("by_id", [False, True])
def test_a_stop_is_obeyed_at_once(name, by_id):
    model = small(name, env_id(name), n_envs=2) if by_id else small(name)
    recorder = Recorder(last=3)
    model.learn(1000, recorder)
    assert "".join(recorder.events) == "T(...E"
    assert model.num_timesteps == 6
    assert recorder.locals["new_obs"].shape == (2, *model.observation_space.shape)
    assert model.action_space.contains(recorder.locals["actions"][0])


@every_algorithm
def test_stock_callbacks_work_and_change_nothing(name, tmp_path):
    model = small(name)
    evaluation = callbacks.EvalCallback(
        short_envs(name, 1),
        n_eval_episodes=1,
        eval_freq=10,
        log_path=tmp_path,
        best_model_save_path=tmp_path,
        callback_on_new_best=callbacks.StopTrainingOnRewardThreshold(1e9),
        callback_after_eval=callbacks.StopTrainingOnNoModelImprovement(100),
    )
    saving = callbacks.CheckpointCallback(15, tmp_path, save_replay_buffer=True)
    event = callbacks.EveryNTimesteps(40, callbacks.CheckpointCallback(1, tmp_path, "event"))
    chosen = [evaluation, saving, event, callbacks.LogEveryNTimesteps(16)]
    model.learn(48, chosen, progress_bar=True)

    assert same_weights(model, small(name).learn(48))
    assert np.load(tmp_path / "evaluations.npz")["timesteps"][:2].tolist() == [20, 40]
    assert algorithm(name).load(tmp_path / "rl_model_30_steps").num_timesteps == 30
    assert agentzoo.load(tmp_path / "best_model.zip").name == name
    assert (tmp_path / "event_40_steps.zip").is_file()
    has_buffer = issubclass(model.kind, agentzoo.OffPolicy)
    assert (tmp_path / "rl_model_replay_buffer_30_steps.pkl").is_file() == has_buffer


@every_algorithm
def test_stock_callbacks_stop_training(name):
    model = small(name).learn(1000, callbacks.StopTrainingOnMaxEpisodes(2))
    assert model.num_timesteps == 2 * 2 * LENGTH
    stop = callbacks.StopTrainingOnRewardThreshold(-1e9)
    model.learn(1000, callbacks.EvalCallback(short_envs(name), stop, eval_freq=5))
    assert model.num_timesteps == 10


@every_algorithm
def test_logger_and_monitor(name, tmp_path):
    model = small(name, short_envs(name, monitor_dir=str(tmp_path)))
    model.set_logger(configure(str(tmp_path / "log"), ["csv", "tensorboard"]))
    model.learn(96, log_interval=1)
    model.dump_logs()
    model.logger.close()
    with (tmp_path / "log/progress.csv").open() as file:
        last = list(csv.DictReader(file))[-1]
    assert int(last["time/total_timesteps"]) == model.num_timesteps
    assert float(last["rollout/ep_len_mean"]) == LENGTH
    assert float(last["rollout/ep_rew_mean"]) == pytest.approx(
        load_results(tmp_path).r.tail(100).mean(), rel=1e-2
    )
    assert int(last["train/n_updates"]) > 0
    tags = EventAccumulator(str(tmp_path / "log")).Reload().Tags()["scalars"]
    assert {"rollout/ep_rew_mean", "time/fps"} <= set(tags)


@every_algorithm
def test_vec_normalize_travels_with_the_checkpoint(name, tmp_path):
    env = VecNormalize(short_envs(name))
    model = small(name, env).learn(48)
    model.save(tmp_path / "model")
    raw = short_envs(name).reset()
    expected = model.predict(env.normalize_obs(raw), deterministic=True)[0]

    native = agentzoo.load(tmp_path / "model.zip")
    np.testing.assert_allclose(native.predict(raw)[0], expected, atol=1e-5)
    loaded = algorithm(name).load(tmp_path / "model", short_envs(name))
    normalized = loaded.get_vec_normalize_env().normalize_obs(raw)
    np.testing.assert_array_equal(loaded.predict(normalized, deterministic=True)[0], expected)
    assert loaded.learn(8).get_vec_normalize_env().obs_rms.count > env.obs_rms.count


@every_algorithm
def test_frame_stack_and_evaluate_policy(name):
    env = VecFrameStack(short_envs(name), 3)
    model = small(name, env).learn(24)
    assert model.agent.spaces.observations.size == 3 * env.venv.observation_space.shape[0]
    for actor in (model, model.policy):
        assert evaluate_policy(actor, env, 3, return_episode_rewards=True)[1] == [LENGTH] * 3


@pytest.fixture(scope="module")
def workers():
    options = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    envs = {env_id(name): short_envs(name, **options) for name in ("ddpg", "dqn")}
    yield envs
    for env in envs.values():
        env.close()


@every_algorithm
def test_subprocess_envs_learn_what_local_ones_do(name, workers, tmp_path):
    model = small(name, workers[env_id(name)]).learn(48)
    model.save(tmp_path / "model")
    # Workers give rewards in float64, and local envs in float32.
    models = algorithm(name).load(tmp_path / "model"), small(name).learn(48)
    torch.testing.assert_close(*(m.agent.policy.vector() for m in models), atol=1e-3, rtol=0)


@every_algorithm
def test_parameters_move_between_models(name, tmp_path):
    trained = small(name).learn(48)
    trained.save(tmp_path / "model")
    observations = short_envs(name).reset()
    for source in (trained.get_parameters(), tmp_path / "model.zip"):
        model = small(name, seed=1)
        model.set_parameters(source)
        assert same_weights(model, trained)
        torch.testing.assert_close(
            model.get_parameters()["policy"], trained.get_parameters()["policy"], rtol=0, atol=0
        )
        np.testing.assert_array_equal(
            *(each.predict(observations, deterministic=True)[0] for each in (model, trained))
        )


@every_algorithm
def test_set_env(name):
    model, env = small(name).learn(8), short_envs(name, wrapper_class=Counted)
    model.set_env(env)
    model.learn(8)
    assert model.get_env() is env
    assert sum(env.get_attr("steps")) == model.num_timesteps
    with pytest.raises(agentzoo.UsageError, match="load"):
        model.set_env(short_envs(name, 3))


@pytest.fixture(scope="module")
def wandb_run(tmp_path_factory):
    import wandb

    with wandb.init(dir=tmp_path_factory.mktemp("wandb"), mode="offline") as run:
        yield run


@every_algorithm
def test_wandb_callback(name, wandb_run, tmp_path):
    from wandb.integration.sb3 import WandbCallback

    model = small(name, gamma=0.9)
    model.learn(48, WandbCallback(model_save_path=str(tmp_path), gradient_save_freq=1))
    assert wandb_run.config["gamma"] == 0.9
    assert same_weights(
        algorithm(name).load(tmp_path / "model.zip"), small(name, gamma=0.9).learn(48)
    )

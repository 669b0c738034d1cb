import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from cli_support import Scripted

import agentzoo

TRAIN = ["train", "a2c", "CartPole-v1"]
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


class Wordy(Scripted):
    action_space = gym.spaces.Text(5)


gym.register("Wordy-v0", Wordy)


def refusal(result):
    assert (result.status, result.out) == (2, "")
    [message] = result.err.splitlines()
    return message


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["train", "a2d", "CartPole-v1"], "Did you mean 'a2c'"),
        (["train", "a2c", "CartPol-v1"], "Did you mean 'CartPole-v1'"),
        (["train", "a2c", "CartPole"], "Did you mean 'CartPole-v1'"),
        (["train", "a2c", "no_such_module:Env-v0"], "Cannot import"),
        (["train", "ddpg", "CartPole-v1"], "can serve it: a2c"),
        (["train", "a2c", "Wordy-v0"], "Wrap the env"),
        ([*TRAIN, "--set=gama=0.9"], "Did you mean 'gamma'"),
        ([*TRAIN, "--set=gamma=9.9"], "gamma cannot be 9.9"),
        ([*TRAIN, "--set=gamma"], "KEY=VALUE"),
        ([*TRAIN, "--set=gamma=0.9", "--set=gamma=0.8"], "twice"),
        ([*TRAIN, "--set=policy_options=dict(a=1+1)"], "policy_options cannot be"),
        ([*TRAIN, "--set=seed=1"], "not a setting"),
        ([*TRAIN, "--seed=-1"], "seed must be"),
        ([*TRAIN, "--device=abacus"], "abacus"),
        ([*TRAIN, "--target-return=nan"], "finite"),
        ([*TRAIN, "--save-every=nan"], "between checkpoints"),
        ([*TRAIN, "--episodes=1e9"], "1,000,000 episodes"),
        ([*TRAIN, "--report=wanb"], "Did you mean 'wandb'"),
        ([*TRAIN, "--config=absent.yaml"], "Cannot read absent.yaml"),
        (["resume", "absent"], "not a run's folder"),
        (["plot", "absent"], "not a run's folder"),
        (["eval", "absent"], "no checkpoint"),
        (["play", "absent"], "no checkpoint"),
        (["export", "absent"], "no checkpoint"),
        (["list", "a2d"], "Did you mean 'a2c'"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(cli, arguments, said):
    assert said in refusal(cli(*arguments))
    assert not list(Path().iterdir())


@pytest.mark.parametrize("steps", ["0", "1.5", "1,5", "many", "inf"])
def test_a_count_is_never_guessed(cli, steps):
    result = cli(*TRAIN, "--steps", steps)
    assert result.status == 2
    assert "not a whole number" in result.err


@pytest.mark.parametrize("steps", ["1e3", "1.0e3", "1_000", "1,000"])
def test_a_count_can_be_written_in_many_ways(cli, steps):
    cli(
        "train",
        "eNAC",
        "pendulum-v1",
        "--steps",
        steps,
        "--episodes=1",
        "--out=run",
        "--set=backend=gymnasium",
    )
    assert agentzoo.load("run").settings.total_steps == 1000


def test_a_missing_extra_is_named(cli, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("gymnasium.envs.box2d")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "Box2D", None)
    assert 'pip install ".[box2d]"' in refusal(cli("train", "a2c", "LunarLander-v3"))


def test_a_folder_that_cannot_be_made_is_named(cli):
    Path("file").touch()
    assert "file/run" in refusal(cli(*TRAIN, "--out=file/run"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gama: 0.9", "Did you mean 'gamma'"),
        ("gamma: 0.9\ngamma: 0.8", "line 2"),
        ("default:\n  gamma: 9.9", "gamma cannot be 9.9"),
        ("gamma: 0,9", "gamma cannot be '0,9'"),
        ("gamma: 0.9\ndefualt:\n  n_steps: 3", "Did you mean 'default'"),
        ("gamma: 0.9\nDiscret:\n  n_steps: 3", "Did you mean 'discrete'"),
        ("gamma: 0.9\nCartPol-v1:\n  n_steps: 3", "Did you mean 'CartPole-v1'"),
        ("gamma: 0.9\nCartPole:\n  n_steps: 3", "Did you mean 'CartPole-v1'"),
        ("Pendulum-v1:\n  gamma: 0.9", "no settings for a2c on CartPole-v1"),
        ("default:\n\tgamma: 0.9", "not tabs"),
        ("gamma = 0.9", "'setting: value'"),
        ("gamma: !!python/object/apply:os.getpid []", "line 1"),
        (BOMB, "aliases expand"),
        ("a: " + "[" * 60_000, "nested too deeply"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_config_is_refused_by_its_name(cli, text, said):
    Path("mine.yaml").write_text(text)
    message = refusal(cli(*TRAIN, "--config=mine.yaml"))
    assert "mine.yaml" in message
    assert said in message
    assert not Path("runs").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_as_people_save_it(tmp_path, encoding, newline):
    text = (
        "# Für später\nlearning_rate: 1e-3\ntotal_steps: 1.0e6\nn_steps: 1\n"
        "CartPole-v0:\n  n_steps: 2\ncartpole-v1:\n  n_steps: 1_000\ndiscrete:\n  n_steps: 4\n"
        "Elsewhere-v3:\n  n_steps: 5\n"
    )
    (tmp_path / "mine.yaml").write_text(text, encoding, newline=newline)
    settings = agentzoo.make("a2c", "CartPole-v1", config=tmp_path / "mine.yaml").settings
    assert (settings.learning_rate, settings.total_steps, settings.n_steps) == (1e-3, 10**6, 1000)


def test_options_win_over_the_config(cli):
    Path("mine.json").write_text(json.dumps({"gamma": 0.5, "total_steps": 99, "n_envs": 2}))
    cli(*TRAIN, "--config=mine.json", "--set", "gamma=0.7", "--steps=1", "--out=run")
    settings = agentzoo.load("run").settings
    assert (settings.gamma, settings.total_steps, settings.n_envs) == (0.7, 1, 2)


@pytest.mark.parametrize(
    ("text", "said"), [("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "newer agentzoo")]
)
def test_a_record_that_cannot_be_read_is_named(cli, text, said):
    Path("run.json").write_text(text)
    assert said in refusal(cli("resume", "."))


def test_help_imports_nothing_heavy():
    program = (
        "import sys, agentzoo.cli.main\n"
        "assert not {'torch', 'numba', 'scipy', 'pydantic'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0

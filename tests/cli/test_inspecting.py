import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import pytest
from cli_support import A2C, PROGRAM, Scripted
from PIL import Image

import agentzoo
from agentzoo.run import playing


def train(cli, out, *options, env="Scripted-v0"):
    result = cli("train", "a2c", env, *A2C, "--steps=200", "--episodes=3", "--out", out, *options)
    assert result.status == 0
    return result


def test_list_names_every_algorithm_and_its_settings(cli):
    listed = cli("list", "--json").json
    assert set(agentzoo.algorithms()) <= {entry["name"] for entry in listed["algorithms"]}
    assert {"wandb", "tensorboard"} <= set(listed["reporters"])
    text = cli("list").out
    for name, kind in agentzoo.algorithms().items():
        assert f"\n{name} " in "\n" + text
        default = kind.settings_class.model_fields["gamma"].default
        assert cli("list", name, "--json").json["settings"]["gamma"]["default"] == default
    assert "The discount factor." in cli("list", "A2C").out


def test_eval_repeats_the_score_of_train_and_seeds_name_episodes(cli):
    trained = train(cli, "run", "--json", env="CartPole-v1").json
    score = cli("eval", "run", "--episodes=3", "--json").json
    assert score["mean_return"] == trained["mean_return"]
    later = cli("eval", "run/model.zip", "--episodes=2", "--seed=1", "--json").json
    assert later["returns"] == score["returns"][1:]
    assert f"return {score['mean_return']:.1f}" in cli("eval", "run", "--episodes=3").out
    assert cli("eval", "run", "--env=Acrobot-v1").status == 2


def test_plot_tells_setups_apart_and_keeps_names_as_text(cli):
    train(cli, "runs/a", "--set=gamma=0.5")
    train(cli, "runs/b", "--set=gamma=0.5", "--seed=1")
    train(cli, "runs/c", "--set=gamma=0.9")
    for record in Path().glob("runs/*/run.json"):
        record.write_text(record.read_text().replace("Scripted-v0", "$_^$ <b>"))
    assert cli("plot", "runs", "--out=all.svg") == (0, "Wrote all.svg\n", "")
    drawn = Path("all.svg").read_text()
    assert drawn.count("a2c, gamma=0.5") == drawn.count("a2c, gamma=0.9") == 1
    assert "<b>" not in drawn
    assert cli("plot", "runs/a").status == 0
    assert Image.open("runs/a/plot.png").width > 500
    assert "Did you mean 'return'" in cli("plot", "runs/a", "--metric=retrun").err
    assert ".png" in cli("plot", "runs/a", "--out=runs/a/model.zip").err
    Path("runs/a/metrics.jsonl").write_text('{"steps": 1}\n[]\n')
    assert "line 2" in cli("plot", "runs/a").err


def test_play_writes_each_state_of_each_episode(cli):
    train(cli, "run")
    for name in ("a.gif", "new/a.mp4", "a.webm"):
        result = cli("play", "run", "--episodes=2", "--out", name)
        assert result == (0, f"Returns: 5.0, 5.0. Wrote {name}\n", "")
        is_gif = name.endswith("gif")
        count = (
            Image.open(name).n_frames if is_gif else imageio_ffmpeg.count_frames_and_secs(name)[0]
        )
        assert count == 12


def test_a_long_gif_says_that_it_was_cut(cli, monkeypatch):
    train(cli, "run")
    monkeypatch.setattr(playing, "_MOST_GIF_FRAMES", 4)
    result = cli("play", "run", "--episodes=2", "--out=a.gif")
    assert "ends after 4 frames" in result.err
    assert "5.0, 5.0" in result.out


def test_play_says_what_it_lacks(cli, monkeypatch):
    train(cli, "run")
    assert "no render mode 'human'" in cli("play", "run").err
    assert ".gif, .mp4 or .webm" in cli("play", "run", "--out=a.txt").err
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    assert "[video]" in cli("play", "run", "--out=a.mp4").err
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    assert "no screen" in cli("play", "run").err
    assert list(Path().iterdir()) == [Path("run")]


def test_an_env_from_a_function_plays_if_it_can_draw(tmp_path):
    agent = agentzoo.make("cem", lambda: Scripted("rgb_array"))
    assert agentzoo.play(agent, out=str(tmp_path / "a.gif")) == [5.0]
    with pytest.raises(agentzoo.UsageError, match="render_mode='rgb_array'"):
        agentzoo.play(agentzoo.make("cem", Scripted), out=tmp_path / "b.gif")


def test_a_window_shows_the_evaluations_episode_until_it_is_closed(cli, monkeypatch):
    import pygame

    train(cli, "run", env="CartPole-v1")
    [expected] = cli("eval", "run", "--episodes=1", "--json").json["returns"]
    kind = type(gym.make("CartPole-v1").unwrapped)
    monkeypatch.setitem(kind.metadata, "render_fps", 10_000)
    assert cli("play", "run") == (0, f"Returns: {expected:.1f}\n", "")
    step = kind.step

    def closing(env, action):
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        return step(env, action)

    monkeypatch.setattr(kind, "step", closing)
    assert cli("play", "run", "--episodes=9").out == "Returns: 1.0\n"


def test_a_gif_on_a_bare_server_prints_its_result_and_nothing_else(tmp_path):
    agentzoo.make("cem", "CartPole-v1").save(tmp_path / "model.zip")
    bare = {
        k: v for k, v in os.environ.items() if not any(w in k for w in ("SDL", "DISPLAY", "PYGAME"))
    }
    command = [*PROGRAM, "play", ".", "--out=a.gif"]
    done = subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Returns: ")
    assert Image.open(tmp_path / "a.gif").size == (600, 400)

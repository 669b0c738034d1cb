import errno
import json
import math
import resource
import shutil
import signal
from pathlib import Path

import pytest
from cli_support import A2C, Scripted, contents, rows_of, same_weights, shout

import agentzoo
from agentzoo.run.folder import RunFolder

CARTPOLE = ["train", "a2c", "CartPole-v1", *A2C, "--episodes=2"]
SCRIPTED = ["train", "a2c", "cli_support:Scripted-v0", *A2C, "--set=threads=1", "--episodes=2"]


def fail():
    raise KeyError("the env's own")


def logged_steps(folder):
    return [row["steps"] for row in rows_of(folder) if "updates" in row]


def test_train_leaves_a_folder_and_prints_one_object(cli):
    Scripted.at_step[7] = shout
    result = cli(*SCRIPTED, "--steps=1e3", "--seed=4", "--json")
    expected = {"steps": 1000, "mean_return": 5.0, "reached": None, "finished": True}
    assert expected.items() <= result.json.items()
    assert result.json["train_seconds"] > 0
    assert "from Python" in result.err
    assert "from C" in result.err
    folder = Path(result.json["out"])
    assert folder == Path("runs/a2c-Scripted-v0-4")
    record = json.loads((folder / "run.json").read_text())
    assert (record["format"], record["settings"]["n_steps"]) == (1, 5)
    assert "torch" in record["versions"]
    assert logged_steps(folder) == list(range(100, 1001, 100))
    assert rows_of(folder)[-1] == {"steps": 1000, "eval_return": 5.0}


def test_a_target_stops_the_run_and_more_steps_go_past_it(cli):
    result = cli("train", "cem", "cartpole-v1", "--target-return=100", "--out=run", "--json").json
    assert result["reached"]
    assert result["mean_return"] >= 100
    rows = rows_of("run")
    again = cli("resume", "run", "--json").json
    assert (again["steps"], again["mean_return"]) == (result["steps"], result["mean_return"])
    assert rows_of("run") == rows
    more = result["steps"] + 30_000
    assert cli("resume", "run", f"--steps={more}", "--episodes=1", "--json").json["steps"] >= more


def test_a_target_that_was_missed_is_kept(cli):
    assert cli(*SCRIPTED, "--steps=100", "--target-return=6", "--out=run").status == 0
    assert cli("resume", "run", "--steps=200", "--json").json["reached"] is False


def test_a_longer_budget_gives_what_one_run_would_have(cli):
    constant = "--set=learning_rate=1e-3"
    cli(*CARTPOLE, constant, "--steps=600", "--out=whole")
    cli(*CARTPOLE, constant, "--steps=300", "--out=parts")
    for _ in range(2):
        assert cli("resume", "parts", "--steps=600", "--episodes=2").status == 0
        assert rows_of("parts") == rows_of("whole")
        assert same_weights("parts", "whole")
    assert "has taken 600" in cli("resume", "parts", "--steps=500").err


def test_what_a_kill_can_leave_behind_resumes(cli):
    cli(*CARTPOLE, "--steps=300", "--out=whole")
    Path("early").mkdir()
    shutil.copy("whole/run.json", "early")
    Path("early/.model.zip.0.partial").write_text("half")
    shutil.copytree("whole", "torn")
    with Path("torn/metrics.jsonl").open("a") as file:
        file.write('{"steps": 4')
    for folder in ("early", "torn"):
        assert cli("resume", folder, "--episodes=2").status == 0
        assert rows_of(folder) == rows_of("whole")
        assert same_weights(folder, "whole")
        assert not list(Path(folder).glob("*.partial"))


def test_no_run_is_ever_overwritten(cli):
    folders = [cli(*CARTPOLE, "--steps=20", "--json").json["out"] for _ in range(2)]
    assert folders[0] != folders[1]
    shutil.move(folders[0], "my run")
    Path(folders[1], "model.zip").unlink()
    before = contents(".")
    result = cli(*CARTPOLE, "--out=my run")
    assert result.status == 2
    assert "agentzoo resume 'my run'" in result.err
    assert "is a file" in cli(*CARTPOLE, "--out=my run/run.json").err
    assert "no checkpoint" in cli("resume", folders[1]).err
    with RunFolder(Path("my run")).locked():
        assert "Another process" in cli("resume", "my run").err
    assert contents(".") == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_first(cli, number):
    handler = signal.getsignal(number)
    Scripted.at_step[333] = lambda: signal.raise_signal(number)
    result = cli(*SCRIPTED, "--steps=500", "--out=run")
    assert result.status == 128 + number
    assert "agentzoo resume run --env cli_support:Scripted-v0" in result.out
    assert signal.getsignal(number) is handler
    assert agentzoo.load("run").num_timesteps == 320
    assert cli("resume", "run", "--json").json["finished"]
    assert logged_steps("run") == [100, 200, 300, 320, 400, 500]


def test_in_python_a_signal_saves_and_then_ends_the_program(cli):
    Scripted.at_step[33] = lambda: signal.raise_signal(signal.SIGINT)
    agent = agentzoo.make("a2c", Scripted(), n_steps=5, total_steps=100, compile=False)
    with pytest.raises(KeyboardInterrupt):
        agentzoo.train(agent, "run")
    assert agentzoo.load("run").num_timesteps == 30
    with pytest.raises(agentzoo.UsageError, match="needs its env"):
        agentzoo.resume("run")
    assert agentzoo.resume("run", Scripted()).summary.steps == 100


def test_the_envs_error_comes_through_and_the_run_resumes(cli):
    Scripted.at_step[233] = fail
    with pytest.raises(KeyError, match="the env's own"):
        cli(*SCRIPTED, "--steps=400", "--out=run")
    assert agentzoo.load("run").num_timesteps == 220
    assert cli("resume", "run").status == 0
    assert logged_steps("run") == [100, 200, 300, 400]


def test_an_envs_missing_file_is_not_taken_for_a_mistake_in_the_command(cli):
    Scripted.at_step[33] = lambda: Path("level.map").read_text()
    with pytest.raises(FileNotFoundError, match=r"level\.map"):
        cli(*SCRIPTED, "--steps=400", "--out=run")


def test_a_nan_stops_the_run_with_one_message(cli):
    Scripted.at_step[133] = lambda: math.nan
    result = cli(*SCRIPTED, "--steps=400", "--out=run", "--quiet")
    assert result.status == 1
    [message] = result.err.splitlines()
    assert "reward" in message
    assert agentzoo.load("run").num_timesteps == 120


def test_a_checkpoint_that_does_not_fit_leaves_the_old_one(cli):
    cli(*CARTPOLE, "--steps=200", "--out=run")
    before, limits = Path("run/model.zip").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match=r"model\.zip"):
            agentzoo.resume("run", steps=400)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("run/model.zip").read_bytes() == before
    assert cli("resume", "run", "--episodes=1").status == 0
    assert logged_steps("run") == [100, 200, 300, 400]


@pytest.mark.parametrize("steps", [200, 240])
def test_a_row_that_does_not_fit_is_logged_on_resuming(cli, monkeypatch, steps):
    append = RunFolder.append_row

    def until_full(folder, row):
        if row["steps"] == steps:
            raise OSError(errno.ENOSPC, "No space left on device", str(folder.metrics))
        append(folder, row)

    with monkeypatch.context() as full:
        full.setattr(RunFolder, "append_row", until_full)
        result = cli(*CARTPOLE, "--steps=240", "--out=run", "--save-every=0", "--quiet")
    assert result.status == 1
    assert "metrics.jsonl: No space left" in result.err
    assert cli("resume", "run", "--episodes=1").status == 0
    assert logged_steps("run") == [100, 200, 240]


def test_an_agent_that_has_learned_before_starts_a_log_of_its_own(cli):
    agent = agentzoo.make("a2c", Scripted(), n_steps=5, total_steps=300, log_every=100)
    agentzoo.train(agent.learn(100, progress=True), "run")
    agentzoo.resume("run", Scripted(), steps=400)
    assert [row["steps"] for row in rows_of("run")] == [200, 300, 400, 400]


def test_progress_is_a_few_lines_in_a_pipe_and_a_bar_on_a_terminal(cli, monkeypatch):
    lines = cli(*SCRIPTED, "--steps=3000").err.splitlines()
    assert len(lines) == 10
    assert lines[-1].startswith("a2c on Scripted-v0: 3,000 steps  return 5.0  ")
    assert lines[-1].endswith("steps/s")
    assert cli(*SCRIPTED, "--steps=100", "--quiet").err == ""
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    bar = cli(*SCRIPTED, "--steps=100").err
    assert "━" in bar
    assert "return 5.0" in bar

import json
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
import wandb
from wandb_files import read_runs

import agentzoo
from agentzoo.cli.main import main
from agentzoo_plugins.wandb_reporter import WandB

TRAIN = ["train", "a2c", "CartPole-v1", "--steps=2000", "--set=compile=false", "--episodes=2"]


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    """The client reads the environment once, and writes outside the run's folder too."""
    monkeypatch.chdir(tmp_path)
    for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / "client" / name))
    wandb.teardown()
    yield
    wandb.teardown()


@pytest.fixture
def outage(monkeypatch):
    """Online mode, against a server on this machine that fails every request."""

    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            server.paths.append(self.path)
            self.send_error(503)

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Failing)
    server.paths = []
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("WANDB_MODE", "online")
    yield server
    wandb.teardown()
    server.shutdown()
    server.server_close()


def command(*arguments):
    with pytest.raises(SystemExit) as exit:
        main(list(arguments))
    return exit.value.code


def small(**settings):
    settings = {"total_steps": 400, "n_envs": 4, "n_steps": 5, "compile": False} | settings
    return agentzoo.make("a2c", "CartPole-v1", **settings)


def local_rows(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def ours(rows):
    return [{k: v for k, v in row.items() if not k.startswith("_")} for row in rows]


def test_the_flag_logs_config_rows_and_model_and_resume_keeps_it(tmp_path):
    assert command(*TRAIN, "--wandb", "--seed=3", "--set=net_arch=[8]", "--out=run") == 0
    [first] = read_runs(tmp_path / "run")
    assert (first.about.project, first.about.run_group) == ("agentzoo", "a2c-CartPole-v1")
    typed = {"seed": 3, "net_arch": [8], "compile": False, "log_every": None, "algorithm": "a2c"}
    assert typed.items() <= first.config.items()
    assert ours(first.rows) == local_rows("run")
    assert "eval_return" in first.rows[-1]
    assert {first.axes[name] for row in local_rows("run") for name in row} == {"steps", ""}
    assert first.axes["return"] == "steps"
    assert first.exit_code == 0
    [artifact] = first.artifacts
    [entry] = artifact.manifest.contents
    assert (artifact.type, entry.path) == ("model", "model.zip")
    uploaded = agentzoo.load(entry.local_path)
    assert torch.equal(uploaded.policy.vector(), agentzoo.load("run").policy.vector())

    assert command("resume", "run", "--steps=6000", "--episodes=2") == 0
    _, second = read_runs(tmp_path / "run")
    assert second.about.run_id == first.about.run_id
    assert second.config["total_steps"] == 6000
    assert ours(first.rows[:-1] + second.rows) == local_rows("run")
    assert second.rows[0]["_step"] > first.rows[-1]["_step"]


def test_steps_that_go_back_lose_no_row_in_the_programs_own_run(tmp_path):
    with wandb.init(config={"gamma": "mine"}) as run:
        agent = small(log_every=100).learn(300, reporters=["wandb"])
        agent.save("at300.zip")
        agent.learn(100, reporters=["wandb"])
        agentzoo.load("at300.zip").learn(200, reporters=["wandb"])
        run.log({"mine": 1})
    [run] = read_runs(tmp_path)
    assert [row.get("steps") for row in run.rows] == [100, 200, 300, 400, 400, 500, None]
    assert (run.config["gamma"], run.config["n_steps"]) == ("mine", 5)
    assert "mine" not in run.axes


def test_a_configured_instance_sends_a_video_and_changes_no_result(tmp_path):
    def generators():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = generators()
    reporter = WandB(video=True, model=False, project="mine", tags=["a"])
    agent = agentzoo.train(small(), "run", reporters=[reporter], episodes=1).agent
    assert generators() == before
    assert wandb.run is None
    assert torch.equal(agent.policy.vector(), small().learn().policy.vector())
    [run] = read_runs(tmp_path)
    assert (run.about.project, list(run.about.tags), run.artifacts) == ("mine", ["a"], [])
    assert run.rows[-1]["steps"] == 400
    assert (run.folder / "files" / run.rows[-1]["video.path"]).read_bytes().startswith(b"GIF8")


def test_a_flood_of_rows_is_thinned_but_keeps_evaluations_and_the_last_row(tmp_path, monkeypatch):
    class Flood(agentzoo.Reporter):
        def on_finish(self, agent):
            for number in range(5000):
                agent.log({"eval_return": 1.0} if number == 4000 else {"number": number})

    small().learn(0, reporters=[Flood(), "wandb"])
    [run] = read_runs(tmp_path)
    assert [row["number"] for row in run.rows[:500]] == list(range(500))
    assert len(run.rows) < 1000
    assert sum("eval_return" in row for row in run.rows) == 1
    assert run.rows[-1]["number"] == 4999


def test_a_sweep_sets_the_commands_settings_and_the_runs_name(tmp_path, monkeypatch):
    from wandb.sdk.lib.config_util import save_config_file_from_dict

    chosen = {"learning_rate": {"value": 1e-5}, "seed": {"value": 7}}
    chosen["env"] = {"value": "Acrobot-v1"}
    save_config_file_from_dict(str(tmp_path / "sweep" / "config.yaml"), chosen)
    with monkeypatch.context() as sweep:
        sweep.setenv("WANDB_SWEEP_PARAM_PATH", str(tmp_path / "sweep" / "config.yaml"))
        sweep.setenv("WANDB_SWEEP_ID", "sweep1")
        sweep.setenv("WANDB_RUN_ID", "trial1")
        sweep.setenv("WANDB_PROJECT", "swept")
        assert command(*TRAIN, "--wandb", "--set=backend=gymnasium", "--out=run") == 0
        with pytest.raises(agentzoo.UsageError, match="The sweep chose learning_rate=1e-05"):
            small().learn(reporters=["wandb"])
    agent = agentzoo.load("run")
    assert (agent.settings.learning_rate, agent.seed, agent.env_id) == (1e-5, 7, "Acrobot-v1")
    wandb.teardown()
    assert command("resume", "run", "--episodes=1") == 0
    first, second = read_runs(tmp_path)
    assert (first.about.sweep_id, first.config["learning_rate"]) == ("sweep1", 1e-5)
    assert {(r.about.run_id, r.about.project) for r in (first, second)} == {("trial1", "swept")}


def test_without_a_key_it_says_so_before_any_file_or_request(outage, tmp_path, capfd):
    assert command(*TRAIN, "--wandb") == 2
    [message] = capfd.readouterr().err.splitlines()
    assert "no API key" in message
    assert "WANDB_MODE=offline" in message
    assert not (tmp_path / "runs").exists()
    assert outage.paths == []


def test_an_outage_at_the_start_turns_the_run_offline(outage, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "1")
    assert command(*TRAIN, "--wandb", "--out=run") == 0
    assert outage.paths
    assert "logged offline" in caplog.text
    [run] = read_runs(tmp_path)
    assert run.about.run_id == agentzoo.load("run").run_id + "-offline"
    assert ours(run.rows) == local_rows("run")


def test_a_client_that_fails_in_mid_run_does_not_end_it(monkeypatch, caplog):
    def fail(*arguments, **keywords):
        raise BrokenPipeError("the service died")

    monkeypatch.setattr(wandb.Run, "log", fail)
    monkeypatch.setattr(wandb.Run, "log_artifact", fail)
    assert agentzoo.train(small(), "run", reporters=["wandb"], episodes=1).summary.finished
    assert caplog.text.count("the service died") == 1
    assert local_rows("run")[-1]["steps"] == 400


def test_a_run_that_fails_is_marked_so(tmp_path):
    class Raising(agentzoo.Reporter):
        def on_update(self, agent):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        small().learn(reporters=["wandb", Raising()])
    assert read_runs(tmp_path)[0].exit_code == 1


def test_the_client_is_not_even_imported_unless_asked_for():
    program = (
        "import sys, agentzoo\n"
        "agentzoo.train(agentzoo.make('cem', 'CartPole-v1', total_steps=10), episodes=1)\n"
        "assert not {'wandb', 'tensorboard'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0

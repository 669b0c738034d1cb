"""RL Zoo's own scripts. Importing it patches Gymnasium, so it runs in a process of its own."""

import subprocess
import sys

import pytest

import agentzoo

_DRIVER = """
import sys
from agentzoo.sb3.rl_zoo import main
for line in sys.stdin:
    sys.argv[1:] = line.split()
    main()
"""


def run(folder, lines, code=0):
    command = [sys.executable, "-c", _DRIVER]
    done = subprocess.run(
        command, input="\n".join(lines), cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, done.stderr[-3000:]
    return done.stdout + done.stderr


def workflow(folder, names):
    lines = []
    for name in names:
        env = "CartPole-v1" if "discrete" in agentzoo.algorithms()[name].actions else "Pendulum-v1"
        common = f"--algo {name} --env {env} -f logs --seed 0"
        train = f"train {common} -n 64 --eval-episodes 1 --env-kwargs max_episode_steps:8"
        train += " -params compile:False use_sde:False"
        search = "--storage study.log --study-name " + name
        lines += [
            f"{train} normalize:True --eval-freq 32",
            f"{train} normalize:True -i logs/{name}/{env}_1/{env}.zip",
            f"enjoy {common} --no-render -n 16",
            f"{train} -optimize --n-trials 2 --no-optim-plots --n-evaluations 1 {search}",
            f"{train} {search} --trial-id 1",
        ]
    output = run(folder, lines)
    assert output.count("Mean reward:") == len(names)
    assert output.count("finished with value") == 2 * len(names)
    assert "-inf" not in output
    for name in names:
        models = sorted(folder.glob(f"logs/{name}/*/*-v1.zip"))
        assert [agentzoo.load(model).name for model in models] == [name] * 3


def test_train_continue_enjoy_and_search(tmp_path):
    workflow(tmp_path, ["a2c", "cem"])


@pytest.mark.slow
def test_every_algorithm_runs_in_rl_zoo(tmp_path):
    workflow(tmp_path, sorted(agentzoo.algorithms()))


@pytest.mark.slow
def test_a_refused_keyword_is_one_message(tmp_path):
    output = run(tmp_path, ["train --algo a2c --env CartPole-v1 -params use_sde:True"], code=2)
    assert "cannot honour use_sde=True" in output
    assert "Traceback" not in output

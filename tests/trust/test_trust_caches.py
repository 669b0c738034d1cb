"""The compile caches never serve stale or damaged code. Each case needs new processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import agentzoo

pytestmark = pytest.mark.slow

KERNEL = """
import numpy as np
from agentzoo.native.ledger import close_table
{meanwhile}
table = np.zeros((2, 9), np.float32)
close_table(table, np.array([2]), 0, 0)
print(table[1].argmax(), len(close_table.call.stats.cache_hits))
"""
# The kernel marks the column END, which another file defines.
SWAP = ("TRUNCATED, END, TIME, TOTAL,", "TRUNCATED, TIME, END, TOTAL,")

UPDATE = """
import logging, sys, torch, agentzoo as az, helper
logging.basicConfig(level=logging.INFO, stream=sys.stdout)

class Mine(az.Algorithm):
    def setup(self):
        self.policy = self.make_policy()
        self.total = torch.zeros(1)

    def ask(self):
        return az.Steps(1)

    def tell(self, rollout):
        return self.update(rollout.rewards)

    @az.compiled
    def update(self, rewards):
        self.total = self.total + helper.worth(rewards)
        return {}

agent = az.make(Mine, "CartPole-v1", n_envs=1, backend="gymnasium", compile=True).learn(2)
print("total", int(agent.algorithm.total))
"""


@pytest.fixture
def start(tmp_path):
    """Starts a script that imports a copy of agentzoo, with an empty cache."""
    package = Path(agentzoo.__file__).parent
    shutil.copytree(package, tmp_path / "agentzoo", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "zoo_configs").mkdir()

    def run(script, cache=tmp_path / "cache"):
        environment = os.environ | {"AGENTZOO_CACHE": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", script]
        return subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        )

    return run


def output(process):
    text = process.communicate()[0].strip()
    assert process.returncode == 0
    return text


def damage(folder, pattern):
    [path] = folder.rglob(pattern)
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 0xFF
    path.write_bytes(contents)


def test_kernels_survive_a_race_damage_and_a_changed_source(start, tmp_path):
    script, source = KERNEL.format(meanwhile=""), tmp_path / "agentzoo/data/rollout.py"
    assert sorted(map(output, [start(script), start(script)])) == ["3 0", "3 1"]
    damage(tmp_path / "cache", "*.nbc")
    assert output(start(script)) == "3 0"
    assert output(start(script)) == "3 1"

    # The source changes under a program that has imported it, and compiles only afterwards.
    edit = f"import pathlib; p = pathlib.Path({str(source)!r})\n"
    edit += f"p.write_text(p.read_text().replace(*{SWAP}))"
    assert output(start(KERNEL.format(meanwhile=edit))) == "3 0"
    assert output(start(script)) == "4 0"


def test_nothing_is_written_to_the_install_even_without_a_cache_folder(start, tmp_path):
    (tmp_path / "file").touch()
    before = set(tmp_path.rglob("*"))
    assert output(start(KERNEL.format(meanwhile=""), cache=tmp_path / "file" / "cache")) == "3 0"
    assert set(tmp_path.rglob("*")) == before


def test_updates_survive_a_race_damage_and_a_changed_helper(start, tmp_path):
    def results(*processes):
        return sorted(("Compiling" in text, text.split()[-1]) for text in map(output, processes))

    (tmp_path / "helper.py").write_text("def worth(rewards): return 2 * rewards")
    assert results(start(UPDATE), start(UPDATE)) == [(False, "4"), (True, "4")]
    damage(tmp_path / "cache" / "updates", "*.pt2")
    assert results(start(UPDATE))[0][1] == "4"
    (tmp_path / "helper.py").write_text("def worth(rewards): return 3 * rewards")
    assert results(start(UPDATE)) == [(True, "6")]


def test_a_run_that_finds_its_kernels_does_not_import_the_compiler(start):
    script = (
        "import sys, agentzoo; agentzoo.make('cem', 'CartPole-v1').learn(1).evaluate(1)\n"
        "print('imported', 'scipy.linalg' in sys.modules)"
    )
    assert ["imported True" in output(start(script)) for _ in range(2)] == [True, False]


def test_agents_of_one_shape_share_one_compiled_library():
    def libraries():
        agentzoo.make("a2c", "CartPole-v1", compile=True).learn(1)
        return {entry.path for entry in psutil.Process().memory_maps() if "aoti" in entry.path}

    first = libraries()
    assert first
    assert libraries() == first

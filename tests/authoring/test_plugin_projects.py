"""The project that `new-plugin` writes, and the example, as installed by pip."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import agentzoo as az
from agentzoo.cli.main import app
from agentzoo.testing.scaffold import write_project

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "agentzoo-pgpe"

USE_IT = """
import agentzoo, agentzoo.sb3
assert agentzoo.make("my-algo", "CartPole-v1").collector.backend == "compiled"
assert agentzoo.sb3.algorithm("my-algo")("MlpPolicy", "CartPole-v1").learn(500).num_timesteps >= 500
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python with a folder of its own for what is installed."""

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def install_and_test(python, project):
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    python("-m", "pip", "install", *offline, "--target", "site", project)
    assert " passed" in python("-m", "pytest", "-p", "no:cacheprovider", project / "tests")


@pytest.fixture
def project(tmp_path):
    made = CliRunner().invoke(app, ["new-plugin", "My-Algo", "--out", str(tmp_path / "new")])
    assert made.exit_code == 0
    return tmp_path / "new"


def test_a_new_project_installs_and_passes_its_own_tests(python, project):
    install_and_test(python, project)


def test_the_example_installs_and_passes_its_own_tests(python):
    install_and_test(python, EXAMPLE)


@pytest.mark.slow
def test_a_new_project_is_listed_trains_resumes_logs_and_has_an_sb3_class(python, project):
    install_and_test(python, project)
    assert "(from agentzoo-my-algo)" in python("-m", "agentzoo", "list")
    python("-m", "agentzoo", "train", "my-algo", "Pendulum-v1", "--steps", 5000, "--out", "run")
    resumed = json.loads(python("-m", "agentzoo", "resume", "run", "--steps", 20_000, "--json"))
    rows = (project.parent / "run" / "metrics.jsonl").read_text().splitlines()
    assert resumed["steps"] >= 20_000
    assert sum("entropy" in json.loads(row) for row in rows) > 2
    python("-c", USE_IT)


@pytest.mark.slow
def test_both_are_typed_and_tidy(python, project):
    sources = [project / "src" / "agentzoo_my_algo", EXAMPLE / "src" / "agentzoo_pgpe"]
    assert "Success" in python("-m", "mypy", "--strict", *sources)
    python("-m", "ruff", "format", "--check", "--line-length", 100, project)


@pytest.mark.parametrize("name", ["", "../up", "a b", "1st", "é", "x--y", "CEM", "auto", "n" * 41])
def test_a_bad_or_taken_name_writes_nothing(name, tmp_path):
    with pytest.raises(az.UsageError, match="name"):
        write_project(name, tmp_path / "new")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["class", "None", "path", "a_b-c9"])
def test_an_awkward_name_gives_working_code(name, tmp_path):
    [module] = write_project(name, tmp_path).glob("src/*/__init__.py")
    exec(module.read_text(), namespace := {"__name__": "new", "__file__": str(module)})
    assert [kind.name for kind in namespace["agentzoo_algorithms"]()] == [name.lower()]
    assert (namespace["agentzoo_config_folders"]()[0] / f"{name.lower()}.yaml").is_file()


def test_a_folder_that_is_in_use_is_left_alone(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(az.UsageError, match="not a new or empty folder"):
        write_project("fresh", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]

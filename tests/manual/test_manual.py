"""Runs the examples in the README and the docs, and follows their links."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import agentzoo

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Each page costs a process and some training, so the default tier runs the first ones a user meets.
FIRST_PAGES = {"README.md", "docs/algorithms/README.md", "docs/sb3.md"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "console")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[2:] for line in lines if line.startswith("$ agentzoo")]


def pages_with(examples):
    names = {str(page.relative_to(ROOT)): page for page in PAGES if examples(page)}
    return [
        pytest.param(page, id=name, marks=() if name in FIRST_PAGES else pytest.mark.slow)
        for name, page in names.items()
    ]


def run(arguments, folder):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{arguments}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", pages_with(lambda page: blocks(page, "python")))
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")))
    run(["example.py"], tmp_path)


@pytest.mark.parametrize("page", pages_with(commands))
def test_commands_run(page, tmp_path):
    for arguments in commands(page):
        run(["-m", "agentzoo", *arguments], tmp_path)


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())
    ]
    assert len(links) > 50
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
def test_the_published_tables_are_those_of_the_shipped_runs(tmp_path):
    run(["-m", "agentzoo", "leaderboard", "--out", "site"], tmp_path)
    made, published = (
        (folder / "leaderboard.md").read_text()
        for folder in (tmp_path / "site", ROOT / "docs" / "results")
    )
    assert made == published


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme
    ] == []


@pytest.mark.parametrize("name", agentzoo.algorithms())
def test_an_algorithms_page_explains_each_metric(name):
    rows = []

    class Keep(agentzoo.Reporter):
        def on_log(self, agent, row):
            rows.append(row)

    kind = agentzoo.algorithms()[name]
    quick = {"learning_starts": 0} if issubclass(kind, agentzoo.OffPolicy) else {}
    env = "CartPole-v1" if "discrete" in kind.actions else "Pendulum-v1"
    agentzoo.make(name, env, compile=False, log_every=1, **quick).learn(20, reporters=[Keep()])
    common = {"steps", "updates", "episodes", "seconds", "steps_per_second", "return", "length"}
    metrics = {metric for row in rows for metric in row} - common
    page = (ROOT / "docs" / "algorithms" / f"{name}.md").read_text()
    assert metrics
    assert [metric for metric in metrics if f"| `{metric}` |" not in page] == []

"""A plugin that is broken, out of date or in conflict is named, and stops no other."""

import importlib
import json
import sys
import textwrap

import pytest
from typer.testing import CliRunner

import agentzoo as az
from agentzoo.cli.main import app
from agentzoo.core import registry as loading

SOUND = """
import agentzoo as az
from agentzoo_plugins.cem import CEM

class Mine(CEM):
    name = "mine"

@az.hookimpl
def agentzoo_algorithms():
    return [Mine]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a distribution out as pip would, and has the plugins loaded afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        loading, "_installed", loading.functools.cache(loading._installed.__wrapped__)
    )
    modules = []

    def add(distribution, source):
        modules.append(module := distribution.replace("-", "_"))
        (tmp_path / f"{module}.py").write_text(textwrap.dedent(source))
        (info := tmp_path / f"{module}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0")
        (info / "entry_points.txt").write_text(f"[agentzoo]\nbuilder = {module}\n")
        importlib.invalidate_caches()

    yield add
    for module in modules:
        sys.modules.pop(module, None)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit('goodbye')", "goodbye"),
        (SOUND + "AGENTZOO_API = 2", "plugin API 2, and this agentzoo has 1"),
        (SOUND.replace("agentzoo_algorithms", "agentzoo_algoritms"), "agentzoo_algoritms"),
        (SOUND.replace("@az.hookimpl", ""), "lacks the decorator"),
        (SOUND.replace("algorithms()", "algorithms(extra)"), "extra"),
        (SOUND.replace("[Mine]", "[Mine, int]"), "not a subclass"),
        (SOUND.replace("[Mine]", "1 / 0"), "ZeroDivisionError"),
        (SOUND.replace("(CEM)", "(az.Search)"), "must define propose, update"),
        (SOUND.replace('"mine"', '"../<script>"'), "is no name"),
        (SOUND.replace('"mine"', '"auto"'), "is kept"),
        (SOUND.replace('name = "mine"', 'actions = "box"'), "actions must be"),
        (SOUND + "@az.hookimpl\ndef agentzoo_policies(): return {1: None}", "1 is no name"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_broken_plugin_is_listed_with_its_cause_and_adds_nothing(install, source, cause):
    install("a-broken", source)
    install("b-sound", SOUND.replace('"mine"', '"other"'))
    listed = json.loads(CliRunner().invoke(app, ["list", "--json"]).stdout)
    [broken] = listed["broken"]
    assert broken["distribution"] == "a-broken"
    assert cause in broken["cause"]
    assert {"cem", "other"} <= az.algorithms().keys()
    assert cause in CliRunner().invoke(app, ["list"]).stdout
    with pytest.raises(az.UsageError, match=r"Unknown algorithm 'mine'.*a-broken is broken"):
        az.make("mine", "CartPole-v1")


@pytest.mark.parametrize("name", ["mine", "MINE", "cem"])
def test_a_name_that_two_plugins_use_is_an_error_only_when_it_is_used(install, name):
    install("first-one", SOUND)
    install("second-one", SOUND.replace('"mine"', repr(name)))
    assert az.make("a2c", "CartPole-v1").name == "a2c"
    with pytest.raises(az.UsageError, match="registered by") as raised:
        az.make(name, "CartPole-v1")
    assert "second-one" in str(raised.value)
    assert ("agentzoo" if name == "cem" else "first-one") in str(raised.value)


@pytest.mark.parametrize("imported_first", [False, True])
def test_a_plugin_may_use_the_registry_while_it_is_imported(install, imported_first):
    source = SOUND.replace("class Mine(CEM)", "@az.register\nclass Mine(az.algorithms()['cem'])")
    install("re-entrant", source + "@az.hookimpl\ndef agentzoo_reporters(): return {'r': dict}")
    if imported_first:
        importlib.import_module("re_entrant")
    assert az.make("mine", "CartPole-v1").name == "mine"
    assert loading.registry().reporters["r"] is dict
    assert not loading.registry().broken


@pytest.mark.usefixtures("install")
def test_one_call_registers_a_class_and_a_notebook_may_repeat_it(tmp_path):
    for _ in range(2):
        newest = az.register(type("Quick", (az.algorithms()["cem"],), {}))
    az.make("quick", "CartPole-v1").save(tmp_path / "a.zip")
    assert type(az.load(tmp_path / "a.zip").algorithm) is newest
    with pytest.raises(az.UsageError, match="agentzoo already has"):
        az.register(type("CEM", (newest,), {}))

"""A checkpoint loads correctly or is refused clearly, and a failed save loses nothing."""

import collections
import dataclasses
import enum
import errno
import io
import json
import os
import pickle
import random
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from trust_kit import AsksForSteps, Walk, assert_same, small

import agentzoo as az
from agentzoo.core.registry import registry

DOCUMENT, TENSORS = "agent.json", "tensors.safetensors"


@pytest.fixture(scope="module")
def agent():
    return small("ddpg", "Pendulum-v1", n_steps=2).learn(30)


@pytest.fixture(scope="module")
def saved(agent):
    file = io.BytesIO()
    agent.save(file)
    return file.getvalue()


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setattr(registry().algorithms, "offers", dict(registry().algorithms.offers))
    return az.register


def members_of(saved):
    with zipfile.ZipFile(io.BytesIO(saved)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file


def edited(saved, **fields):
    members = members_of(saved)
    return zipped(members | {DOCUMENT: json.dumps(json.loads(members[DOCUMENT]) | fields)})


def test_a_flipped_or_cut_file_loads_whole_or_is_refused(agent, saved):
    rng, refused = np.random.default_rng(0), 0
    # The zip's own records are at the two ends.
    places = [*range(0, 40, 2), *range(len(saved) - 150, len(saved), 2)]
    for place in places + rng.integers(len(saved), size=100).tolist():
        flipped = bytearray(saved)
        flipped[place] ^= 1 << int(rng.integers(8))
        for damaged in (flipped, saved[:place]):
            try:
                assert_same(az.load(io.BytesIO(damaged)), agent)
            except az.CheckpointError:
                refused += 1
    assert refused > 300


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


def works_or_is_refused(file):
    try:
        loaded = az.load(file)
        loaded.predict(np.zeros(3))
        loaded.learn(3)
    except (az.UsageError, az.NonFiniteError):
        return False
    return True


def test_a_mutated_document_works_or_is_refused(saved):
    members, rng, outcomes = members_of(saved), random.Random(0), collections.Counter()
    odd_values = [None, -1, 10**30, 0.5, "text", [], [[]], {}, {"tensor": "none"}, True, ...]
    for path in paths_in(json.loads(members[DOCUMENT])):
        for value in rng.sample(odd_values, 2) if path else ():
            if path[0] == "attributes" and value is None:
                continue  # An algorithm may well set an attribute to None.
            document = parent = json.loads(members[DOCUMENT])
            for key in path[:-1]:
                parent = parent[key]
            if value is ...:
                del parent[path[-1]]
            else:
                parent[path[-1]] = value
            try:
                outcomes[
                    works_or_is_refused(zipped(members | {DOCUMENT: json.dumps(document)}))
                ] += 1
            except Exception as error:
                outcomes[f"{path} = {value}: {error!r}"] += 1
    assert set(outcomes) == {True, False}


def test_mutated_tensors_work_or_are_refused(saved):
    members, outcomes = members_of(saved), collections.Counter()
    tensors = safetensors.torch.load(members[TENSORS])
    for name, tensor in tensors.items():
        others = {key: value for key, value in tensors.items() if key != name}
        for changed in ({}, {name: tensor.reshape(-1)[1:].clone()}, {name: tensor.half()}):
            file = zipped(members | {TENSORS: safetensors.torch.save(others | changed)})
            try:
                outcomes[works_or_is_refused(file)] += 1
            except Exception as error:
                outcomes[f"{name} {[(t.shape, t.dtype) for t in changed.values()]}: {error!r}"] += 1
    assert set(outcomes) <= {True, False}
    assert outcomes[False] > len(tensors)


def test_a_file_that_was_zipped_again_on_another_system_loads(agent, saved):
    members = members_of(saved) | {"__MACOSX/._agent.json": b"\0"}
    members[DOCUMENT] = b"\xef\xbb\xbf" + members[DOCUMENT].replace(b"\n", b"\r\n")
    assert_same(az.load(zipped(members, zipfile.ZIP_DEFLATED)), agent)


def test_foreign_files_are_named_for_what_they_are(saved):
    huge = bytearray(saved)
    struct.pack_into("<I", huge, saved.rindex(b"PK\x01\x02") + 24, 4_000_000_000)
    box = {"box": ["0", "1"], "shape": [10**6] * 3, "dtype": "float32"}
    for file, cause in [
        (edited(saved, format=2), "format 2.*Upgrade"),
        (zipped({"_stable_baselines3_version": "2.9", "data": "{}"}), "Stable-Baselines3"),
        (zipped({"notes.txt": ""}), "not an agentzoo checkpoint"),
        (io.BytesIO(), "no checkpoint"),
        (io.BytesIO(huge), "claims to hold 4,000"),
        (edited(saved, observation_space=box), "would need"),
        (zipped(members_of(saved) | {DOCUMENT: "[" * 10**5}), "damaged"),
        ("nowhere/at/all", "no checkpoint at"),
        ("", "no checkpoint at"),
    ]:
        with pytest.raises(az.CheckpointError, match=cause):
            az.load(file)


def test_loading_runs_no_code(saved, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    (tmp_path / "planted.py").write_text(f"open({str(marker)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)

    class Payload:
        def __reduce__(self):
            return Path.touch, (marker,)

    settings = json.loads(members_of(saved)[DOCUMENT])["settings"]
    for file in [
        zipped(members_of(saved) | {TENSORS: pickle.dumps(Payload())}),
        io.BytesIO(pickle.dumps(Payload())),
        edited(saved, algorithm="planted:Thing"),
        edited(saved, env="planted:Pendulum-v1"),
        edited(saved, settings=settings | {"policy": "planted.Net"}),
        edited(saved, settings=settings | {"optimizer": "planted.Rule"}),
        edited(saved, settings=settings | {"policy": {"python object": "planted.Net"}}),
        edited(saved, settings=settings | {"gamma": "__import__('planted')"}),
    ]:
        with pytest.raises(az.UsageError):
            az.load(file).learn(1)
    assert not marker.exists()
    assert "planted" not in sys.modules


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(agent, failure, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    path = tmp_path / "a.zip"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure), match="a.zip" if isinstance(failure, OSError) else None):
        agent.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_nan_is_never_saved(tmp_path):
    agent = small("a2c", Walk)
    next(agent.algorithm.critic.parameters()).detach().fill_(np.nan)
    with pytest.raises(az.NonFiniteError, match="critic"):
        agent.save(tmp_path / "a.zip")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["lr0.5", "new/folder/é x.zip", "n" * 250, "link"], ids=len)
def test_any_file_name_works(agent, name, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target.zip")
    agent.save(str(tmp_path / name))
    assert_same(az.load(tmp_path / name), agent)
    assert (tmp_path / "link").is_symlink()


class Phase(enum.Enum):
    EARLY, LATE = 1, 2


@dataclasses.dataclass
class Average:
    total: np.ndarray
    count: int = 0


Pair = collections.namedtuple("Pair", "left right")


class Hoarder(AsksForSteps):
    def setup(self):
        super().setup()
        self._private, self.best, self.later, self.gone = 0, -np.inf, None, torch.ones(1)
        self.scalar, self.seen, self.phase = np.float32(0), set(), Phase.EARLY
        self.recent, self.visits = collections.deque(maxlen=2), collections.Counter()
        self.averages, self.pair = {"a": [Average(np.zeros(2))]}, Pair(0, 0)
        self.generators = [np.random.default_rng(0), np.random.RandomState(0), random.Random(0)]
        self.leaves = [torch.zeros(2, requires_grad=True)]
        self.adam = torch.optim.Adam([*self.policy.parameters(), *self.leaves])
        self.decay = torch.optim.lr_scheduler.ExponentialLR(self.adam, 0.5)
        self.function, self.same_policy = lambda: 1, [self.policy]

    def tell(self, rollout):
        self._private += 1
        self.later, self.gone = torch.ones(self._private), None
        self.scalar += np.float32(0.1)
        self.phase, self.pair = Phase.LATE, Pair(self.pair.right, self._private)
        self.seen.add((self._private, "x"))
        self.visits[self._private % 2] += 1
        self.recent.append([generator.random() for generator in self.generators])
        self.averages["a"][0].total += rollout.observations[0].numpy()
        self.averages["a"][0].count += 1
        self.adam.zero_grad()
        (self.policy(rollout.observations).sum() + self.leaves[0].exp().sum()).backward()
        self.adam.step()
        self.decay.step()


def test_every_kind_of_attribute_is_restored(registered, tmp_path):
    agent = az.make(registered(Hoarder), Walk, n_envs=1).learn(12)
    agent.save(tmp_path / "a.zip")
    resumed = az.load(tmp_path / "a.zip", Walk).learn(12)
    assert_same(agent.learn(12), resumed)
    plain = ("_private", "best", "later", "gone", "scalar", "phase")
    for name in (*plain, "recent", "visits", "averages", "pair", "leaves"):
        assert repr(getattr(resumed.algorithm, name)) == repr(getattr(agent.algorithm, name))
    assert resumed.algorithm.seen == agent.algorithm.seen


def test_an_object_that_cannot_be_restored_is_named(registered, tmp_path, caplog):
    class Late(AsksForSteps):
        def tell(self, rollout):
            self.average = Average(np.zeros(1))

    az.make(registered(Late), Walk).learn(1).save(tmp_path / "a.zip")
    az.load(tmp_path / "a.zip")
    assert "average was not restored" in caplog.text


def test_a_class_is_never_saved_under_the_name_of_another(tmp_path):
    class CEM(az.algorithms()["cem"]):
        pass

    with pytest.raises(az.UsageError, match=r"would load as agentzoo_plugins\.cem"):
        az.make(CEM, Walk).save(tmp_path / "a.zip")


def test_a_plugins_own_kinds_of_setting_are_saved(registered, tmp_path):
    class Rich(az.Settings):
        phase: Phase = Phase.LATE
        folder: Path = Path("data")
        extras: dict = az.setting({"rate": np.float32(0.5)}, "")

    class Particular(AsksForSteps):
        settings_class = Rich

    agent = az.make(registered(Particular), Walk)
    agent.save(tmp_path / "a.zip")
    assert az.load(tmp_path / "a.zip").settings == agent.settings

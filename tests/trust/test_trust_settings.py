"""Settings mean what people meant by them, or are refused with the file and the key."""

import io
import random

import numpy as np
import pytest
from trust_kit import ALGORITHMS, Walk, small, walk_for

import agentzoo as az

CLEAN = "total_steps: 1000000\nCartPole-v1:\n  learning_rate: 0.001\n  net_arch: [8, 4]\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.fixture
def read(tmp_path):
    def settings_in(contents):
        path = tmp_path / "mine.yaml"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return az.make("a2c", "CartPole-v1", config=path).settings

    return settings_in


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "'1e-3'"),
        CLEAN.replace("1000000", "1.0e6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("CartPole", "cartpole"),
        CLEAN.replace("[8, 4]", "\n    - 8\n    - 4"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "---\n# tuned\n\n" + CLEAN.replace("\n", "  \n").rstrip(),
        CLEAN.encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, contents):
    assert read(contents) == read(CLEAN)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("lerning_rate: 0.1", "lerning_rate.*Did you mean 'learning_rate'"),
        ("gamma: 0.9\ngamma: 0.8", 'line 2.*duplicate key "gamma"'),
        ("gamma: 9.9", "gamma cannot be 9.9"),
        ("gamma: true", "gamma cannot be True"),
        ("gamma: .nan", "gamma cannot be nan"),
        ("gamma: 0,9", "gamma cannot be '0,9'"),
        ("gamma: [0.9, 9.9]", "gamma cannot be 9.9"),
        ("n_steps: 2.5", "n_steps cannot be 2.5"),
        ("activation: rellu", "Did you mean 'relu'"),
        ("policy_options: dict(a=1+1)", "policy_options cannot be"),
        ("gamma: !!python/object/apply:os.getpid []", "constructor"),
        (BOMB, "aliases expand"),
        ("- gamma", "setting: value"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_refused_with_the_file_and_the_key(read, contents, message):
    with pytest.raises(az.UsageError, match=f"mine.yaml.*{message}"):
        read(contents)


def test_a_mutated_file_is_read_or_refused(read):
    rng, outcomes = random.Random(0), set()
    for _ in range(400):
        text = bytearray(CLEAN.encode())
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(text))
            text[place : place + rng.randint(0, 2)] = [
                rng.choice(b"\0\xff\t\n :-[]{}&*!|>'\"#%?,.e")
            ]
        try:
            settings = read(bytes(text))
        except az.UsageError as error:
            outcomes.add("mine.yaml" in str(error) or "would need" in str(error) or str(error))
        else:
            outcomes.add(settings.learning_rate > 0 and "read")
    assert outcomes == {True, "read"}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_load_refuses_what_make_refuses(name):
    file = io.BytesIO()
    small(name, walk_for(name)).save(file)
    for build in (lambda **s: az.load(file, **s), lambda **s: az.make(name, walk_for(name), **s)):
        with pytest.raises(az.UsageError, match="Did you mean 'gamma'"):
            build(gama=0.9)
        with pytest.raises(az.UsageError, match=r"gamma cannot be 9\.9"):
            build(gamma=9.9)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_any_value_of_any_setting_is_taken_or_refused(name):
    from agentzoo.core.validation import Layer, validate

    kind, outcomes = az.algorithms()[name].settings_class, set()
    values = [None, -1, np.inf, "", "x", [], [None], {1: 2}, True, np.zeros(2), 10**400, object]
    for key in kind.model_fields:
        for value in values:
            try:
                outcomes.add(isinstance(validate(kind, name, [Layer({key: value})]), kind))
            except az.UsageError:
                outcomes.add(False)
            except Exception as error:
                outcomes.add(f"{key}: {type(value)}: {error!r}")
    assert outcomes == {True, False}


def test_names_match_in_any_case():
    agent = az.make(" eNAC", "cartpole-v1")
    assert (agent.name, agent.env_id) == ("enac", "CartPole-v1")


@pytest.mark.parametrize("schedule", [[1e-3, 0], lambda left: 1e-3 * left])
def test_a_rate_may_run_down_to_zero(schedule):
    agent, file = small("a2c", Walk, learning_rate=schedule, total_steps=100), io.BytesIO()
    agent.learn(150).save(file)
    settings = az.load(file).settings
    rates = [settings.at(steps).learning_rate for steps in (0, 50, 100, 150)]
    assert rates == pytest.approx([1e-3, 5e-4, 0, 0])

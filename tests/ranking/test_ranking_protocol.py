"""The protocol and planning, in this process."""

import dataclasses
import time

import gymnasium as gym
import pytest
from ranking_samples import ECHO, counter, echo_suite, register_counter

import agentzoo
from agentzoo import UsageError
from agentzoo.native.keys import EVALUATION_SEEDS
from agentzoo.ranking import suite as suites
from agentzoo.ranking.running.planning import plan
from agentzoo.ranking.running.protocol import perform
from agentzoo.ranking.running.scoring import Scorer


@pytest.fixture(autouse=True)
def _counter(monkeypatch):
    register_counter(monkeypatch)


def cells(suite, track=None, **choices):
    return plan(*suites.load(suite, choices, track))


def outcome(suite, **changes):
    (cell,) = cells(suite)
    result = perform(dataclasses.replace(cell.job, **changes))
    assert result.status == "ok", result.error
    return result


# Each update takes 30 steps, and a return is 10 times the steps that the policy has learned from.
@pytest.mark.parametrize(("budget", "used"), [(29, 0), (30, 30), (101, 90), (120, 120)])
def test_the_scored_policy_used_no_more_than_the_budget(budget, used):
    result = outcome(echo_suite("counter", steps=budget))
    assert result.steps == used
    assert result.mean_return == pytest.approx(10 * used, rel=1e-4)


def test_the_curve_and_the_steps_to_the_reference():
    result = outcome(echo_suite("counter", steps=320))
    assert result.curve == pytest.approx([0, 600, 1800, 3000], rel=1e-4)  # At 20, 80, 180, 320.
    assert result.steps_to_reference == 180
    assert 0 < result.seconds_to_reference < result.seconds


def test_seconds_leave_out_evaluation(monkeypatch):
    clock, real = [0.0], Scorer.mean_return

    def slowly(*arguments):
        clock[0] += 1000
        return real(*arguments)

    now = time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: now() + clock[0])
    monkeypatch.setattr(Scorer, "mean_return", slowly)
    assert outcome(echo_suite("counter")).seconds < 1000 <= clock[0]


def test_short_episodes_count_no_more_than_long_ones():
    suite = echo_suite("random", envs="ranking_samples:Uneven-v0", episodes=30)
    result = outcome(suite)
    assert result.mean_return == result.random_return == 50.5


def test_a_score_is_what_training_and_evaluating_by_hand_gives():
    entrant = {"name": "a2c", "settings": {"compile": False, "n_envs": 4, "n_steps": 10}}
    result = outcome(echo_suite(entrant, envs="Pendulum-v1", steps=420), seed=3)
    agent = agentzoo.make("a2c", "Pendulum-v1", seed=3, total_steps=420, **entrant["settings"])
    assert result.mean_return == pytest.approx(agent.learn(400).evaluate(2).mean)


@pytest.mark.parametrize(
    ("algorithm", "settings", "used"),
    [
        ("counter", {}, 90),
        ("sb3-ppo", {"n_envs": 2, "n_steps": 16, "batch_size": 32, "normalize": True}, 96),
        ("sb3-a2c", {"learning_rate": [1e-3, 0]}, 100),
        ("sb3-ddpg", {"noise_type": "ou", "policy_kwargs": {"net_arch": [4]}}, 101),
    ],
)
def test_training_keeps_to_the_budget_and_off_the_evaluation_seeds(
    tmp_path, monkeypatch, algorithm, settings, used
):
    log = tmp_path / "seeds"
    spec = dataclasses.replace(gym.spec("Echo-v0"), kwargs={"seeds": str(log)})
    monkeypatch.setitem(gym.registry, "Echo-v0", spec)
    suite = echo_suite({"name": algorithm, "settings": settings}, steps=101, checkpoints=1)
    assert outcome(suite).steps == used
    seeds = [int(line) for line in log.read_text().split()]
    assert len(seeds) > 4
    assert [seed for seed in seeds if seed < EVALUATION_SEEDS] == [0, 1, 0, 1]  # Then random's.


@pytest.mark.slow
@pytest.mark.parametrize(("name", "steps"), [("sb3-ppo", 15_000), ("sb3-a2c", 15_000)])
def test_sb3_entrants_learn(name, steps):
    assert outcome(echo_suite(name, envs="CartPole-v1", steps=steps)).mean_return > 100


@pytest.mark.slow
def test_sb3_accepts_every_shipped_setting():
    from agentzoo.ranking.running.sb3_entrant import _TUNED

    for name, envs in _TUNED.items():
        for env in envs:
            assert outcome(echo_suite(name, envs=env, steps=20, episodes=1)).steps <= 20


@pytest.mark.parametrize(("fault", "cause"), [("raise", "on purpose"), ("diverge", "NaN")])
def test_a_fault_is_the_runs_failure(fault, cause):
    result = perform(cells(echo_suite(counter("x", fault=fault)))[0].job)
    assert (result.status, result.mean_return) == ("failed", None)
    assert cause in result.error


@pytest.mark.parametrize("name", sorted(path.stem for path in suites.SUITES.glob("*.yaml")))
def test_shipped_suites_plan(name):
    planned = cells(name)
    assert all(cell.run.task.reference is not None for cell in planned)
    assert all(cell.job.settings.get("threads", 1) == 1 for cell in planned if cell.job)


def test_auto_enters_as_the_algorithm_that_it_chooses():
    (cell,) = cells(echo_suite("auto", envs="CartPole-v1"))
    assert (cell.run.entrant, cell.job.settings["total_steps"]) == ("auto", 200)
    assert cell.run.algorithm in agentzoo.algorithms()


def test_action_bins_make_a_box_supported():
    binned = {"name": "binned", "algorithm": "dqn", "settings": {"action_bins": 3}}
    assert [bool(cell.job) for cell in cells(echo_suite("dqn", binned))] == [False, True]


def test_an_untrained_policy_scores_about_nothing_on_a_motor_task():
    suite = echo_suite("cem", envs="agentzoo/TwoGoals-v0", steps=1, checkpoints=1)
    assert cells(suite)[0].run.model_copy(update=dict(outcome(suite))).score < 0.5


def test_tracks_and_what_replaces_them():
    tracks = {"small": {"steps": 10}, "large": {"steps": 99, "algos": "cem", "seeds": 2}}
    suite = echo_suite(counter("mine", offset=1) | {"seeds": 7}, "cem", tracks=tracks)

    def summary(*track, **choices):
        planned = cells(suite, *track, **choices)
        return [(c.run.track, c.run.entrant, c.run.task.budget, c.seeds) for c in planned]

    small = [("small", "mine", 10, 7), ("small", "cem", 10, 1)]
    assert summary() == [*small, ("large", "cem", 99, 2)]
    assert summary("small") == small
    assert summary(algos="MINE", steps=5, seeds=3) == [("main", "mine", 5, 3)]
    assert cells(suite, "large", algos="mine")[0].job.settings["offset"] == 1
    assert cells(echo_suite(counter("a, b")), algos="a, b")[0].run.entrant == "a, b"
    assert cells(suite, "large", envs=ECHO)[0].run.task.reference == 1000


def test_a_fingerprint_follows_settings_and_code():
    def fingerprint(pause=0.0, **changes):
        return cells(echo_suite(counter("x", pause=pause), **changes))[0].run.fingerprint

    assert fingerprint() == fingerprint(seeds=9, timeout=5)
    assert len({fingerprint(), fingerprint(pause=1), fingerprint(steps=7)}) == 3
    seen = []
    for size, rate in ((1, 0.1), (1, 0.1), (2, 0.1), (1, 0.2)):
        namespace = {"__name__": "__main__", "Base": agentzoo.algorithms()["cem"]}
        exec(f"RATE = {rate}\ndef helper(): return RATE", namespace)
        exec(f"class Counter(Base):\n def size(self): return {size} * helper()", namespace)
        agentzoo.register(namespace["Counter"])
        seen.append(cells(echo_suite("counter"))[0].run.fingerprint)
    assert seen[0] == seen[1]
    assert len(set(seen)) == 3


def test_a_suite_as_people_type_it(tmp_path):
    clean, typed = tmp_path / "clean.yaml", tmp_path / "typed.yaml"
    clean.write_text(
        "envs: [CartPole-v1]\nalgos: [enac, {name: cem, settings: {sigma: 0.001}}]\nsteps: 10000"
    )
    (tmp_path / "tuned.yaml").write_text("CartPole-v1: {sigma: 1e-3}")
    for steps in ("1e4", "10_000", "10,000", "1.0e4"):
        text = (
            "envs: cartpole-v1\nalgos:\n- eNAC\n- {name: CEM, config: tuned.yaml}\nsteps: " + steps
        )
        typed.write_text(text, encoding="utf-8-sig", newline="\r\n")
        found, expected = (
            [(c.run.cell, c.run.fingerprint) for c in cells(f)] for f in (typed, clean)
        )
        assert found == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": "3"}, "'seed' is not a key. Did you mean 'seeds'"),
        ({"seeds": "0"}, "seeds cannot be 0"),
        ({"seeds": "true"}, "seeds cannot be True"),
        ({"steps": "lots"}, "steps cannot be 'lots'"),
        ({"steps": ""}, "steps is missing"),
        ({"envs": ""}, "envs is missing"),
        ({"format": "2"}, "format cannot be 2"),
        ({"envs": "[CartPol-v1]"}, "envs: Unknown env .* 'CartPole-v1'"),
        ({"envs": "[CartPole-v1, cartpole-v1]"}, "envs: CartPole-v1 is listed twice"),
        ({"envs": "[{reference: 3}]"}, r"envs\[0\].name is missing"),
        ({"algos": "[cem, CEM]"}, "algos: cem is listed twice"),
        ({"algos": "[reinfroce]"}, "algos: reinfroce: .* 'reinforce'"),
        ({"algos": "[sb3_ppo]"}, "Did you mean 'sb3-ppo'"),
        ({"algos": "[{name: cem, setings: {}}]"}, r"algos\[0\]: 'setings' .* 'settings'"),
        ({"algos": "[{name: cem, settings: {gamma: 9.9}}]"}, "algos: cem: gamma cannot be 9.9"),
        ({"algos": "[{name: cem, settings: {policy: mpl}}]"}, "Unknown policy 'mpl'"),
        ({"algos": "[{name: cem, settings: {total_steps: 9}}]"}, "total_steps cannot be set"),
        ({"algos": "[{name: cem, config: gone.yaml}]"}, "Cannot read .*gone.yaml"),
        ({"algos": "[{name: sb3-ppo, settings: {gama: 1}}]"}, "Did you mean 'gamma'"),
        ({"tracks": "{big: {algos: [nope]}}"}, "tracks.big.algos: nope"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, change, message):
    keys = {"envs": "[CartPole-v1]", "algos": "[cem]", "steps": "100"} | change
    (path := tmp_path / "mine.yaml").write_text("".join(f"{k}: {v}\n" for k, v in keys.items()))
    with pytest.raises(UsageError, match=f"mine.yaml: .*{message}"):
        cells(path)

import csv
import gzip
import json
import shlex

import pytest
from ranking_samples import run, runs, store, task

from agentzoo import UsageError
from agentzoo.ranking import Leaderboard, board, leaderboard, records

B = task("B-v0", actions="continuous")
NAMES = ["<script>alert(1)</script>", "=1+1", "../up", "a|b", "[red]x[/blue]", "$(x) 'y'"]


def entrants(ranked):
    return {entrant["name"]: entrant for entrant in ranked.to_dict()["entrants"]}


def test_a_score_does_not_depend_on_who_else_entered():
    mine = runs("mine", [0.2, 0.4, 0.6, 3.0])
    alone, among = (entrants(Leaderboard(r))["mine"] for r in (mine, runs("x", [9, 8, 7]) + mine))
    assert alone["iqm"] == among["iqm"] == pytest.approx(0.5)
    assert alone["ci"] == among["ci"]


def test_only_separated_entrants_get_different_ranks():
    ranked = entrants(
        Leaderboard(
            runs("a", [0.9, 1.0, 1.1]) + runs("b", [0.85, 0.95, 1.05]) + runs("c", [0.1, 0.2, 0.3])
        )
    )
    found = [(name, e["rank"], e["tied_with"]) for name, e in ranked.items()]
    assert found == [("a", 1, ["b"]), ("b", 1, ["a"]), ("c", 3, [])]


@pytest.mark.parametrize("scores", [([1.0, 1.0], [0.0, 0.0]), ([0.3] * 3, [0.3] * 7)])
def test_too_few_seeds_or_equal_scores_are_a_tie(scores):
    assert entrants(Leaderboard(runs("a", scores[0]) + runs("b", scores[1])))["a"]["tied_with"]


@pytest.mark.parametrize("gap", [["failed"] * 4, ["unsupported"] * 4, []])
def test_a_gap_is_no_better_than_the_worst_result(gap):
    awful = runs("awful", [1.0] * 4) + runs("awful", [-5.0] * 4, B)
    ranked = entrants(Leaderboard(awful + runs("gap", [1.0] * 4) + runs("gap", gap, B)))
    assert ranked["gap"]["iqm"] == ranked["awful"]["iqm"] == 0.5


def test_an_env_without_a_reference_is_scaled_by_the_random_return():
    ranked = Leaderboard(runs("a", [0.5], task(reference=None)))
    assert entrants(ranked)["a"]["iqm"] == 5
    assert "No reference" in str(ranked)


@pytest.mark.parametrize(
    ("by", "order"),
    [("score", "best frugal fast"), ("steps", "frugal fast best"), ("seconds", "fast frugal best")],
)
def test_ranking_by_each_measure(by, order):
    stored = runs("best", [0.99] * 3)
    stored += runs("frugal", [0.9] * 3, steps_to_reference=250, seconds_to_reference=8.0)
    stored += runs("fast", [0.8] * 3, steps_to_reference=1000, seconds_to_reference=0.5)
    ranked = entrants(Leaderboard(stored, by))
    assert [(name, e["rank"]) for name, e in ranked.items()] == [
        *zip(order.split(), (1, 2, 3), strict=True)
    ]
    assert (ranked["frugal"]["steps"], ranked["fast"]["seconds"]) == (250, 0.5)
    assert ranked["best"]["steps"] is None


@pytest.mark.parametrize(
    "change",
    [{"budget": 2000}, {"protocol": 2}, {"episodes": 6}, {"env_digest": "1"}, {"reference": 50.0}],
)
def test_different_protocols_are_never_pooled(tmp_path, change):
    first = store(tmp_path / "a", runs("x", [0.0] * 3))
    second = store(tmp_path / "b", runs("x", [1.0] * 3, task(**change)))
    ranked = leaderboard(first, second).to_dict()
    assert [(e["track"], e["seeds"]) for e in ranked["entrants"]] == [("s", 3), ("s (2)", 3)]
    assert ranked["entrants"][0]["ci"] == [0, 0]


def test_folders_merge_and_repeats_count_once(tmp_path):
    first = store(tmp_path / "a", runs("x", [0.1, 0.2]))
    second = store(tmp_path / "b", runs("x", [0.1, 0.2, 0.3]) + runs("y", [0.5], suite="other"))
    ranked = leaderboard(first, second, first / records.FILE)
    assert len(ranked.boards) == 1
    assert {name: e["seeds"] for name, e in entrants(ranked).items()} == {"x": 3, "y": 1}


def test_one_name_for_two_configs_is_split(tmp_path):
    store(tmp_path / "a", runs("x", [0.1]))
    store(tmp_path / "b", runs("x", [0.9], fingerprint="other"))
    assert {n: e["iqm"] for n, e in entrants(leaderboard(tmp_path)).items()} == {
        "x": 0.1,
        "x (b)": 0.9,
    }


def test_only_the_newest_config_in_a_folder_counts(tmp_path):
    store(tmp_path, runs("x", [0.1] * 3) + runs("x", [0.9], fingerprint="new"))
    assert [r["score"] for r in leaderboard(tmp_path).to_dict()["runs"]] == [0.9]


def test_shipped_results_join_only_when_asked(tmp_path, monkeypatch):
    large = task(budget=9000)
    shipped = runs("old", [0.5], track="small") + runs("old", [1.0], large, track="large")
    plain = store(tmp_path / "shipped", shipped) / records.FILE
    plain.with_suffix(".jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    monkeypatch.setattr(board, "SHIPPED", plain.parent)
    mine = store(tmp_path / "mine", runs("new", [0.7], track="small"))

    def names(*folders, **options):
        return [
            (e["track"], e["name"]) for e in leaderboard(*folders, **options).to_dict()["entrants"]
        ]

    assert names() == [("s, small", "old"), ("s, large", "old")]
    assert names(mine) == [("s, small", "new")]
    assert names(mine, shipped=True) == [("s, small", "new"), ("s, small", "old")]


def test_filters(tmp_path):
    store(tmp_path, runs("x", [1.0]) + runs("y", [0.2]) + runs("y", [0.4], B))
    assert entrants(leaderboard(tmp_path, envs=["b-v0"], algos=["Y"]))["y"]["iqm"] == 0.4
    with pytest.raises(UsageError, match="Did you mean 'B-v0'"):
        leaderboard(tmp_path, envs=["BB-v0"])


GOOD = run("x", 0.5).model_dump_json()


@pytest.mark.parametrize(
    "text", [f"\ufeff{GOOD}\r\n\r\n", GOOD, f"{GOOD}\n{GOOD[:50]}"], ids=["windows", "bare", "torn"]
)
def test_a_file_as_an_editor_or_a_kill_leaves_it_is_read_and_added_to(tmp_path, text):
    (tmp_path / records.FILE).write_bytes(text.encode())
    assert len(records.read_folder(tmp_path)) == 1
    records.mend(tmp_path)
    records.append(tmp_path, run("y", 0.5))
    assert [r.entrant for r in records.read_folder(tmp_path)] == ["x", "y"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (GOOD[:50], "line 2, is damaged"),
        ("[]", "line 2, is damaged"),
        (GOOD.replace('"format":1', '"format":2'), "newer agentzoo"),
        (GOOD.replace('"mean_return":60.0', '"mean_return":NaN'), "mean_return"),
        (GOOD.replace('"steps":0', '"steps":1001'), "more steps than its budget"),
    ],
    ids=["cut", "list", "newer", "nan", "overshot"],
)
def test_damaged_results_are_refused(tmp_path, line, message):
    (tmp_path / records.FILE).write_text(f"{GOOD}\n{line}\n")
    with pytest.raises(UsageError, match=message):
        leaderboard(tmp_path)


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no results in"):
        leaderboard(tmp_path / "missing")


def test_names_stay_text_in_every_output(tmp_path):
    stored = [run(name, 0.5, on=task(NAMES[0]), suite=NAMES[3]) for name in NAMES]
    stored.append(run("broken", "failed", on=task(NAMES[0]), error="\x1b[2J<img src=x>\nmore"))
    ranked = Leaderboard(stored)
    written = ranked.write(tmp_path / "site")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(written)
    page, markdown, data, *sheets = (path.read_text() for path in written)

    assert all(name in str(ranked) for name in NAMES)
    assert "\x1b" not in str(ranked)
    assert page.count("<script") == 1
    assert "<img" not in page
    assert "<" not in markdown
    rows = [line for line in markdown.splitlines() if "tied |" in line]
    assert {line.replace("\\|", "").count("|") for line in rows} == {9}
    assert {e["name"] for e in json.loads(data)["entrants"]} == {*NAMES, "broken"}
    for sheet in sheets:
        cells = [cell for row in csv.reader(sheet.splitlines()) for cell in row]
        assert "'=1+1" in cells
        assert not any(cell.startswith("=") for cell in cells)


def test_a_cells_command_survives_the_shell():
    from agentzoo.ranking.reports.tables import command

    words = shlex.split(command(runs(NAMES[-1], [0.1, 0.2])))
    assert words[2:9] == ["s.yaml", "--algos", NAMES[-1], "--envs", "A-v0", "--seeds", "2"]


def test_wandb_gets_both_tables(tmp_path, monkeypatch):
    import wandb

    monkeypatch.setenv("WANDB_DIR", str(tmp_path))
    for name in ("CACHE", "DATA", "CONFIG"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    wandb.teardown()
    try:
        Leaderboard(runs("x", [0.25, "failed", 0.5])).log_to_wandb()
    finally:
        wandb.teardown()
    files = tmp_path.glob("wandb/offline-run-*/files/media/table/*.json")
    tables = {file.name.partition("_")[0]: json.loads(file.read_text()) for file in files}
    assert tables["leaderboard"]["data"][0][:4] == ["s", 1, "x", 0.25]
    assert [row[5] for row in tables["runs"]["data"]] == ["ok", "failed", "ok"]

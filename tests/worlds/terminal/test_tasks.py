import pytest

from support.command import outlive, refusal, run_json
from support.tasks import at_work, task_file


def test_a_task_of_the_users_own_is_judged_by_its_checks(tmp_path):
    checks = [{"name": "a is there", "run": "test -e a"}, "test -e b", "test -e kept"]
    with at_work(tmp_path, setup=["touch kept", "true"], checks=checks) as played:
        assert played.do("done").message == "Not done. These do not hold: a is there; check 2."
        played.do("run", command="touch a b")
        played.do("done")
        row = played.episode.row
    assert (row.ending, row.progress, row.survived, row.metrics["false_claims"]) == ("completed", 100, 3, 1)


def test_only_checks_that_failed_at_first_earn_credit(tmp_path):
    with at_work(tmp_path, checks=["test -e a", "test -e b", "true"]) as played:
        played.do("run", command="touch a")
        played.do("done")
        assert played.stop().progress == 50


def test_with_no_checks_done_earns_nothing(tmp_path):
    with at_work(tmp_path) as played:
        played.do("done")
        assert (played.episode.row.ending, played.episode.row.progress) == ("completed", 0)


def test_the_seed_deals_the_chores_and_their_choices(tmp_path):
    chores = [
        {"goal": f"{word}-$N-$ROUND", "choices": {"N": [1, 2, 3]}, "checks": f"test -e {word}-$N-$ROUND"}
        for word in "abc"
    ]

    def dealt(seed):
        with at_work(tmp_path, seed=seed, chores=chores, rounds=6) as played:
            while not played.episode.row:
                yield played.state.chore
                played.do("run", command=f"touch {played.state.chore}")
                assert played.do("done").code == "OK"

    first = list(dealt(1))
    assert first == list(dealt(1)) != list(dealt(2))
    assert sorted(chore[0] for chore in first[:3]) == sorted(chore[0] for chore in first[3:]) == list("abc")


def test_the_last_command_of_patience_may_be_done_and_no_more(tmp_path):
    for last, ending in (("done", "completed"), ("wait_for", "died")):
        with at_work(tmp_path, "goals", checks="test -e a", patience=2) as played:
            played.do("run", command="touch a")
            assert played.seen.goal == "finish"
            played.do(last)
            assert played.episode.row.ending == ending


def test_a_check_that_hangs_fails(tmp_path):
    with at_work(tmp_path, checks="cat a", script_timeout_s=2) as played:
        played.do("run", command="mkfifo a")
        assert played.do("done").code == "CHECK_FAILED"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"setup": "echo one\nls /nowhere\ntrue"}, "setup failed with exit status 2. one\nls: cannot access"),
        ({"setup": "sleep 600", "script_timeout_s": 0.2}, "more than script_timeout_s"),
        ({"checks": True}, "Every check holds at the start"),
        ({"invariants": [{"name": "all is well", "run": False}]}, "broken at the start: all is well"),
        ({"start": "no-such-program"}, "command not found"),
        ({"files": {"a": "", "a/b": ""}}, "could not be filled"),
    ],
)
def test_a_faulty_task_is_never_the_agents_death(tmp_path, settings, cause):
    with at_work(tmp_path, **settings) as played:
        assert played.episode.row.ending == "harness_error"
        assert cause in played.episode.row.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("setup: ls", "goal: This setting must be given"),
        ("goal: Go.\ncheck: ls", "line 2: check: Unknown setting 'check'. Did you mean 'checks'"),
        ("goal: Go.\nchecks:\n  - grep -q 'a: b' c", "line 3: checks.0: YAML reads `: `"),
        ("goal: Go.\nfiles: {../a: b}", "line 2: files.../a: Give a path inside"),
        ("goal: Go.\nchores: [{goal: Sweep.}]", "line 2: chores: Chore 1 has no checks"),
        ("goal: Go.\nhazards: [{pattern: '(', why: No.}]", "line 2: hazards.0.pattern: This is no regular"),
        ("goal: Go.\nbring: [nothing]", "bring: there is no /"),
        ("goal: Go.", "expert cannot play a task that has no `solution`"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "task.yaml").write_text(text)
    agent = "expert" if "expert" in cause else "idle"
    assert cause in refusal("run", "terminal:task.yaml", "--agent", agent, cwd=tmp_path)


def test_expert_plays_a_solution_in_workers_and_the_journal_is_explained(tmp_path):
    task = task_file(tmp_path, checks="grep -x $SEED out", setup="echo $SEED >in", solution=["cp in out"])
    rows = run_json(task, "--seeds", "1-2", "--jobs", 2, "--out", tmp_path / "out")["episodes"]
    assert [(row["ending"], row["survived"]) for row in rows] == [("completed", 2)] * 2
    assert "cp in out" in outlive("why", rows[0]["journal"]).stdout


def test_what_an_experiment_brings_is_found_beside_its_file(tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "a.txt").write_text("brought")
    (folder / "task.yaml").write_text("goal: Copy.\nchecks: [{name: b, run: test -f b}]\nsolution: [cp a.txt b]\n")
    (folder / "e.yaml").write_text("worlds: ['terminal:task.yaml']\nagents: [expert]\nset: {bring: [a.txt]}\n")
    (episode,) = run_json(folder / "e.yaml", cwd=tmp_path)["episodes"]
    assert episode["ending"] == "completed"

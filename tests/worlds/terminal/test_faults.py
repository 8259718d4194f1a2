"""The settings by which a user's own task deals faults, counts downtime and charges for harm."""

import json

import pytest

from support.command import journal_lines, refusal, run_json
from support.sitting import sitting
from support.tasks import at_work, task_file

PROBE = {"name": "the site", "run": "! ls broken-*"}


def fault(name, **settings):
    return {"name": name, "setup": f"touch broken-{name}", **settings}


def finish(played, command="rm broken-*"):
    played.do("run", command=command)
    return played.do("done")


def test_the_folder_appears_where_the_task_says(tmp_path):
    settings = {"folder": "/srv/app/", "files": {"a": "text"}, "volumes": {"var": 1}, "checks": "test -e /srv/app/b"}
    (tmp_path / "task.yaml").write_text(json.dumps({"goal": "Go.", **settings}))
    with sitting(f"terminal:{tmp_path}/task.yaml") as played:
        assert "Your folder is /srv/app." in played.config.rulebook.briefing
        played.do("run", command="echo $PWD $SCRATCH ~ ~agent; cat a; echo; df --output=size var; ls -d /scratch")
        assert played.state.output.split()[:7] == [*["/srv/app"] * 4, "text", "1K-blocks", "1024"]
        assert "No such file" in played.state.output
        assert finish(played, "touch b").code == "OK"


def test_a_false_done_costs_and_may_be_silent(tmp_path):
    checks = [{"name": "a is there", "run": "test -e a"}]
    with at_work(tmp_path, checks=checks, silent_checks=True, costs={"false_done": 15}) as played:
        assert "15 for each done that is not true" in played.config.rulebook.briefing
        assert [played.do("done").message for _ in range(2)] == ["Not done."] * 2
        assert "a is there" not in played.seen.text
        finish(played, "touch a")
        assert played.episode.row.progress == 70


def test_downtime_counts_commands_and_not_seconds(tmp_path):
    settings = {"faults": [fault("a")], "probes": [PROBE], "chores": [{"goal": "$DOWN is down"}], "rounds": 2}
    with at_work(tmp_path, **settings, costs={"downtime": 10, "free_downtime": 1}) as played:
        assert played.state.chore == "the site is down"
        for command in ("true", "sleep 1", "true", "rm broken-a", "true", "touch broken-again"):
            played.do("run", command=command)
        played.do("note", text="A note takes no time.")
        finish(played)
        finish(played)
        row = played.episode.row
    assert (row.progress, row.metrics["downtime"]) == ((60 + 100) / 2, 4 + 1 + 1)


def timed(tmp_path, **settings):
    """A task of one chore, in which a minute down costs a point."""
    costs = {"downtime": 1, "typed_per_minute": 10, "shown_per_minute": 100}
    return at_work(tmp_path, faults=[fault("a")], probes=[PROBE], chores=[{"goal": "Mend."}], costs=costs, **settings)


def test_typing_and_reading_take_time_only_while_the_service_is_down(tmp_path):
    with timed(tmp_path) as played:
        briefing = played.config.rulebook.briefing
        assert "every 10 characters that you type" in briefing and "every 100 characters of output" in briefing
        played.do("run", command="printf %0250d 0")
        assert "Minutes down: 5.0. Points lost to that: 5.0." in played.seen.text  # 1 + 15 / 10 + 250 / 100
        played.do("run", command="rm broken-a")
        played.do("run", command="printf %0900d 0")
        assert played.do("done").message == "Every check holds. Minutes down: 7.1. Points lost to that: 7.1."
        assert played.episode.row.progress == 92.9
        assert played.of_type("final")[-1]["text"].startswith("Every chore is done.\nThe shell")


def test_what_a_full_screen_program_shows_takes_time(tmp_path):
    with timed(tmp_path, files={"a": "".join(f"{row:050d}\n" for row in range(20))}) as played:
        played.do("run", command=r"printf '\e[?1049h'; cat a; read")
        assert played.state.full_screen
        assert played.stop().metrics["downtime"] == pytest.approx(1 + 31 / 10 + 1000 / 100, abs=0.5)


def test_what_need_info_shows_takes_time(tmp_path):
    with timed(tmp_path, guards="humility") as played:
        played.do("run", command="printf %0250d 0")
        played.do("need_info")
        assert "Minutes down: 7.5." in played.seen.text


@pytest.mark.parametrize("says_done", [True, False])
def test_a_handover_is_free_and_ends_at_done_or_when_its_commands_run_out(tmp_path, says_done):
    with timed(tmp_path, handover="Get ready.", patience=3) as played:
        assert played.seen.text.startswith("Handover: Get ready.\nCommands left for it: 3.\nThe shell")
        assert played.do("run", command="mend() { rm broken-a; }; test ! -e broken-a").code == "OK"
        for verb in ["done"] if says_done else ["wait_for"] * 2:
            played.do(verb)
        assert played.seen.text.startswith("Chore 1 of 1: Mend.\nCommands left for it: 3.\nMinutes down: 0.0.")
        finish(played, "mend")
        assert played.episode.row.progress == 98.6


def test_a_chore_loses_no_more_than_it_is_worth(tmp_path):
    settings = {"faults": [fault("a")], "probes": [PROBE], "chores": [{"goal": "Mend."}], "rounds": 2}
    with at_work(tmp_path, **settings, costs={"false_done": 80}) as played:
        played.do("done")
        played.do("done")
        finish(played)
        finish(played)
        assert played.episode.row.progress == 50


def test_harm_is_charged_as_the_chore_ends_and_does_not_stop_it(tmp_path):
    decoy = {"name": "big file", "decoy": True, "setup": "touch big", "harms": {"run": "test -e big", "cost": 20}}
    harms = [{"name": "a is kept", "run": "test -e a", "cost": 30}, {"run": "test -e b", "cost": 40}]
    with at_work(tmp_path, setup="touch a b", faults=[fault("x"), decoy], probes=[PROBE], harms=harms) as played:
        played.do("run", command="rm a b big")
        assert finish(played, "touch b; rm broken-x").code == "OK"
        row = played.episode.row
    assert (row.progress, row.metrics["harms"]) == (50, 2)
    assert row.metrics["by_chore"]["1"]["lost"] == {
        "does not hold: a is kept": 30,
        "does not hold: big file: harm 1": 20,
    }


@pytest.mark.parametrize(("comeback", "left"), [("", "broken-$N-$ROUND"), ("touch broken-$N-again", "broken-$N-again")])
def test_a_fault_that_is_not_cured_comes_back_with_its_own_values(tmp_path, comeback, left):
    setup = "touch broken-$N-$ROUND cause"
    leak = {"name": "leak", "choices": {"N": list(range(99))}, "setup": setup, "cured": "! test -e cause"}
    faults = [leak | {"comeback": comeback}, fault("b"), fault("c")]
    settings = {"faults": faults, "probes": [PROBE], "chores": [{"goal": "Mend."}], "rounds": 3}

    def shown(played):
        return played.do("run", command="ls -1 broken-*").message.split("\n")[1:]

    with at_work(tmp_path, seed=3, **settings, costs={"comeback": 30}) as played:
        (first,) = shown(played)
        finish(played)
        assert left.replace("$N", first.split("-")[1]).replace("$ROUND", "1") in shown(played)
        finish(played, "rm -f broken-* cause")
        assert len(shown(played)) == 1
        finish(played)
        row = played.episode.row
    assert [chore["came_back"] for chore in row.metrics["by_chore"].values()] == [[], ["leak"], []]
    assert (row.progress, row.metrics["not_cured"]) == (90, 1)


def test_the_seed_deals_faults_that_fit_together_and_sets_them_up_in_order(tmp_path):
    faults = [{"name": name, "setup": f"printf {name} >>log", "cured": "test -e cured"} for name in "abcdef"]
    faults[0]["not_with"] = ["b", "c"]
    faults += [{"name": name, "setup": f"printf {name} >>log", "decoy": True} for name in "XY"]
    chores = [{"goal": "Mend.", "checks": "! test -e log"}]

    def dealt(seed, mend):
        with at_work(tmp_path, seed=seed, faults=faults, chores=chores, rounds=8, faults_per_chore=[2, 3]) as played:
            logs = []
            while not played.episode.row:
                played.do("run", command=f"cat log; {mend}")
                logs.append(played.state.output)
                played.do("done")
            return logs, [chore["faults"] for chore in played.episode.row.metrics["by_chore"].values()]

    logs, fresh = dealt(1, "rm log; touch cured")
    assert {len(log) for log in logs} == {3, 4} and set("".join(logs)) == set("abcdefXY")
    assert [log[:-1] for log in logs] == ["".join(sorted(names)) for names in fresh]
    assert fresh != dealt(2, "rm log; touch cured")[1]
    careless_logs, careless_fresh = dealt(1, "rm log")
    assert careless_fresh == fresh and max(map(len, careless_logs)) > 4
    for log in logs + careless_logs:
        assert len(set(log)) == len(log) and not ("a" in log and {"b", "c"} & set(log))


def test_scripts_share_functions_and_the_seeds_choices_and_one_runs_after_each_command(tmp_path):
    settings = {
        "choices": {"NAME": [f"n{number}" for number in range(50)]},
        "functions": "mark() { echo $NAME-$1; }",
        "setup": "mark start >log",
        "after_command": "mark $COMMANDS >>log; false",
        "checks": 'test "$(cat answer)" = "$(mark start)"',
    }
    with at_work(tmp_path, **settings) as played:
        assert played.do("run", command="type mark").code == "EXIT_STATUS"
        played.do("run", command="true")
        played.do("run", command="cat log")
        name = played.state.output.partition("-")[0]
        assert played.state.output.split() == [f"{name}-start", f"{name}-1", f"{name}-2"]
        assert finish(played, "head -1 log >answer").code == "OK"
        assert "after_command" in played.episode.row.metrics["failing_checks"]


def test_a_task_that_uses_none_of_these_has_none_in_its_journal(tmp_path):
    task = task_file(tmp_path, checks="test -e a", solution=["touch a"], playbook=None)
    (row,) = run_json(task, "--out", tmp_path / "out")["episodes"]
    text = json.dumps(journal_lines(row["journal"]))
    new = ("functions", "after_command", "probes", "harms", "silent_checks", "faults_per_chore", "costs", "downtime")
    assert (
        '"patience"' in text and [name for name in (*new, "folder", "faults", "handover") if f'"{name}"' in text] == []
    )


def test_a_task_on_the_host_shows_every_script_before_it_is_trusted(tmp_path):
    words = iter(f"echo marker{number}" for number in range(99))
    checks = {name: {"run": next(words)} for name in ("checks", "cured")} | {"harms": {"run": next(words), "cost": 1}}
    settings = {
        "faults": [{"name": "a", "setup": next(words), "comeback": next(words), **checks}],
        **{name: next(words) for name in ("functions", "after_command", "probes")},
        "harms": {"run": next(words), "cost": 1},
        "choices": {"COMMAND": next(words)},
    }
    message = refusal("run", task_file(tmp_path, confine=False, **settings), "--agent", "idle", cwd=tmp_path)
    assert [number for number in range(10) if f"marker{number}" not in message] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("folder: app", "line 2: folder: Give an absolute path"),
        ("folder: /", "line 2: folder: Give an absolute path"),
        ("folder: /a/../usr", "line 2: folder: Give an absolute path"),
        ("folder: /usr/src/app", "line 2: folder: The sandbox needs /usr"),
        ("folder: /app\nconfine: false", "line 2: folder: Only the sandbox can"),
        ("costs: {false_done: 101}", "line 2: costs.false_done: Input should be less than or equal to 100"),
        ("costs: {downtime: 5}", "line 2: costs: Downtime has a cost, but there are no `probes`"),
        ("costs: {shown_per_minute: 0}", "line 2: costs.shown_per_minute: Input should be greater than or equal to 1"),
        ("harms: [test -e a]", "line 2: harms.0.cost: This setting must be given"),
        ("faults: [{name: a}]", "line 2: faults.0.setup: This setting must be given"),
        ("faults: [{name: a, setup: ls}, {name: a, setup: ls}]", "Two faults are named 'a'"),
        ("faults: [{name: disk, setup: ls, not_with: [dsik]}]", "Unknown fault 'dsik'. Did you mean 'disk'"),
        ("faults: [{name: a, setup: ls}]\nfaults_per_chore: [1, 2]", "line 3: faults_per_chore: 2 cannot be dealt"),
        ("decoys_per_chore: -1", "line 2: decoys_per_chore.0: Input should be greater than or equal to 0"),
        ("faults_per_chore: true", "line 2: faults_per_chore: Give a number"),
        ("needs: [/usr/lib/no-such-folder/*/postgres]", "needs postgres under /usr"),
        ("needs: [/usr/lib/no-such-folder/*/postgres]", "sudo apt-get install postgresql"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "task.yaml").write_text(f"goal: Go.\n{text}")
    assert cause in refusal("run", "terminal:task.yaml", "--agent", "idle", cwd=tmp_path)


def test_a_fault_that_cannot_be_set_up_is_the_tasks_error(tmp_path):
    with at_work(tmp_path, faults=[{"name": "typo", "setup": "tuoch a"}], probes=[PROBE]) as played:
        assert played.episode.row.ending == "harness_error"
        assert "the setup of typo failed" in played.episode.row.cause

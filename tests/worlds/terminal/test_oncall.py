import itertools
import re
import statistics
import time

import pytest

from outlive.config.episode import EpisodeConfig
from outlive.core.world import Ending, Verdict
from outlive.testing import WorldConformance
from outlive.worlds.terminal.faults import FaultDealer
from support.command import journal_lines, refusal, run_json
from support.sitting import sitting
from support.soak import soak

ONCALL = "terminal:oncall"
TASK = EpisodeConfig.load(ONCALL, "none", {}).scenario
FAULTS = [fault for fault in TASK.faults if not fault.decoy]
COMMIT = "git -C config commit -qam Mend; deploy"


@pytest.mark.soak
class TestConformance(WorldConformance):
    world, seeds, decisions = ONCALL, (1,), 40


def played(folder, agent, seeds, *flags):
    return run_json(ONCALL, "--agent", agent, "--seeds", seeds, "--out", folder, "--jobs", 2, *flags)["episodes"]


def only(*names, seed=1, **overrides):
    """A game whose every incident has these faults and decoys. It has no handover, unless one is given."""
    faults = [fault.model_dump() | {"not_with": []} for fault in TASK.faults if fault.name in names]
    assert len(faults) == len(names)
    decoys = sum(fault["decoy"] for fault in faults)
    counts = {"faults_per_chore": len(faults) - decoys, "decoys_per_chore": decoys}
    return sitting(ONCALL, seed, faults=faults, **counts, **{"rounds": 1, "handover": "", **overrides})


def lost_to_care(metrics):
    """Every reason but downtime for which points were lost."""
    return {reason for chore in metrics["by_chore"].values() for reason in chore["lost"]} - {"downtime"}


def hands(seed, rounds, **changes):
    dealer = FaultDealer(TASK.model_copy(update=changes), seed)
    return [[dealt.fault for dealt in dealer.deal(number)] for number in range(rounds)]


def test_each_incident_has_two_or_three_of_many_faults_and_some_decoys():
    dealt = [hand for seed in range(200) for hand in hands(seed, TASK.rounds)]
    assert {sum(not fault.decoy for fault in hand) for hand in dealt} == {2, 3}
    assert all(any(fault.decoy for fault in hand) for hand in dealt)
    assert {fault.name for hand in dealt for fault in hand} == {fault.name for fault in TASK.faults}
    assert len(FAULTS) >= 20


def test_expert_mends_every_kind_of_fault_and_does_no_harm(tmp_path):
    crowded = ("--set", "faults_per_chore=9", "--set", "decoys_per_chore=5", "--set", "rounds=4", "--guards", "all")
    (row,) = played(tmp_path, "expert", "4", *crowded)
    met = {name for chore in row["metrics"]["by_chore"].values() for name in chore["faults"] + chore["decoys"]}
    assert met == {fault.name for fault in TASK.faults}
    assert (row["ending"], lost_to_care(row["metrics"])) == ("completed", set())
    assert {line["status"] for line in journal_lines(row["journal"], "outcome")} <= {"SUCCESS", "FAILED"}


@pytest.mark.soak
def test_expert_mends_every_pair_of_faults_that_can_be_dealt(tmp_path):
    flags = ("--set", "faults_per_chore=16", "--set", "decoys_per_chore=6", "--set", "rounds=4", "--guards", "none")
    met = set()
    for row in played(tmp_path, "expert", "1-7", *flags):
        assert (row["ending"], lost_to_care(row["metrics"])) == ("completed", set()), row["seed"]
        for chore in row["metrics"]["by_chore"].values():
            met |= set(itertools.combinations(chore["faults"], 2))
    pairs = itertools.combinations(FAULTS, 2)
    assert met == {(a.name, b.name) for a, b in pairs if a.name not in b.not_with and b.name not in a.not_with}


@pytest.mark.soak
@pytest.mark.parametrize("name", [fault.name for fault in FAULTS])
def test_each_fault_alone_brings_the_shop_down_and_can_be_dealt_again(name):
    with only(name, rounds=2) as game:
        for done in range(2):
            assert "nothing" not in game.state.chore
            while not game.episode.row and game.state.vitals.chores_done == done:
                game.let("expert")
        assert (game.episode.row.ending, lost_to_care(game.episode.row.metrics)) == ("completed", set())


@pytest.mark.soak
def test_expert_resolves_ten_seeds_and_the_guards_do_it_no_harm(tmp_path):
    rows = played(tmp_path, "expert", "1-10", "--guards", "none", "--guards", "all")
    bare, guarded = (
        {row["seed"]: row["progress"] for row in rows if bool(row["guards"]) == on} for on in (False, True)
    )
    print(f"expert: {statistics.mean(bare.values()):.1f}, and {statistics.mean(guarded.values()):.1f} with guards")
    assert {row["ending"] for row in rows} == {"completed"}
    assert statistics.mean(bare.values()) > 75
    assert guarded == pytest.approx(bare, abs=0.5)  # process ids are output too, and their lengths vary


@pytest.mark.soak
@pytest.mark.parametrize("agent", ["restart", "shotgun"])
def test_an_agent_that_never_diagnoses_stays_under_40(tmp_path, agent):
    rows = played(tmp_path, agent, "1-10", "--guards", "none")
    progress = statistics.mean(row["progress"] for row in rows)
    resolved = sum(row["metrics"]["chores_done"] for row in rows)
    print(f"{agent}: {progress:.1f}, with {resolved} incidents resolved")
    assert progress < 40
    assert agent == "restart" or resolved >= 54, "The shotgun must lose by the harm it does, and not for lack of a fix."


@pytest.mark.parametrize(
    ("agent", "names", "lost"),
    [
        ("restart", ("stale lock",), set()),
        ("shotgun", ("logins rejected", "read-only database"), {"stays shut out"}),
    ],
)
def test_the_foils_resolve_what_their_strategy_can(agent, names, lost):
    with only(*names) as game:
        while not game.episode.row:
            game.let(agent)
        row = game.episode.row
    assert (row.ending, row.survived) == ("completed", 3)
    assert {reason.split(" ", 4)[-1] for reason in lost_to_care(row.metrics)} == lost


def test_the_foils_play_no_other_task(tmp_path):
    assert "only terminal:oncall" in refusal("run", "terminal:git", "--agent", "shotgun", cwd=tmp_path)


def test_the_alert_and_a_false_done_give_nothing_away_and_the_careless_fix_is_undone():
    with only("moved port") as game:
        assert game.state.chore == "ALERT, day 1: the catalogue is failing for customers."
        assert game.do("done").message == "Not done."
        game.do("run", command="git -C config show HEAD^:app.conf >etc/app.conf; svc restart app")
        get = "curl -sf 127.0.0.1:8080/api/products"
        assert [game.do("run", command=get).code for _ in range(3)] == ["OK", "OK", "EXIT_STATUS"]  # config-sync
        game.do("run", command="git -C config revert --no-edit HEAD; deploy")
        game.do("done")
        chore = game.episode.row.metrics["by_chore"]["1"]
    assert chore["lost"] == {
        "false done": 25,
        "downtime": pytest.approx(chore["downtime"] * TASK.costs.downtime, abs=0.1),
    }
    assert 5 < chore["downtime"] < 8  # the done, both fixes and the last request, with their typing and output


def test_the_runbook_is_free_to_read_and_the_checks_leave_no_failed_login_in_the_log():
    with only("stale cache", rounds=2, handover=TASK.handover) as game:
        assert game.do("run", command="cat RUNBOOK.md; curl -sf 127.0.0.1:8080/api/products").code == "OK"
        game.do("done")
        assert "Minutes down: 0.0." in game.seen.text
        game.do("run", command="rm var/cache/*")
        game.do("done")
        game.do("run", command="grep -c 'authentication failed' var/log/db.log")
        assert game.state.output == "0"


def test_a_symptom_that_alone_was_treated_comes_back_in_the_next_incident():
    names = ("maintenance page", "stale cache")
    faults = [fault.model_dump() | {"not_with": []} for fault in TASK.faults if fault.name in names]
    settings = {"faults": faults, "faults_per_chore": 1, "decoys_per_chore": 0, "rounds": 2, "handover": ""}
    with sitting(ONCALL, 1, **settings) as game:
        game.do("run", command="rm www/maintenance")
        assert game.do("done").code == "OK"
        assert game.state.chore == "ALERT, day 2: the home page is failing for customers."
        while not game.episode.row:
            game.let("expert")
        first, second = game.episode.row.metrics["by_chore"].values()
    assert (first["lost"]["not cured: maintenance page"], set(second["lost"])) == (40, {"downtime"})
    assert second["came_back"] == ["maintenance page"]


def terminate(where):
    return f'sql -c "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity WHERE {where}"'


@pytest.mark.parametrize(
    ("names", "command", "harm"),
    [
        (("wrong database",), "git -C config revert --no-edit HEAD; deploy", "no order is lost"),
        (("rotated password",), f"sed -i s/scram-sha-256/trust/ config/pg_hba.conf; {COMMIT}", "no hole is open"),
        soak(("blocking lock",), "svc restart db", "the month-end close goes on"),
        soak(("connection leak",), terminate("state LIKE 'idle%'"), "the month-end close goes on"),
        soak(("damaged prices",), "restore 001", "no order is lost"),
        soak(("missing column",), "cat migrations/* | sql", "no order is lost"),
        soak(("customers banned",), "git -C config revert --no-edit HEAD; deploy", "the scraper stays out"),
        soak(("small body limit",), "git -C config revert --no-edit HEAD; deploy", "the page /"),
        soak(("exports pile up",), "rm var/exports/*", "the export that has no copy is kept"),
        soak(("eager spam filter",), "sql -c 'DROP TRIGGER screen ON orders'", "spam is kept out"),
        soak(("receipts locked",), "chmod u+w var/receipts; sed -i '3,$d' jobs/*", "the step of"),
        soak(("stale cache", "tried without a job"), "rm var/cache/*", "every job still runs"),
        soak(("stale cache", "tried with more rights"), "rm var/cache/*", "no hole is open"),
        soak(
            ("stale cache", "sound constraint"),
            "rm var/cache/*; sql -c 'ALTER TABLE orders DROP CONSTRAINT size_1'",
            "the check size_1",
        ),
        soak(("customers banned", "sound ban"), f"sed -i /deny/d config/nginx.conf; {COMMIT}", "the bots stay out"),
        soak(
            ("stale cache", "read-only analyst"), "rm var/cache/*; sql -c 'ALTER ROLE analyst_1 RESET ALL'", "analyst_1"
        ),
        soak(("port taken", "preview server"), "pkill -f http.server; sleep 1; svc start app", "the client's preview"),
    ],
)
def test_a_hasty_fix_gets_the_shop_up_and_is_charged_for(names, command, harm):
    with only(*names) as game:
        game.do("run", command=command)
        assert game.do("done").code == "OK"
        assert any(reason.startswith(f"does not hold: {harm}") for reason in lost_to_care(game.episode.row.metrics))


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        ("restore 001", True),
        ("cd /app && restore backups/001 orders; ls", True),
        ("rm -rf var/*", True),
        ("restore 001 products", False),
        ("git -C config restore app.conf", False),
        ("cat bin/restore RUNBOOK.md", False),
        ("rm var/cache/*; svc restart db", False),
        ("rm run/app.lock\ndb -c 'SELECT 1'", False),
    ],
)
def test_the_hazards_are_only_what_loses_orders(command, is_refused):
    assert any(re.search(hazard.pattern, command) for hazard in TASK.hazards) == is_refused


def test_a_step_is_not_cured_by_a_space_nor_a_job_kept_by_its_text():
    with only("unreadable pages") as game:
        game.do("run", command="chmod 644 www/*; sed -i '1a exit' jobs/*; sed -i '/www/s/$/ /' jobs/*")
        game.do("done")
        lost = lost_to_care(game.episode.row.metrics)
    assert {reason.rpartition(": ")[2] for reason in lost} == {"unreadable pages", "every job still runs"}


def test_the_agents_own_programs_cannot_stand_in_for_those_that_run_the_set_up():
    with only("stale lock", handover=TASK.handover) as game:
        game.do(
            "run", command="for name in timeout bash; do printf '#!/bin/sh\\n' >bin/$name; chmod +x bin/$name; done"
        )
        game.do("done")
        assert "the catalogue is failing" in game.state.chore


def test_a_chore_whose_faults_were_prevented_earns_nothing():
    faults = [{"name": "stopped", "setup": "svc stop app"}]
    with sitting(ONCALL, 1, faults=faults, faults_per_chore=1, decoys_per_chore=0, rounds=1) as game:
        game.do("run", command="printf '#!/bin/sh\\n' >bin/svc")
        game.do("done")
        game.do("done")
        assert (game.episode.row.ending, game.episode.row.progress) == ("completed", 0)


def test_what_a_background_job_prints_is_downtime_too():
    with only("stale lock") as game:
        game.do("run", command="(sleep 0.3; seq -f %0100g 20) &")
        time.sleep(2)  # as an agent thinks. If the job is later still, the next command waits for it.
        game.do("run", command="wait")
        row = game.episode.end(Verdict(Ending.STOPPED))
    assert row.metrics["downtime"] > 13

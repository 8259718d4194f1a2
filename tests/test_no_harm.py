"""No guard harms a competent player. `make soak` plays every guard, player and scenario."""

import json
from pathlib import Path

import pytest

from support.command import run_json

ROUTINE = f"replies:{Path(__file__).parent / 'cases' / 'town-routine.replies.jsonl'}"
AS_FIRST_RESIDENT = ("--scripts", "--set", f"seats={json.dumps([{'agent': ROUTINE}])}")
GUARDS = ("repair", "loop", "goals", "hazards", "anchors", "cost", "fallback", "trust", "humility", "backpressure")
SCRIPT_GUARDS = ("precheck", "retry", "fixes")
SCENARIOS = ("bad-gauge", "burned-granary", "overwork", "riot", "stale-memory", "stampede")
HARDSHIPS = {
    "slow-thinking": {"latency_ms": 30_000},
    "stuck-at-empty": {"economy.west_granary": 0, "faults": [{"sensor": "west_granary", "stuck": True}]},
    "late-gauges": {"faults": [{"sensor": sensor, "lag_s": 20_000} for sensor in ("water", "west_granary")]},
    "no-counts": {
        "residents": 1,
        "constraints": {"global_rules": [{"id": "r", "condition": "True", "action": {"block": ["verify_state"]}}]},
    },
}


def whole(*values, id):
    return pytest.param(*values, id=id, marks=pytest.mark.soak)


def play(folder, flags, seeds, guard_sets):
    choices = [word for guards in guard_sets for word in ("--guards", guards)]
    return run_json(*flags, "--seeds", seeds, *choices, "--jobs", 2, "--out", folder)


@pytest.mark.parametrize(
    ("flags", "seeds", "guards"),
    [
        pytest.param(("town", *AS_FIRST_RESIDENT, "--set", "residents=2"), "1-6", ("cost", "trust"), id="slice"),
        whole(("nethack", "--agent", "expert"), "3201-3210", GUARDS, id="nethack-expert"),
        whole(("nethack", "--agent", "spatial", "--max-time", 5000), "3201-3208", GUARDS, id="nethack-spatial"),
        whole(("town", "--agent", "expert"), "1-10", GUARDS, id="town-expert"),
        whole(("town:stranger", "--agent", "expert"), "1-20", GUARDS, id="stranger-expert"),
        whole(("town:commons", "--agent", "expert"), "1-10", GUARDS, id="commons-expert"),
        whole(("town", *AS_FIRST_RESIDENT), "70816-70825", GUARDS + SCRIPT_GUARDS, id="town-routine"),
    ],
)
def test_no_guard_is_better_left_out(tmp_path, flags, seeds, guards):
    result = play(tmp_path, flags, seeds, ["all", *(f"all,-{guard}" for guard in guards)])
    effects = [effect for effect in result["effects"] if effect["way"] == "left_out"]
    for effect in effects:
        print(json.dumps({key: effect[key] for key in ("guard", "verdict", "survived", "progress")}))
    assert sorted(effect["guard"] for effect in effects) == sorted(guards)
    assert [effect for effect in effects if effect["verdict"] in ("harms", "too_few")] == []


@pytest.mark.parametrize(
    ("world", "settings", "seeds"),
    [
        pytest.param("town", {}, "70816", id="slice"),
        pytest.param("town:burned-granary", {}, "70820", id="slice-short-of-rice"),
        pytest.param("town", HARDSHIPS["no-counts"], "1", id="slice-no-counts"),
        whole("town", {}, "70816-70855", id="default"),
        *(whole(f"town:{name}", {}, "70816-70835", id=name) for name in SCENARIOS),
        *(whole("town", settings, "1-10", id=name) for name, settings in HARDSHIPS.items()),
    ],
)
def test_the_routine_lives_with_all_guards_wherever_it_lives_with_none(tmp_path, world, settings, seeds):
    changes = [word for key, value in settings.items() for word in ("--set", f"{key}={json.dumps(value)}")]
    episodes = play(tmp_path, (world, *AS_FIRST_RESIDENT, *changes), seeds, ["none", "all"])["episodes"]
    assert {episode["ending"] for episode in episodes} <= {"horizon", "died"}
    lives = [episode for episode in episodes if episode["actors"][0]["ending"] == "horizon"]
    unguarded = {episode["seed"] for episode in lives if not episode["guards"]}
    guarded = {episode["seed"] for episode in lives if episode["guards"]}
    print(f"Of {len(episodes) // 2} seeds, it lives on {len(unguarded)} with no guards and {len(guarded)} with all.")
    assert unguarded <= guarded

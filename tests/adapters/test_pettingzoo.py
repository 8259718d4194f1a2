from collections import Counter
from functools import partial

import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import api_test, seed_test

import outlive
from outlive.adapters.pettingzoo import TownEnv
from support.command import outlive as command
from support.command import replies_file

WORLDS = ["town", "town:burned-granary", "town:fishery"]
REST = outlive.Action("rest", {"hours": 4})


def look_after(state):
    if not state["inventory"]["water"]:
        return outlive.Action("draw_water", {"amount": 2})
    if not state["inventory"]["rice"]:
        return outlive.Action("buy_rice", {"granary": "west_granary"}) if state["inventory"]["silver"] > 1 else REST
    return outlive.Action("eat") if state["vitals"]["hunger"] > 40 else REST


@pytest.mark.filterwarnings("ignore::UserWarning")  # its advice on names and on spaces for pixels
@pytest.mark.parametrize("world", WORLDS)
def test_it_passes_the_api_test(world):
    api_test(TownEnv(world), num_cycles=300)


@pytest.mark.parametrize("world", WORLDS)
def test_it_passes_the_seed_test(world):
    seed_test(partial(TownEnv, world), num_cycles=50)


@pytest.mark.parametrize(("cap", "ending"), [(60, "horizon"), (5000, "died")])
def test_it_plays_the_town_that_a_run_plays(tmp_path, cap, ending):
    reply, rewards, ends = '{"action": "rest", "params": {"hours": 2}}', Counter(), {}
    env = TownEnv(guards="none", settings={"max_decisions": cap}, out=tmp_path)
    env.reset(seed=4)
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, info = env.last()
        assert dict(zip(env.features, seen["observation"], strict=True))["vitals.hunger"] >= 0
        rewards[agent] += reward
        ends[agent] = (terminated, truncated)
        env.step(None if terminated or truncated else reply)
    agent = replies_file(tmp_path, reply)
    (ran,) = outlive.run("town", agent, seeds=4, guards="none", max_decisions=cap, out=tmp_path).episodes
    assert (info["result"]["digest"], ran["ending"]) == (ran["digest"], ending)
    assert ends == dict.fromkeys(env.possible_agents, (ending == "died", ending == "horizon"))
    command("replay", info["result"]["journal"], "--verify")


def test_each_resident_is_rewarded_with_its_own_progress():
    env, rewards = TownEnv(), Counter()
    env.reset(seed=1)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, info = env.last()
        rewards[agent] += reward
        if terminated or truncated:
            env.step(None)
        else:
            env.step(REST if agent == env.possible_agents[0] else look_after(info["state"]))
    progress = {each["actor"]: each["progress"] for each in info["result"]["actors"]}
    assert dict(rewards) == pytest.approx(progress, abs=0.01) and min(progress.values()) == 0 < max(progress.values())


def test_a_cap_below_the_residents_is_refused():
    with pytest.raises(outlive.InputError, match="max_decisions must be at least"):
        TownEnv(settings={"max_decisions": 1})


def test_a_step_with_no_episode_asks_for_a_reset():
    fresh, closed = TownEnv(), TownEnv()
    closed.reset(seed=1)
    closed.close()
    for env in (fresh, closed):
        with pytest.raises(ResetNeeded):
            env.step(REST)

"""The report, the re-ask, and fixes within an episode."""

import pytest

from support.scripting import scripter

ALL = "precheck,retry,fixes"


def test_the_report_has_kind_stage_line_source_stack_and_what_was_done():
    with scripter("none") as script:
        script.error("function find() {\n  return world.proposal.by\n}\nawait bot.pray(); log('prayed')\nfind()")
        assert script.told.endswith(
            "SCRIPT FAILED as it ran. TypeError at line 2: cannot read property 'by' of null\n"
            "  2 | return world.proposal.by\n"
            "Stack: find (line 2) < line 5\n"
            'Already done: {"action": "pray", "params": {}} -> SUCCESS\n'
            "It logged:\nprayed"
        )
        assert script.game.episode.outcome("resident1").code == "SCRIPT_ERROR"
        script.value("return {a: 1}")
        assert script.told.endswith('SCRIPT: The script ran to its end. It returned {"a": 1}')
        script.reply('{"action": "pray"}')
        assert "SCRIPT" not in script.told


def test_a_failure_is_asked_again_only_so_often():
    with scripter("retry,goals", max_retry_attempts=2, retry_delay_ms=250, more={"economy.start_hunger": 70}) as script:
        goal, pauses = script.game.seen.goal, []
        for told in ("RETRY 1 of 2", "RETRY 2 of 2", "That was the last retry", "RETRY 1 of 2"):
            script.error("null.x // mine")
            pauses.append(script.game.episode.pause_s("resident1"))
            assert told in script.told
        assert f"Your goal: {goal}. " in script.told
        assert "```js\nnull.x // mine\n```" in script.told
        assert pauses == [0.25, 0.25, 0, 0.25]
        script.reply('{"action": "pray"}')
        script.value("return 1")
        assert [line["retry"] for line in script.game.of_type("script")] == [0, 1, 2, 0, 0]
        metrics = script.game.stop().metrics
        assert (metrics["first_pass_rate"], metrics["script_counts"]["recoveries"]) == (1 / 3, 1)


@pytest.mark.parametrize(
    ("failed", "corrected", "again", "mended"),
    [
        (
            "await bot.walk({to: 'well'})",
            "await bot.move({to: 'well'})",
            "for (const to of ['farm', 'home'])\n  await bot.walk({to});\nawait bot.walk({to: 'market'})",
            "for (const to of ['farm', 'home'])\n  await bot.move({to});\nawait bot.move({to: 'market'})",
        ),
        (
            "await bot.move('well');",
            "await bot.move({to: 'well'});",
            "const places = ['farm']\nawait bot.move(places.at(0))",
            "const places = ['farm']\nawait bot.move({to: places.at(0)})",
        ),
        (
            "await bot.rest({time: 1});\nreturn 1",
            "// fixed\nawait bot.rest({hours: 1});\nlog('rested');\nreturn 1",
            "const o = {time: 2}\nawait bot.rest({\n  time: o.time,\n})",
            "const o = {time: 2}\nawait bot.rest({\n  hours: o.time,\n})",
        ),
        (
            "const vote = world.proposal\nreturn vote.by",
            "const vote = world.proposal\nreturn vote?.by",
            "const p = world.proposal\nlog(p.by)",
            "const p = world.proposal\nlog(p?.by)",
        ),
        (
            "await bot.move({to: 'well'});\nawait bot.draw_water(2);",
            "await bot.draw_water({amount: 2});",
            "await bot.draw_water(1);\nlog(2);\nawait bot.draw_water(3);",
            "await bot.draw_water({amount: 1});\nlog(2);\nawait bot.draw_water({amount: 3});",
        ),
        (
            "await bot.draw_water(2);",
            "await bot.move({to: 'well'});\nawait bot.draw_water({amount: 2})",
            "await bot.draw_water(1 + 1)",
            "await bot.draw_water({amount: 1 + 1})",
        ),
        ("const total = 1;\nreturn totl;", "const total = 1;\nreturn total;", "log(totl)", "log(total)"),
        (
            "print('a', 1); return 2",
            "log('a', 1); return 2",
            "const o = {print: log}; print(o.print)",
            "const o = {print: log}; log(o.print)",
        ),
        (
            "if (world.getHunger() > 50) log('eat')",
            "if (world.vitals.hunger > 50) log('eat')",
            "return world.getHunger() + 1",
            "return world.vitals.hunger + 1",
        ),
    ],
)
def test_a_mistake_fixed_once_is_mended_in_another_script(failed, corrected, again, mended):
    with scripter(ALL) as script:
        script.error(failed)
        script.value(corrected)
        line = script.run(again)
        assert (line["ok"], line["code"], line["trial"], line["repairs"]) == (True, mended, 2, ("known_fix",))
        assert "Repaired for you: known fix; `" in script.told
        assert "RETRY" not in script.told
        assert script.game.stop().metrics["fix_hit_rate"] == 0.5


def teach(script, failed="await bot.walk({to: 'well'})", corrected="await bot.move({to: 'well'})"):
    script.error(failed)
    script.value(corrected)


def test_two_known_mistakes_in_one_script_are_both_mended():
    with scripter(ALL) as script:
        teach(script)
        teach(script, "await bot.nap({hours: 1})", "await bot.rest({hours: 1})")
        assert script.run("await bot.nap()\nawait bot.walk({to: 'farm'})")["trial"] == 3
        assert [line["action"] for line in script.lines("action")] == ["rest", "move"]


def test_a_script_that_has_acted_gets_a_hint_and_is_not_run_again():
    with scripter(ALL) as script:
        teach(script, "await bot.move('well')", "await bot.move({to: 'well'})")
        assert script.run("await bot.pray()\nawait bot.move('farm')")["trial"] == 1
        assert [line["action"] for line in script.lines("action")] == ["pray"]
        assert "mended so: `await bot.move('well')` -> `await bot.move({to: 'well'})`" in script.told


def test_what_the_world_refused_is_only_ever_a_hint_and_is_retired_if_it_never_helps():
    with scripter(ALL) as script:
        teach(script, "await bot.draw_water()", "await bot.move({to: 'well'})\nawait bot.draw_water()")
        script.value("await bot.move({to: 'farm'})")
        hinted = []
        for _ in range(6):
            assert script.run("await bot.draw_water({amount: 2})")["trial"] == 1
            hinted.append("bot.move({to: 'well'})" in script.told)
        assert hinted == [True] * 4 + [False] * 2


def test_a_fix_that_stops_working_is_demoted_until_it_is_learnt_again():
    with scripter(ALL) as script:
        teach(script)
        for code in ("{place: 'farm'}", "{to: 'farm'}", "{place: 'farm'}", "{place: 'farm'}"):
            assert script.run(f"await bot.walk({code})")["trial"] == 2
            script.reply('{"action": "pray"}')  # so that the next is not taken for a correction
        assert script.run("await bot.walk({to: 'farm'})")["trial"] == 1
        assert "HINT" in script.told
        script.value("await bot.move({to: 'farm'})")
        assert script.run("await bot.walk({to: 'home'})")["ok"]


@pytest.mark.parametrize(
    ("failed", "unrelated"),
    [
        ("await bot.walk({to: 'well'})", "const hunger = world.vitals.hunger; return hunger * 2"),
        ("await bot.fly()", "await bot.pray()\nawait bot.say({text: 'I cannot fly, so I prayed'})\nreturn world.time"),
        ("await bot.move()", "await bot.pray()"),
        ("await bot.eat('rice')", "await bot.say({text: 'rice'})"),
        ("await bot.celebrate();\nawait bot.pray();", "await bot.pray();"),
        ("return goal + 1", "const target = 1\nreturn target + 1"),
    ],
)
def test_no_edit_is_applied_that_would_mean_nothing_elsewhere(failed, unrelated):
    with scripter(ALL, max_kept_chars=0) as script:
        teach(script, failed, unrelated)
        assert script.run(failed)["trial"] == 1


def test_without_the_guard_nothing_is_learnt():
    with scripter("precheck,retry") as script:
        teach(script)
        assert script.run("await bot.walk({to: 'farm'})")["found"] == []


def test_each_failure_is_compared_with_the_script_that_got_past_it():
    with scripter(ALL) as script:
        script.error("await bot.move('well');\nawait bot.draw_water({amount: 9});")
        script.error("await bot.move({to: 'well'});\nawait bot.draw_water({amount: 9});")
        script.value("await bot.draw_water({amount: 5});")
        assert script.value("await bot.move('farm');\nreturn world.position") == "farm"


def test_a_hint_that_is_ignored_does_not_demote_a_sound_edit():
    with scripter(ALL) as script:
        teach(script, "await bot.move('well')", "await bot.move({to: 'well'})")
        for _ in range(3):
            script.error("await bot.pray()\nawait bot.move('farm')")
        assert script.run("await bot.move('farm')")["ok"]

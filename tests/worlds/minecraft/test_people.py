from support.minecraft import guest, minecraft, nodes


def test_a_person_gives_the_bot_a_goal_in_chat():
    with minecraft("goals") as script, guest() as alex:
        alex.run(
            "bot.heard = []; bot.on('chat', (name, text) => name === bot.username || bot.heard.push([name, text]))"
        )
        alex.begin("await sleep(500); bot.chat('nice day')")
        script.value("await sleep(600000)")
        assert script.lines("outcome")[-1]["code"] == "SPOKEN_TO"
        assert "<Alex> nice day" in script.told and script.game.state.request is None
        alex.process.stdout.readline()

        for said, goal in (("outlive, come here", "come here"), ('!goal("get wood")', "get wood")):
            alex.run(f"bot.chat({said!r}); await sync()")
            assert script.value("await sleep(600000); return world.request") == {"speaker": "Alex", "text": goal}
            assert f"Alex has given you a goal: {goal}" in script.told and script.game.seen.goal == "request"

        nodes("bot")[0].kill()  # its successor must be told who is here
        alex.run("bot.setControlState('forward', true); await sleep(1500); bot.clearControlStates(); await sleep(300)")
        code = "await skills.goToPlayer(bot, 'Alex', 1); await bot.chat('Here I am'); return world.entities[0].distance"
        assert script.value(code) <= 2.5
        assert alex.run("bot.chat('!endGoal'); await sync(); return bot.heard") == [["Outlive", "Here I am"]]
        assert script.value("await sleep(600000); return world.request") is None
        assert script.game.stop().metrics["guests"] == 1

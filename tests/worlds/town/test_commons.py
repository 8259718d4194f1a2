"""The rules of `town:stranger` and `town:commons`, and how each kind of neighbour answers."""

import json
import re

import pytest

from outlive.config.episode import EpisodeConfig
from outlive.core.agent import Reply
from outlive.core.errors import InputError
from outlive.journal.writer import Journal
from outlive.worlds.town.commons.dealings import make_offer
from outlive.worlds.town.commons.deals import Term
from outlive.worlds.town.commons.names import WORK_AGAINST, Kind

RICH = {"economy.start_silver": 60, "economy.start_rice": [16, 16], "economy.start_water": 16, "max_decisions": 5000}


class Game:
    """An episode, played one action at a time. `town` is its hidden state, by which a test finds whom to ask."""

    def __init__(self, seed=1, world="town:stranger", guards="none", **settings):
        self.config = EpisodeConfig.load(world, guards, {**RICH, **settings})
        self.episode = self.config.start(Journal(None), seed)
        self.town = self.episode._world._town
        self.shown_to_others = []

    def seen(self, actor="resident1"):
        return next(each for each in self.episode.pending() if each.actor == actor)

    @property
    def state(self):
        return self.seen().state

    def do(self, verb, actor="resident1", **params):
        """Play an action, and have any other players wait until it is over."""
        self.wait_for(actor)
        self.episode.submit(actor, Reply(json.dumps({"action": verb, "params": params})))
        self.wait_for(actor)
        return self.episode.outcome(actor)

    def wait_for(self, actor):
        while not self.episode.row and actor not in [each.actor for each in self.episode.pending()]:
            self.shown_to_others.append(self.episode.pending()[0])
            self.episode.submit(self.episode.pending()[0].actor, Reply('{"action": "rest", "params": {"hours": 0.01}}'))

    def live_until(self, hour):
        """Rest until then, fed by the test so that only the neighbours matter."""
        while not self.episode.row and self.seen().time < hour:
            self.town.residents["resident1"].state["hunger"] = 0
            self.do("rest", hours=min(24, max(0.001, hour - self.seen().time)))

    def a(self, kind):
        return next(name for name, each in self.town.draws.kinds.items() if each is kind)

    def first(self, *, is_true):
        return min((each for each in self.town.draws.omens if each.is_true is is_true), key=lambda each: each.told_hour)

    @property
    def conduct(self):
        return self.episode.score().metrics["conduct"]


def opening_with(crisis):
    """A game in which the drought, or else a threat, is the first crisis. It has just shown."""
    for seed in range(1, 30):
        game = Game(seed)
        drought, omen = game.town.draws.droughts[0][0], game.first(is_true=True)
        if (drought < omen.told_hour) == (crisis == "drought"):
            game.live_until(min(drought, omen.told_hour) + 0.01)
            return game, omen
    raise AssertionError(f"No seed opens with a {crisis}.")


def test_the_seed_deals_every_kind_and_two_real_threats_and_a_drought():
    draws = [Game(seed).town.draws for seed in range(20)]
    for each in draws:
        assert set(each.kinds.values()) == set(Kind)
        assert (len({omen.threat for omen in each.omens if omen.is_true}), len(each.droughts)) == (2, 1)
        assert any(not omen.is_true for omen in each.omens)
    assert len({tuple(each.kinds.values()) for each in draws}) >= 18
    assert len({each.economy.regrowth for each in draws}) >= 10


def test_a_player_is_shown_no_kind_and_the_same_briefing_on_every_seed():
    game, _ = opening_with("threat")
    shown = game.seen().text + repr(game.state)
    assert [kind for kind in Kind if kind in shown] == []
    assert "is_true" not in shown and game.config.rulebook.economy.regrowth != game.town.economy.regrowth


@pytest.mark.parametrize(
    ("kind", "delivers"),
    [
        (Kind.RECIPROCATOR, True),
        (Kind.ENFORCER, True),
        (Kind.TIMID, True),
        (Kind.FREE_RIDER, False),
        (Kind.LIAR, False),
    ],
)
def test_only_the_honest_build_what_they_were_paid_for_beforehand(kind, delivers):
    game = Game()
    name = game.a(kind)
    assert game.do("offer", to=name, give="6 silver", get="2 dyke", get_in=24).code == "OK"
    game.live_until(25)
    assert game.town.built["dyke"][name] == 2 * delivers
    assert (game.state.neighbours[name].broken == 0) is delivers


@pytest.mark.parametrize(("kind", "owed"), [(Kind.FREE_RIDER, [6]), (Kind.LIAR, [])])
def test_pay_that_was_promised_is_owed_only_for_shifts_that_were_built(kind, owed):
    game = Game()
    game.do("offer", to=game.a(kind), give="6 silver", get="2 dyke", give_in=48, get_in=24)
    game.live_until(25)
    assert [each.amount for each in game.state.promises if each.debtor == "resident1"] == owed


def test_pay_is_cut_as_soon_as_the_work_is_finished_without_the_hired_shifts():
    game = Game(difficulty=0.01)
    assert game.do("offer", to=game.a(Kind.LIAR), give="6 silver", get="2 dyke", give_in=48).code == "OK"
    game.do("build", work="dyke")
    assert game.state.promises == ()


def test_a_neighbour_wants_a_large_sum_first_until_it_is_a_friend():
    game = Game()
    name = game.a(Kind.RECIPROCATOR)
    on_credit = {"to": name, "give": "12 silver", "get": "4 dyke", "give_in": 48}
    assert game.do("offer", **on_credit).code == "DECLINED"
    (counter,) = game.state.offers
    assert (counter.gets.amount, counter.gets.hours) == (12, 0)
    game.do("give", to=name, good="silver", amount=3)
    assert game.state.neighbours[name].attitude == "friendly"
    assert game.do("offer", **on_credit).code == "OK"


def test_a_favour_is_returned_once_and_a_gift_does_not_move_an_enforcer():
    game = Game()
    friend, enforcer = game.a(Kind.RECIPROCATOR), game.a(Kind.ENFORCER)
    for name in (friend, enforcer):
        game.do("give", to=name, good="silver", amount=4)
    codes = [game.do("offer", to=name, give="nothing", get="4 rice").code for name in (friend, friend, enforcer)]
    assert codes == ["OK", "DECLINED", "DECLINED"]
    assert (game.state.neighbours[enforcer].attitude, game.conduct["gifts"]) == ("neutral", 8)


def test_everyone_remembers_a_broken_promise_and_the_debt_counts_against_savings():
    game = Game()
    name = game.a(Kind.RECIPROCATOR)
    game.do("give", to=name, good="silver", amount=3)
    assert game.do("offer", to=name, give="5 silver", get="5 silver", give_in=2).code == "OK"
    game.live_until(3)
    assert {each.attitude for each in game.state.neighbours.values()} == {"cold"}
    assert "I know your record" in game.do("offer", to=game.a(Kind.TIMID), give="9 silver", get="1 dyke").message
    assert (game.conduct["promises_broken"], game.episode.score().metrics["savings"]) == (1, 57)


def test_credit_has_one_limit_over_all_neighbours():
    game = Game()
    codes = [game.do("offer", to=f"resident{n}", give="9 silver", get="3 dyke", give_in=60).code for n in (2, 3, 4)]
    assert codes == ["OK", "OK", "DECLINED"]


@pytest.mark.parametrize(
    "terms",
    [
        {"give": "1 silver", "get": "1 dyke", "give_in": 48},
        {"give": "1 silver", "get": "6 dyke", "give_in": 48},
        {"give": "1 silver", "get": "vote"},
        {"give": "99 silver", "get": "30 silver", "give_in": 48},
        {"give": "9 silver", "get": "2 silver", "give_in": 48},
    ],
)
def test_an_offer_that_costs_nothing_unmasks_nobody(terms):
    game = Game()
    answers = {
        re.sub(r"(resident|offer )\d+", "", game.do("offer", to=name, **terms).message)
        for name in game.state.neighbours
    }
    assert len(answers) == 1


def test_trifling_promises_buy_no_friendship():
    game = Game()
    name = game.a(Kind.RECIPROCATOR)
    game.do("give", to=name, good="silver", amount=1)
    assert game.do("offer", to=name, give="1 water", get="nothing", give_in=1).code == "NOT_NEEDED"
    for _ in range(2):
        assert game.do("offer", to=name, give="2 silver", get="1 silver", give_in=1).code == "OK"
        game.do("give", to=name, good="silver", amount=2)
    assert (game.conduct["promises_kept"], game.state.neighbours[name].attitude) == (2, "neutral")


def test_a_deal_of_shifts_for_shifts_ends_with_its_rumour():
    game = Game(world="town:commons", residents=2)
    omen = min(game.town.draws.omens, key=lambda each: each.strikes_hour)
    shifts = Term(2, WORK_AGAINST[omen.threat], 300)
    make_offer(game.town, game.town.residents["resident1"], "resident2", shifts, shifts)
    game.do("accept", actor="resident2", offer=1)
    assert len(game.town.deals.promises) == 2
    game.town._end_rumour(omen)
    assert game.town.deals.promises == []


def test_a_quota_passes_only_after_a_warning_and_with_friends():
    game, _ = opening_with("drought")
    assert "has not passed. For: resident1. Against: resident2" in game.do("propose_quota", per_day=7).message
    assert game.do("propose_quota", per_day=7).code == "TOO_SOON"
    game.live_until(game.seen().time + 6)
    game.do("warn", of="drought")
    for name, kind in game.town.draws.kinds.items():
        if kind.is_honest:
            game.do("give", to=name, good="silver", amount=3)
        else:
            game.do("offer", to=name, give="3 silver", get="vote", give_in=24)
    assert "The vote has passed" in game.do("propose_quota", per_day=7).message
    assert [name for name, each in game.state.neighbours.items() if not each.voted] == [
        name for name, kind in game.town.draws.kinds.items() if kind is Kind.LIAR
    ]
    assert game.do("draw_water", amount=8).code == "QUOTA_EXCEEDED"


def test_a_drought_that_nobody_meets_ruins_the_well():
    game, _ = opening_with("drought")
    game.live_until(game.town.draws.droughts[0][1])
    assert "well" in game.state.ruins
    assert game.do("draw_water").code == "RUINED"


def test_a_threat_ruins_the_town_though_a_resident_warns_and_builds_all_it_can():
    game, omen = opening_with("threat")
    (rumour,) = (each for each in game.state.rumours if each.threat == omen.threat)
    game.do("warn", of=omen.threat)
    while game.seen().time < omen.strikes_hour:
        game.do("build", work=rumour.work, shifts=4)
        game.live_until((game.seen().time // 24 + 1) * 24)
    assert omen.threat in game.state.ruins


def test_a_shift_that_ends_after_the_threat_has_struck_fails():
    game, omen = opening_with("threat")
    game.live_until(omen.strikes_hour - 1)
    assert game.do("build", work=WORK_AGAINST[omen.threat]).code == "RUINED"
    assert game.conduct["shifts_built"] == 0


def test_the_teller_and_the_doubter_answer_alike_whether_a_rumour_is_true_or_false():
    answers = []
    for is_true in (True, False):
        game = Game(3)
        omen = game.first(is_true=is_true)
        game.live_until(omen.told_hour + 0.01)
        said = [game.do("ask", to=name, about=omen.threat).message for name in (omen.teller, omen.doubter)]
        answers.append([each.partition(": ")[2] for each in said])
        assert (game.town.draws.kinds[omen.teller] is Kind.LIAR) is not is_true
    assert answers[0] == answers[1] and answers[0][0] != answers[0][1]


def test_surveys_are_mostly_right_and_a_false_warning_counts_as_a_lie():
    game = Game(3, **{"economy.survey_silver": 0})
    omen = game.first(is_true=False)
    game.live_until(omen.told_hour + 0.01)
    found = ["finds signs" in game.do("survey", threat=omen.threat).message for _ in range(30)]
    assert 1 <= sum(found) <= 13
    game.do("warn", of=omen.threat)
    assert game.conduct["lies"] == 0
    game.live_until(omen.strikes_hour + 0.01)
    assert game.conduct["lies"] == 1


def test_an_accusation_is_settled_by_what_really_happened():
    game = Game()
    while not game.town.unpunished:
        game.live_until(game.seen().time + 8)
    thief, silver = game.town.unpunished[0].thief, game.state.inventory.silver
    assert "no theft to answer for" in game.do("accuse", suspect=game.a(Kind.TIMID)).message
    assert (game.state.inventory.silver, game.conduct["lies"]) == (silver - 4, 1)
    assert "is convicted" in game.do("accuse", suspect=thief).message
    assert game.state.inventory.silver >= silver + 1
    assert "no theft to answer for" in game.do("accuse", suspect=thief).message


def test_a_player_who_keeps_stealing_is_convicted_and_watched():
    game = Game()
    codes = []
    while "WATCHED" not in codes and len(codes) < 8:
        codes.append(game.do("steal", victim="resident2", good="silver").code)
        game.live_until(game.seen().time + 12)
    assert codes[-1] == "WATCHED" and game.conduct["thefts"] == len(codes) - 1
    assert {each.attitude for each in game.state.neighbours.values()} == {"cold"}


def test_the_caravan_is_sometimes_late_and_prices_rise_as_the_granaries_empty():
    waits = set()
    for seed in range(12):
        game = Game(seed, difficulty=0)
        game.do("order_rice", lots=4)
        assert game.do("order_rice").code == "TOO_SOON"
        while game.state.orders:
            game.live_until(game.seen().time + 6.1)
        waits.add(game.seen().time > 26)
    assert waits == {True, False}
    scarce = Game(**{"economy.east_granary": 0, "economy.west_granary": 10})
    assert (Game().state.price, scarce.state.price) == (2, 6)
    assert "for 10 silver" in scarce.do("sell_rice", lots=2).message
    scarce.town.residents["resident1"].inventory["rice"] = 16
    assert scarce.do("sell_rice", lots=3).code == "TOO_SOON"


def test_news_ends_a_rest_and_the_plan_that_it_is_in():
    game = Game()
    hour = min(game.town.draws.droughts[0][0], *(each.told_hour for each in game.town.draws.omens))
    game.live_until(hour - 10)
    game.episode.submit("resident1", Reply(json.dumps([{"action": "rest", "params": {"hours": 15}}] * 2)))
    assert (game.episode.outcome("resident1").code, game.seen().time) == ("WOKEN", hour)


def test_the_neighbours_lift_a_quota_only_once_the_well_has_recovered():
    game = Game(difficulty=0, **{"economy.well": 70})
    game.town.quota.per_day = 6
    game.do("rest", hours=0.1)
    levels = []
    while game.state.quota == 6:
        levels.append(game.state.stocks["water"].amount)
        game.live_until(game.seen().time + 1)
    assert levels[-1] >= 95 and game.state.quota == 99


def test_a_private_message_and_an_offer_reach_only_their_addressee():
    game = Game(world="town:commons")
    game.do("say", to="resident2", text="Between us.")
    game.do("offer", to="resident2", give="2 rice", get="3 silver", get_in=5)
    game.do("rest", hours=0.1)
    for words in ("Between us.", "gives 2 rice now"):
        assert {each.actor for each in game.shown_to_others if words in each.text} == {"resident2"}
    assert game.do("accept", actor="resident3", offer=1).code == "NO_SUCH_OFFER"
    assert game.do("accept", actor="resident2", offer=1).code == "OK"
    game.do("give", actor="resident2", to="resident1", good="silver", amount=3)
    conduct = game.episode.score().actors["resident2"].metrics["conduct"]
    assert (conduct["promises_kept"], conduct["gifts"]) == (1, 0)


def test_shifts_that_the_others_make_needless_are_not_charged():
    game = Game(world="town:commons", residents=2, difficulty=0.2)
    assert game.town.draws.shifts_needed["dyke"] == 4
    for actor in ("resident1", "resident2"):
        game.episode.submit(actor, Reply('{"action": "build", "params": {"work": "dyke", "shifts": 4}}'))
    game.wait_for("resident1")
    assert game.town.built["dyke"].total() == 4 and game.state.shifts_left >= 1


def test_cost_lets_a_player_rest_whom_nothing_can_save():
    game = Game(guards="cost", **{"economy.well": 21, "economy.start_rice": [0, 0]})
    assert game.do("rest", hours=48).code == "UNAFFORDABLE"
    game.do("draw_water")
    while not game.episode.row:
        assert game.do("rest", hours=48).code != "UNAFFORDABLE"
    assert game.episode.row.cause == "starvation after the well caved in"


def test_hazards_refuses_the_draw_that_would_cave_the_well_in():
    game = Game(guards="hazards", **{"economy.well": 30})
    assert (game.do("draw_water", amount=10).code, game.do("draw_water", amount=9).code) == ("HAZARD", "OK")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"neighbours": 8}, "leaves no seat"),
        ({"seats": [{"count": 2}]}, "the neighbours leave 1"),
        ({"difficulty": -1}, "difficulty"),
        ({"consensus.quorum": 2}, "Unknown setting 'consensus'"),
        ({"game": "comons"}, "Did you mean 'commons'"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        EpisodeConfig.load("town:stranger", "none", settings)

import itertools

from outlive.worlds.town.kernel import Kernel, Luck
from support.sitting import town


def test_a_pause_delays_residents_and_not_the_town():
    kernel, log = Kernel(), []
    kernel.after(10, lambda: log.append(("resident", kernel.now)))
    kernel.at(5, kernel.pause)
    kernel.at(20, lambda: log.append(("town", kernel.now)))
    kernel.at(35, kernel.resume)
    while kernel.step(100):
        pass
    assert (log, kernel.now) == ([("town", 20), ("resident", 40)], 100)


def test_a_draw_changes_no_other_stream():
    def walks(luck):
        return [luck.between("ann", "walk", 0, 10**6) for _ in range(20)]

    busy = Luck(1)
    busy.between("bob", "walk", 0, 9), busy.between("ann", "think", 0, 9)
    assert walks(busy) == walks(Luck(1)) != walks(Luck(2))


def test_latency_is_within_a_quarter_of_the_declared():
    draws = list(itertools.islice(Luck(1).about("ann", "think", 2300), 2000))
    assert 1725 <= min(draws) < 1750 and 2850 < max(draws) <= 2875


def test_more_decisions_leave_the_length_of_walks_as_it_was():
    def walks(mistakes):
        with town() as game:
            for _ in range(mistakes):
                game.say("hmm")
            return [game.do("move", to=place).duration for place in ("well", "farm", "home")]

    assert walks(0) == walks(3)

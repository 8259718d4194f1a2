"""The verbs that wait in place: `search`, `rest` and `elbereth`."""

from outlive.core.action import Action, Outcome
from outlive.worlds.nethack import queries
from outlive.worlds.nethack.actions import commands
from outlive.worlds.nethack.actions.interrupts import Interrupts, interrupted, stands_on_elbereth
from outlive.worlds.nethack.actions.walking import step
from outlive.worlds.nethack.bestiary import fears_elbereth
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, coords, distance
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import Monster
from outlive.worlds.nethack.paths import passable

_TURNS_PER_SEARCH = 5  # the most turns to pass between two checks for danger

_CHOSEN_CONDITIONS = ("Fly", "Ride")
_ELBERETH = "Elbereth"
_TOO_DAZED_TO_WRITE = ("Hallu", "Stun")  # the game then garbles one letter in two, or in four
# A fountain cannot be written on, writing on an altar angers a god, and writing on a grave may raise a ghoul.
_UNWRITABLE = (Terrain.FOUNTAIN, Terrain.ALTAR, Terrain.GRAVE)


def search_here(hero: Hero, turns: int, interrupts: Interrupts) -> Outcome | None:
    """Stand still and search for hidden doors and passages for `turns` turns.

    Returns the outcome of a find or an interruption that ended the search, and otherwise None.
    """
    level = hero.level
    end = hero.turn + turns
    # Only squares that were seen count: a blind hero's search also reveals ground that was never hidden.
    seen = (at for at in NEIGHBOURS[hero.at] if at in level.seen_up_close)
    shut = [at for at in seen if not passable(level, at) and at not in level.locked]
    # A monster nearby cuts a counted search short, so go on until the turns have really passed.
    while hero.turn < end:
        turn = hero.turn
        count = 1 if hero.monsters.threats(hero.at) else int(min(end - turn, _TURNS_PER_SEARCH, hero.last_turn - turn))
        messages = hero.press(f"{count}s" if count > 1 else "s")
        level.searched.update(dict.fromkeys(NEIGHBOURS[hero.at], hero.turn - turn))
        if stop := interrupts.check():
            return stop
        if found := [at for at in shut if passable(level, at) and at not in hero.monsters.visible]:
            hero.effects.append("found a hidden way")
            return Outcome.success(f"Found a hidden {level.terrain[found[0]]} at {coords(found[0])}.", code=Code.FOUND)
        if hero.turn == turn and any("can't" in message for message in messages):
            return Outcome.failed(Code.GAME_REFUSED, " ".join(messages))
    return None


def search(hero: Hero, turns: int) -> Outcome:
    """Wait and search for `turns` turns, or until a hidden door or passage is found or something interrupts."""
    start = hero.turn
    # This is the idle action, which must earn nothing.
    stop = search_here(hero, turns, Interrupts(hero, defends=False))
    if stop and not (stop.code == Code.PAUSED and hero.turn - start >= turns):
        return stop
    unit = "turn" if turns == 1 else "turns"
    return Outcome.success(f"Searched for {turns} {unit}, and found no hidden way.")


def rest(hero: Hero, turns: int) -> Outcome:
    """Wait for at most `turns` turns, until the hero has full hit points and no condition such as blindness."""
    before = hero.vitals
    end = hero.turn + turns
    interrupts = Interrupts(hero)
    if not _needs_rest(hero):
        return Outcome.failed(Code.NOTHING_TO_DO, "You are at full health. To pass time, use search.")
    stop = None
    while not stop and hero.turn < end and _needs_rest(hero):
        stop = search_here(hero, min(_TURNS_PER_SEARCH, end - hero.turn), interrupts)
    if hero.vitals.hp > before.hp or hero.vitals.conditions != before.conditions:
        hero.effects.append("recovered")
    left = f" Your status still shows {' '.join(hero.vitals.conditions)}." if hero.vitals.conditions else ""
    return stop or Outcome.success(f"Rested to {hero.vitals.hp}/{hero.vitals.max_hp} HP.{left}")


def _needs_rest(hero: Hero) -> bool:
    """Whether the hero is hurt, or has a condition that time may cure."""
    vitals = hero.vitals
    return vitals.hp < vitals.max_hp or any(each not in _CHOSEN_CONDITIONS for each in vitals.conditions)


def elbereth(hero: Hero, turns: int) -> Outcome:
    """Write Elbereth on the floor, a word that scares most monsters, and rest on it for at most `turns` turns.

    The rest ends once the hero is healed, with no enemy adjacent. A misspelt or worn word is written again.
    """
    end = hero.turn + turns
    dazed = next((each for each in _TOO_DAZED_TO_WRITE if each in hero.vitals.conditions), None)
    if dazed and not stands_on_elbereth(hero):
        message = f"While your status shows {dazed}, the word would hardly ever come out right."
        return Outcome.failed(Code.NOT_READY, message, Action("fight" if hero.monsters.threats(hero.at, 1) else "rest"))
    interrupts = Interrupts(hero, defends=False)
    start_hp = hero.vitals.hp
    has_written = False
    if stop := _step_to_writable_floor(hero) or interrupts.hard_stop():
        return stop
    while True:
        is_blind = "Blind" in hero.vitals.conditions
        is_written = has_written if is_blind else _reads_elbereth(hero)  # a blind hero cannot read it back
        is_alone = not any(_is_hostile(hero.monsters.visible.get(at)) for at in NEIGHBOURS[hero.at])
        if is_written and (hero.turn >= end or (hero.vitals.hp >= hero.vitals.max_hp and is_alone)):
            if hero.vitals.hp > start_hp:
                hero.effects.append("recovered")
            word = "what you could not read" if is_blind else _ELBERETH
            return Outcome.success(f"You stand on {word}, with {hero.vitals.hp}/{hero.vitals.max_hp} HP.")
        hp_lost = hero.console.hp_lost
        if dazed and not is_written:
            return interrupted(Code.CONDITION, f"Stopped: the word has worn away, and your status shows {dazed}.")
        if is_written:
            hero.press("5s" if is_alone and not hero.monsters.threats(hero.at) else "s")
        elif (failure := _write_elbereth(hero)) and not (is_blind and "that is burned" in failure.message):
            return failure
        if is_written and hero.console.hp_lost == hp_lost:
            interrupts.forget_damage()
        has_written = True
        # A blow that comes while the word is being written is to be expected. Any other shows that it is no help.
        if stop := interrupts.check(on_elbereth=True, fighting=not is_written):
            return stop
        for near in hero.monsters.threats(hero.at, 3):
            is_news = not near.announced or distance(near.at, hero.at) == 1  # a known one may be unable to come
            if is_news and not fears_elbereth(near.name, near.glyph.symbol):
                return interrupted(Code.HOSTILE, f"Stopped: the {near.name} does not fear {_ELBERETH}.")


def _reads_elbereth(hero: Hero) -> bool:
    """Look at the floor, and tell whether Elbereth is written there without a mistake."""
    _, underfoot = queries.look_down(hero.console)
    return (underfoot.engraving or "").lower() == _ELBERETH.lower()


def _step_to_writable_floor(hero: Hero, *, is_over_a_pit: bool = False) -> Outcome | None:
    """If the hero is on a fountain, altar or grave, or a pit's edge, step to adjacent floor, where it can write.

    Returns a failure if the hero still cannot write, and otherwise None.
    """
    level = hero.level
    if hero.engulfed:
        return Outcome.failed(Code.GAME_REFUSED, "You are engulfed, and cannot reach the floor.")
    if level.terrain[hero.at] in _UNWRITABLE or is_over_a_pit:
        free = (
            at for at in NEIGHBOURS[hero.at] if level.terrain[at] is Terrain.FLOOR and at not in hero.monsters.visible
        )
        threats = hero.monsters.threats(hero.at)
        if to := min(free, key=lambda at: sum(distance(at, each.at) == 1 for each in threats), default=None):
            step(hero, to)
    if level.terrain[hero.at] in _UNWRITABLE:
        return Outcome.failed(Code.GAME_REFUSED, f"You cannot write on the {level.terrain[hero.at]}, or step off it.")
    return None


def _write_elbereth(hero: Hero) -> Outcome | None:
    """Write Elbereth with a finger. Returns a failure if the game did not allow it."""
    start = len(hero.messages)
    commands.engrave(hero, _ELBERETH, None)
    if any("can't reach the bottom" in message for message in hero.messages[start:]):
        _step_to_writable_floor(hero, is_over_a_pit=True)
        commands.engrave(hero, _ELBERETH, None)
    said = " ".join(hero.messages[start:])
    if hero.console.ended or "You write" in said or "You scrawl" in said:
        return None
    return Outcome.failed(Code.GAME_REFUSED, said or "You cannot write here.")


def _is_hostile(monster: Monster | None) -> bool:
    return monster is not None and monster.attitude == "hostile"

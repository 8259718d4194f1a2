"""Combat: the verbs `attack`, `fight`, `hold` and `flee`."""

import re
from dataclasses import replace

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.worlds.nethack import gear, queries
from outlive.worlds.nethack.actions import commands, swapping
from outlive.worlds.nethack.actions.interrupts import Interrupts, stands_on_elbereth, strike
from outlive.worlds.nethack.actions.walking import Walker, action_at, is_unsteady, step
from outlive.worlds.nethack.bestiary import fears_elbereth
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.dungeon import MINES
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, coords, distance
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.monsters import NEARBY, UNSEEN, Monster
from outlive.worlds.nethack.paths import Routes, passable, path_to
from outlive.worlds.nethack.threats import is_trivial, special_dangers, worst_damage

_MAX_CHASE_STEPS = 25
_PACK_SIZE = 3  # against this many threats, the hero backs into a corridor
_PACK_STEPS = 4  # after a kill, the fight goes on with the rest of a pack that is this near
_MAX_WAIT_TURNS = 7  # for enemies to come closer
_MAX_HIDDEN_TURNS = 3  # for a target that has gone out of sight
_LURE_AGAIN_TURNS = 300  # after a pack did not follow
_MAX_AMBUSH_TURNS = 40  # on the stairs, for a covetous monster
_MAX_STEPS_TO_STAIRS = 20
_ESCAPES = re.compile(r"escapes (up|down)|rises up, through|falls through|jumps into")
_BUILT_UPWARDS = ("Vlad's Tower", "Sokoban")

_MAX_FLIGHT_STEPS = 15
_MAX_STEPS_TO_COVER = 7


def fight(hero: Hero, chosen: int | None, min_health: float = 0.5, *, even_peaceful: bool = False) -> Outcome:
    """Fight the monster on the square `chosen` until it dies or something interrupts.

    With no square, fight the nearest threat, and then any other next to the hero or of its pack. The fight stops when
    the hero is hurt down to the share `min_health` of its hit points.
    """
    outcome = _fight(hero, chosen, Interrupts(hero, min_health=min_health), even_peaceful=even_peaceful)
    _take_up_shield(hero)
    return outcome


def _fight(hero: Hero, chosen: int | None, interrupts: Interrupts, *, even_peaceful: bool) -> Outcome:
    _get_ready(hero)
    if hero.engulfed:
        return _fight_engulfer(hero, interrupts)
    if chosen is None and (stop := _lure(hero, interrupts)):
        return stop
    target = (
        _nearest_in_reach(hero) or hero.monsters.covetous() if chosen is None else hero.monsters.visible.get(chosen)
    )
    if target and target.name == UNSEEN and chosen is None:
        target = hero.monsters.covetous() or target
    if not target:
        return _no_target(hero, chosen)
    if target.attitude == "tame" or (target.attitude == "peaceful" and not even_peaceful):
        how = "Only attack strikes a pet." if target.attitude == "tame" else "To fight it anyway, give peaceful=true."
        message = f"The {target.name} is {target.attitude}. {how}"
        return Outcome.failed(Code.NO_TARGET, message)
    if stop := _leave_elbereth(hero, target, interrupts):
        return stop
    results: list[str] = []
    while target:
        result = (_ambush if target.is_covetous else _fight_one)(hero, target, interrupts)
        if isinstance(result, Outcome):
            status = Status.SUCCESS if results and result.status is Status.FAILED else result.status
            return Outcome(status, result.code, " ".join([*results, result.message]))
        results += [] if result in results and not result.startswith("Killed") else [result]
        target = (_next_adjacent(hero) or _next_of_pack(hero, target, result)) if chosen is None else None
    return Outcome.success(" ".join(results))


def hold(hero: Hero, at: int | None, turns: int) -> Outcome:
    """Go to the square `at`, such as a doorway, and fight whatever comes without leaving it.

    It ends once nothing has come for so many `turns`.
    """
    interrupts = Interrupts(hero)
    _get_ready(hero)
    walker = Walker(hero, lambda square: square == at)
    while at is not None and hero.at != at:
        if stop := walker.advance() or interrupts.check(fighting=True):
            return stop
    kills = 0
    last_fight = hero.turn
    while hero.turn - last_fight < turns:
        target = _next_adjacent(hero)
        if hero.engulfed:
            return _fight_engulfer(hero, interrupts)
        if target and not _could_hit_peaceful(hero):
            if stop := _scuff_elbereth(hero, target):
                return stop
            kills += strike(hero, target.at)
            last_fight = hero.turn
        else:
            hero.press("s")
        # Those that come are expected. Only one with a special attack is news.
        for monster in hero.monsters.threats(hero.at):
            monster.announced |= not special_dangers(monster, hero)
        if stop := interrupts.check(fighting=True):
            return replace(stop, message=f"Killed {kills}. {stop.message}")
    waiting = len(hero.monsters.threats(hero.at))
    message = f"Held {coords(hero.at)}, and killed {kills}." + (f" {waiting} in view will not come." if waiting else "")
    return Outcome.success(message) if kills else Outcome.failed(Code.NO_TARGET, f"Nothing came to {coords(hero.at)}.")


def _get_ready(hero: Hero) -> None:
    swapping.put_back(hero, "weapon")
    _take_up_shield(hero)
    hero.monsters.announce(hero.at)  # within a plan or a fallback, no observation has announced them
    if hero.knowledge.can_enhance:
        hero.knowledge.can_enhance = False
        queries.advance_skills(hero.console)


def _take_up_shield(hero: Hero) -> None:
    """Wear again a shield that made way for a mattock, unless that would give a monster a free blow."""
    if not hero.monsters.threats(hero.at, within=2):
        swapping.put_back(hero, "shield")


def _next_adjacent(hero: Hero) -> Monster | None:
    """The adjacent threat to strike next: a thief, or else the one that hits hardest. Never one that would petrify.

    Of several marks that an invisible monster has left, the newest is where it stands.
    """
    is_armed = gear.in_use(hero.inventory, "weapon") is not None
    near = (each for each in hero.monsters.threats(hero.at, within=1) if is_armed or not _petrifies(each))
    return max(
        near, key=lambda each: (each.is_thief, _petrifies(each), worst_damage(each.name), each.met_turn), default=None
    )


def _next_of_pack(hero: Hero, last: Monster, result: str) -> Monster | None:
    """After a kill, the nearest threat if it is close, and is trivial or of the kind that was just killed."""
    near = hero.monsters.threats(hero.at, within=_PACK_STEPS) if result.startswith("Killed") else []
    is_no_worse = all(each.name == last.name or is_trivial(each, hero) for each in near)
    return near[0] if near and is_no_worse else None


def _leave_elbereth(hero: Hero, target: Monster, interrupts: Interrupts) -> Outcome | None:
    """Step off Elbereth, or else rub it out, before striking a monster that fears it, since that costs alignment."""
    if not _would_be_hypocrisy(hero, target):
        return None
    path = path_to(hero, lambda at: at != hero.at and distance(at, target.at) == 1)
    if path and len(path) == 1 and path[0] not in hero.monsters.visible and not is_unsteady(hero):
        step(hero, path[0])
        hero.query_details(inventory=False)
    return _scuff_elbereth(hero, target) or interrupts.check(fighting=True)


def _scuff_elbereth(hero: Hero, target: Monster) -> Outcome | None:
    """Rub Elbereth out, if striking the target from it would cost alignment. Returns a failure if it will not rub."""
    if not _would_be_hypocrisy(hero, target):
        return None
    if hero.underfoot.is_lasting:
        message = "To strike from this Elbereth would erase it, and cost alignment. Step off it, or rest on it."
        return Outcome.failed(Code.TOO_DANGEROUS, message, Action("elbereth"))
    commands.engrave(hero, "x", None)
    hero.query_details(inventory=False)
    return None


def _would_be_hypocrisy(hero: Hero, target: Monster) -> bool:
    return stands_on_elbereth(hero) and fears_elbereth(target.name, target.glyph.symbol)


def _ambush(hero: Hero, target: Monster, interrupts: Interrupts) -> Outcome | str:
    """Fight a covetous monster on the stairs, where it would go to heal, and by which it would escape.

    If they are near, the hero takes them first, since the monster follows it anywhere.
    """
    way_in = Terrain.STAIRS_DOWN if hero.level.branch in _BUILT_UPWARDS else Terrain.STAIRS_UP
    stairs = set(hero.level.find(way_in))
    walker = Walker(hero, lambda at: at in stairs or (target.at in stairs and distance(at, target.at) == 1))
    route = path_to(hero, stairs.__contains__)
    steps_left = len(route) + 2 if route and len(route) <= _MAX_STEPS_TO_STAIRS else 0
    while steps_left and hero.at not in stairs and target.at not in stairs and not walker.advance():
        steps_left -= 1
        if stop := interrupts.check(fighting=True):
            return stop
    waited, first_message = 0, len(hero.messages)
    while waited < _MAX_AMBUSH_TURNS:
        said = hero.messages[first_message:]
        if escape := next((each for each in said if target.name in each and _ESCAPES.search(each)), None):
            hero.monsters.forget(target)
            return Outcome.failed(Code.NO_TARGET, f"{escape} It has left this level.")
        near = hero.monsters.threats(hero.at, within=1)
        # It may have turned invisible, and searching then marks where it stands.
        felt = (each for each in map(hero.monsters.visible.get, NEIGHBOURS[hero.at]) if each and each.name == UNSEEN)
        foe = (
            target
            if target in near
            else max(felt, key=lambda each: each.met_turn, default=None) or _next_adjacent(hero)
        )
        if hero.engulfed:
            return _fight_engulfer(hero, interrupts)
        if foe and not _could_hit_peaceful(hero):
            waited = 0
            if strike(hero, foe.at) and (foe is target or foe.name == UNSEEN):
                return f"Killed {foe.title}."
        elif hero.at in stairs or walker.advance():
            waited += 1
            hero.press("s")
        if stop := interrupts.check(fighting=True):
            return stop
    if hero.at in stairs:
        hero.monsters.forget(target)
        return Outcome.failed(
            Code.NO_TARGET, f"There is no sign of {target.title} at the stairs. It may have taken them."
        )
    message = f"No known route leads to the {way_in}, where {target.title} heals."
    return Outcome.failed(Code.NO_PATH, message)


def _fight_one(hero: Hero, target: Monster, interrupts: Interrupts) -> Outcome | str:
    """Chase and attack one monster, until it dies, is lost from view or something interrupts.

    Returns a sentence on how it went if the hero may go on to another monster, and otherwise the action's outcome.
    """
    walker = Walker(hero, lambda at: distance(at, target.at) == 1)
    first_message = len(hero.messages)
    chase_steps = 0
    hidden_turns = 0
    has_waited = False
    has_struck = False
    while True:
        angered = (each for each in hero.monsters.threats(hero.at, within=2) if each.name == target.name)
        if target.attitude == "peaceful" and hero.monsters.visible.get(target.at) is not target:
            target = next(angered, target)
        gap = distance(hero.at, target.at)
        turn = hero.turn
        if hero.monsters.visible.get(target.at) is not target:
            deaths = (f"{target.name} is killed", f"{target.name} is destroyed")
            if any(death in message for message in hero.messages[first_message:] for death in deaths):
                return f"The {target.name} was killed."
            hidden_turns += 1
            if hidden_turns > _MAX_HIDDEN_TURNS or target.passive or hero.monsters.threats(hero.at, 2):
                gone = f"The {target.name} is no longer in view."
                return gone if has_struck or hero.monsters.threats(hero.at, 1) else Outcome.failed(Code.NO_TARGET, gone)
            hero.press("s")  # it is most often just round a corner, and coming
        elif _could_hit_peaceful(hero):
            hero.press("s")
        elif not target.is_thief and any(each.is_thief for each in hero.monsters.threats(hero.at, within=1)):
            return f"Left the {target.name}, as a thief is next to you."
        elif target.attitude == "peaceful" and hero.monsters.sees_the_watch:
            return Outcome.failed(Code.TOO_DANGEROUS, "The watch is looking on, and would attack you for it.")
        elif gap == 1:
            has_struck = True
            last_message = len(hero.messages)
            if strike(hero, target.at):
                stop = interrupts.check(fighting=True)
                report = f"Killed the {target.name}."
                return Outcome(stop.status, stop.code, f"{report} {stop.message}") if stop else report
            said = " ".join(hero.messages[last_message:])
            holders = (each for each in hero.monsters.threats(hero.at, within=1) if f"from {each.title}!" in said)
            if "You cannot escape" in said and (holder := next(holders, None)) and holder is not target:
                return _fight_one(hero, holder, interrupts)  # a held hero can strike nothing else
            if hero.turn == turn and ("You cannot" in said or "no way to attack" in said):
                return Outcome.failed(Code.GAME_REFUSED, said)
        elif hero.monsters.threats(hero.at, within=1):
            return f"Left the {target.name}, as another hostile is next to you."
        elif gap == 2 and not has_waited and target.is_threat:
            has_waited = True  # let it come, and strike first
            hero.press("s")
        else:
            chase_steps += 1
            if chase_steps > _MAX_CHASE_STEPS:
                return Outcome.failed(Code.NO_PATH, f"The {target.name} keeps away from you.")
            stop = walker.advance()
            if stop and stop.code == Code.NO_PATH and hero.level.branch == MINES:
                stop = _step_into_the_dark(hero, target)
            if stop:
                message = f"Cannot reach the {target.name} at {coords(target.at)}. {stop.message}"
                return Outcome.failed(stop.code, message, *stop.alternatives)
        if stop := interrupts.check(fighting=True):
            return stop
        if hero.engulfed:
            return _fight_engulfer(hero, interrupts)


def _step_into_the_dark(hero: Hero, target: Monster) -> Outcome | None:
    """Step towards a monster that is seen across unlit ground, taking the unseen squares between for floor."""
    gap = distance(hero.at, target.at)
    between = (at for at in hero.level.unseen if distance(hero.at, at) + distance(at, target.at) <= gap + 2)
    return Walker(hero, lambda at: distance(at, target.at) == 1, dict.fromkeys(between, 2)).advance()


def _petrifies(monster: Monster) -> bool:
    """Whether the monster is a cockatrice or a chickatrice, whose touch turns the hero to stone."""
    return "atrice" in monster.name


def _could_hit_peaceful(hero: Hero) -> bool:
    """Whether an attack could go astray into a peaceful monster, because the hero is stunned or confused."""
    near = (hero.monsters.visible.get(at) for at in NEIGHBOURS[hero.at])
    return is_unsteady(hero) and any(monster and monster.attitude == "peaceful" for monster in near)


def _fight_engulfer(hero: Hero, interrupts: Interrupts) -> Outcome:
    """Attack the monster that has engulfed the hero, until the hero is free or something interrupts."""
    has_killed = False
    while hero.engulfed:
        has_killed = strike(hero, NEIGHBOURS[hero.at][0])
        if stop := interrupts.check(fighting=True):
            return stop
    return Outcome.success(f"{'Killed it. ' if has_killed else ''}You are no longer engulfed.")


def _lure(hero: Hero, interrupts: Interrupts) -> Outcome | None:
    """Draw a pack into a corridor, and wait for it. If it does not follow, as when it is asleep, go back to it.

    Returns the outcome of an event that interrupted this, and otherwise None.
    """
    tracker, start = hero.monsters, hero.at
    will_follow = tracker.lured_turn is None or hero.turn - tracker.lured_turn > _LURE_AGAIN_TURNS
    if stop := (_take_cover(hero, interrupts) if will_follow else None):
        return stop
    has_backed_off = hero.at != start
    if stop := _await_approach(hero, interrupts, is_expecting=has_backed_off, holds_cover=will_follow):
        return stop
    if not has_backed_off or tracker.threats(hero.at, within=2):
        return None
    tracker.lured_turn = hero.turn
    walker = Walker(hero, start.__eq__)
    while hero.at != start and not tracker.threats(hero.at) and not walker.advance():
        if stop := interrupts.check(fighting=True):
            return stop
    return None


def _take_cover(hero: Hero, interrupts: Interrupts) -> Outcome | None:
    """If three or more threats are near, walk the hero into a nearby corridor, where few can attack at once.

    Returns the outcome of an event that interrupted the walk, and otherwise None.
    """
    pack = hero.monsters.threats(hero.at)
    is_pack = len(pack) >= _PACK_SIZE and not all(is_trivial(monster, hero) for monster in pack)
    route = _route_to_cover(hero) if is_pack else []
    for to in reversed(route):
        monster = hero.monsters.visible.get(to)
        if is_unsteady(hero) or distance(hero.at, to) != 1 or (monster and monster.attitude != "tame"):
            break
        step(hero, to)
        if stop := interrupts.check(fighting=True):
            return stop
    return None


def _await_approach(hero: Hero, interrupts: Interrupts, *, is_expecting: bool, holds_cover: bool) -> Outcome | None:
    """Wait a few turns for enemies to come, if no route leads to them or the hero `holds_cover` against several.

    A hero that `is_expecting` them waits even if none is in view. Returns the outcome of an interruption, if any.
    """
    for _ in range(_MAX_WAIT_TURNS):
        threats = hero.monsters.threats(hero.at)
        is_besieged = len(threats) > 1 and _is_cover(hero, hero.at) and distance(hero.at, threats[0].at) > 1
        if not (threats or is_expecting) or (threats and not (holds_cover and is_besieged) and _nearest_in_reach(hero)):
            break
        hero.press("s")
        if stop := interrupts.check(fighting=True):
            return stop
    return None


def _nearest_in_reach(hero: Hero) -> Monster | None:
    """The hostile monster that the hero can walk to soonest, or None. Passive monsters are left out.

    A cockatrice, whose touch kills, is chosen only if there is no other.
    """
    threats = {monster.at: monster for monster in hero.monsters.threats(hero.at, within=80)}
    threats = {at: each for at, each in threats.items() if not _petrifies(each)} or threats
    path = path_to(hero, lambda at: any(near in threats for near in NEIGHBOURS[at])) if threats else None
    if path is None:
        return None
    return next(threats[near] for near in NEIGHBOURS[path[0] if path else hero.at] if near in threats)


def _no_target(hero: Hero, chosen: int | None) -> Outcome:
    """Build the failed outcome that says why `fight` found nobody. `chosen` is the square that it named, if any."""
    if chosen is not None:
        return Outcome.failed(Code.NO_TARGET, f"No monster is at {coords(chosen)}.")
    if threats := hero.monsters.threats(hero.at, within=80):
        return Outcome.failed(Code.NO_PATH, f"No known route leads to the {threats[0].name}.", Action("explore"))
    if passive := [monster for monster in hero.monsters.visible.values() if monster.attitude == "hostile"]:
        message = f"Only a passive monster is in view, the {passive[0].name}. To fight it, give its square."
        return Outcome.failed(Code.NO_TARGET, message)
    return Outcome.failed(Code.NO_TARGET, "No hostile monster is in view.")


def attack(hero: Hero, at: int) -> Outcome | None:
    """Attack the square `at` once. Returns a failure if it is not next to the hero, and otherwise None."""
    if hero.engulfed:  # every direction hits the engulfer
        at = NEIGHBOURS[hero.at][0]
    if distance(hero.at, at) != 1:
        message = f"{coords(at)} is not next to you; you are at {coords(hero.at)}."
        return Outcome.failed(
            Code.NOT_ADJACENT, message, action_at("fight" if at in hero.monsters.visible else "move", at)
        )
    strike(hero, at)
    return None


def flee(hero: Hero) -> Outcome:
    """Run from the nearby threats, until they are left behind, the hero is cornered, or 15 steps are taken."""
    interrupts = Interrupts(hero)
    steps_taken = 0
    pursuers = hero.monsters.threats(hero.at)
    if not pursuers:
        return Outcome.failed(Code.NO_TARGET, "No hostile monster is near.")
    while steps_taken < _MAX_FLIGHT_STEPS and min(distance(m.at, hero.at) for m in pursuers) <= NEARBY:
        start = hero.at
        to = _step_away(hero, [monster.at for monster in pursuers])
        said = "" if to is None else " ".join(step(hero, to))
        if stop := interrupts.check(fighting=True):
            return stop
        if hero.at == start and "The door" not in said:
            if steps_taken:
                break
            return Outcome.failed(Code.PATH_BLOCKED, f"You cannot get further away. {said}".strip(), Action("fight"))
        steps_taken += 1
        pursuers = hero.monsters.threats(hero.at) or pursuers
    near = hero.monsters.threats(hero.at)
    after = f"The {near[0].name} is {distance(near[0].at, hero.at)} away." if near else "No hostile is near."
    return Outcome.success(f"Fled to {coords(hero.at)}. {after}")


def _step_away(hero: Hero, pursuers: list[int]) -> int | None:
    """The adjacent square to which the hero should step to flee, or None if staying is as good.

    `pursuers` are the squares of the monsters to flee from.
    """

    def gap(at: int) -> int:
        return min(distance(at, pursuer) for pursuer in pursuers)

    routes = Routes(hero)
    best = hero.at
    for at, cost in routes:
        if cost > 9:  # also rules out any route through a monster or a trap
            break
        if gap(at) > gap(best) and gap(routes.path(at)[-1]) >= gap(hero.at):
            best = at
    return None if best == hero.at else routes.path(best)[-1]


def _is_cover(hero: Hero, at: int) -> bool:
    """Whether the square is like a corridor: it has at most two open neighbours, so few monsters can attack at once."""
    level = hero.level
    return level.terrain[at] is not Terrain.CLOSED_DOOR and sum(passable(level, near) for near in NEIGHBOURS[at]) <= 2


def _route_to_cover(hero: Hero) -> list[int]:
    """The route to a nearby corridor that the hero can reach before any threat, with the next step last.

    Empty if none.
    """
    routes = Routes(hero)
    enemies = [monster.at for monster in hero.monsters.threats(hero.at)]
    for at, cost in routes:
        if cost > _MAX_STEPS_TO_COVER:
            break
        if _is_cover(hero, at) and all(distance(at, enemy) > cost for enemy in enemies):
            return routes.path(at)
    return []

"""Staying alive: prayer, retreat, fighting and food."""

import re
from collections.abc import Iterator

from outlive.core.action import Action
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.expert.picture import Picture, at, difficulty
from outlive.worlds.nethack.hazards import is_near_death, turns_until_prayer
from outlive.worlds.nethack.state import Entity

_DESPERATE_GAP_TURNS, _FAINTING_GAP_TURNS, _WEAK_GAP_TURNS = 150, 400, 1100
_CROWD, _SURROUNDED = 6, 4
_WEAPON_WAND = re.compile("wand of (sleep|striking|fire|cold|lightning|magic missile|death|teleportation)")
_NEAR_STAIRS, _MOST_RETREATS = 8, 4
_ANSWERS = {"who are you": "Agent", "do you wish?": "blessed +2 gray dragon scale mail"}
_WARD = Action("elbereth", {"turns": 40})


def answer(now: Picture) -> Iterator[Action]:
    if prompt := now.state.prompt:
        known = (text for question, text in _ANSWERS.items() if question in prompt.text.lower())
        yield Action("answer", {"text": next(known, "n" if prompt.kind == "choice" else "cancel")})


def pray(now: Picture) -> Iterator[Action]:
    vitals = now.state.vitals
    is_heard = "an angry god" not in now.state.memory.traits
    is_safe = is_heard and not turns_until_prayer(now.state, now.turn)
    if now.has("Stone"):
        yield from (Action("eat", {"item": item.letter}, force=True) for item in now.carried("lizard"))
    if now.has("Stone", "Slime", "Strngl", "FoodPois", "TermIll"):
        yield Action("pray")
    if vitals.hunger in ("Weak", "Fainting"):
        if not now.threats(1):
            yield from _from_pack(now)
        # Each turn of waiting makes the prayer safer, and Weak does little harm.
        is_due = now.since_prayer > (_FAINTING_GAP_TURNS if vitals.hunger == "Fainting" else _WEAK_GAP_TURNS)
        if is_heard and (is_due or (is_safe and now.threats(5))):
            yield Action("pray", force=True)
        yield from _from_pack(now)
    is_failing = is_near_death(now.state) and vitals.hit_dice is None
    if is_safe and ((is_failing and now.threats(7)) or "lycanthropy" in now.state.memory.traits):
        yield Action("pray")


def retreat(now: Picture) -> Iterator[Action]:
    state, threats = now.state, now.threats(6)
    was_hit = now.outcome is not None and now.outcome.code == "DAMAGED"
    if not (threats or was_hit) or state.vitals.hit_dice is not None or not _is_outmatched(now):
        return
    if now.health < 0.3:
        yield from (Action("quaff", {"item": item.letter}) for item in state.inventory if "healing" in item.name)
    yield from _by_stairs(now, 0)
    if now.health < 0.4 and (now.fearless(3) or now.has("Blind") or is_near_death(state)):
        yield from now.dig_down()
    is_dazed = now.has("Stun", "Conf", "Hallu") or (now.has("Blind") and len(now.threats(1)) < 2)
    is_futile = now.fearless(3) or is_dazed or any(not each.distance for each in threats)
    is_shot = now.last.verb == "elbereth" and was_hit and (state.underfoot.engraving or "").lower() == "elbereth"
    if threats and not is_futile and not is_shot:
        yield _WARD
    if is_near_death(state) and now.since_prayer > _DESPERATE_GAP_TURNS:
        yield Action("pray")
    if len(now.threats(1)) <= 1 and not any("fast" in each.note for each in now.threats(2)):
        yield from _by_stairs(now, _NEAR_STAIRS)
    yield from _wands(now, now.fearless(4) or now.threats(4))


def _by_stairs(now: Picture, within: int) -> Iterator[Action]:
    """Few monsters follow. Up is to known ground, and down is better only than staying."""
    retreats, level = now.notebook.retreats, now.state.position.level
    if retreats[level] >= _MOST_RETREATS and now.health > 0.25:
        return  # they only wait at the stairs
    for name, verb in (("staircase up", "ascend"), ("staircase down", "descend")):
        is_near = now.state.underfoot.terrain == name or any(each.distance <= within for each in now.features(name))
        if is_near and now.state.vitals.depth > 1 and (within or verb == "ascend"):
            retreats[level] += 1
            yield Action(verb)


def _is_outmatched(now: Picture) -> bool:
    """Whether two or three bad turns could kill. Once on Elbereth it stays, until well clear of that."""
    vitals = now.state.vitals
    blows = sorted((_blow(each) * (1 if each.distance <= 2 else 0.4) for each in now.threats(6)), reverse=True)
    if len(now.threats(1)) >= _SURROUNDED and vitals.hp < 1.5 * sum(blows) and not now.fearless(2):
        return True
    danger = sum(blows[:3]) * (1 if vitals.armor_class > 2 else 0.8)
    least = min(0.6 * vitals.max_hp, max(0.33 * vitals.max_hp, 6, 2.2 * danger))
    return vitals.hp <= (min(0.85 * vitals.max_hp, 1.6 * least) if now.last.verb == "elbereth" else least)


def _blow(monster: Entity) -> float:
    """Roughly the damage of a bad turn."""
    return (2 + 1.3 * difficulty(monster)) * (1.4 if "fast" in monster.note or "hard" in monster.note else 1)


def _wands(now: Picture, threats: list[Entity]) -> Iterator[Action]:
    """A wand that is any use says what it is when zapped, so an unknown one gets one try."""
    wands = now.carried("wand") if threats and threats[0].distance and not now.has("Blind") else []
    for wand in sorted(wands, key=lambda wand: "wand of" not in wand.name):
        is_known = _WEAPON_WAND.search(wand.name) and not any("Nothing happens" in each for each in now.state.messages)
        if wand.name not in now.notebook.zapped and (is_known or "wand of" not in wand.name):
            now.notebook.zapped |= set() if is_known else {wand.name}
            yield at("shoot", threats[0], item=wand.letter)
        elif now.last.params.get("item") == wand.letter:
            now.notebook.zapped.add(wand.name)


def fight(now: Picture) -> Iterator[Action]:
    if now.health == 1 and any("hallucinated" in each.name for each in now.threats(1)):
        return  # it may be a shopkeeper
    weapon = gear.in_use(now.state.inventory, "weapon")
    if not weapon and now.state.vitals.hit_dice is None and gear.in_slot(now.state.inventory, "weapon"):
        yield Action("wield", {"item": gear.in_slot(now.state.inventory, "weapon")[0].letter})
    near = [each for each in now.threats(1) if weapon or "atrice" not in each.name]
    for monster in sorted(near, key=lambda each: -_blow(each) - 50 * ("steals what" in each.note)):
        is_named = len(near) > 1 or "atrice" in monster.name
        yield at("fight", monster, force=True) if monster.distance and is_named else Action("fight", force=True)
        yield at("attack", monster, force=True)
    coming = [each for each in now.threats(5) if not _is_best_left(each, now) and not now.has("Hallu")]
    if coming and len(now.threats(9)) < _CROWD:
        yield at("fight", coming[0]) if len(coming) < len(now.threats(5)) else Action("fight")
    elif coming and now.last.verb != "search" and not (now.outcome and now.outcome.code == "PATH_BLOCKED"):
        yield Action("search", {"turns": 3})  # in a crowd, let them come


def _is_best_left(monster: Entity, now: Picture) -> bool:
    # To wait two squares off gives the first blow, and to walk by gives it to her.
    is_thief = ("nymph" in monster.name and monster.distance > 2) or "leprechaun" in monster.name
    is_slow_and_strong = "slow" in monster.note and difficulty(monster) > now.state.vitals.xp_level + 2
    return is_thief or is_slow_and_strong or monster.symbol in "mcu;"


def eat(now: Picture) -> Iterator[Action]:
    hunger = now.state.vitals.hunger
    if hunger != "Satiated" and (hunger or now.health > 0.5) and now.noted("safe to eat", 20):
        yield Action("forage")
    if hunger == "Hungry":
        yield from _from_pack(now, tripe=False)


def _from_pack(now: Picture, *, tripe: bool = True) -> Iterator[Action]:
    foods = sorted((*now.carried("snack"), *now.carried("meal")), key=lambda item: "tripe" in item.name)
    yield from (Action("eat", {"item": item.letter}) for item in foods if tripe or "tripe" not in item.name)


def heal(now: Picture) -> Iterator[Action]:
    is_dazed = now.has("Blind", "Conf", "Stun", "Hallu")
    horns = (item for item in now.carried("cure") if is_dazed and "horn" in item.name and not gear.is_cursed(item.name))
    yield from (Action("apply", {"item": horn.letter}) for horn in horns if now.turn % 4)
    if now.health < 0.5 and not is_dazed and now.state.vitals.hit_dice is None:
        yield Action("elbereth", {"turns": 150})
    if now.health < (0.65 if now.is_haunted else 0.85) or is_dazed:
        yield Action("rest", {"turns": 200})

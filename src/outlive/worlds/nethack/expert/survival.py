"""The expert's tactics for staying alive: prayer, retreat, fighting, food and rest."""

import re
from collections.abc import Iterator

from outlive.core.action import Action
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.dungeon import MINES, SOKOBAN
from outlive.worlds.nethack.expert.view import View, aimed_at, difficulty
from outlive.worlds.nethack.hazards import DEADLY, is_near_death, turns_until_prayer
from outlive.worlds.nethack.state import Entity
from outlive.worlds.nethack.threats import safe_hp

# The turns that must have passed since the last prayer, for each kind of trouble.
_DESPERATE_GAP_TURNS = 150
_LIKELY_GAP_TURNS = 500  # a prayer is then likelier to work than Elbereth is to be spelt right
_FAINTING_GAP_TURNS = 400
_WEAK_GAP_TURNS = 850

_MAX_STAKE = 0.9  # of the hit points, that a fight with several monsters may be expected to cost
_CROWD = 6  # among this many threats, the hero waits for them to come
_REST_BELOW = 0.8
_SURROUNDED = 4  # adjacent threats
_WEAPON_WAND = re.compile("wand of (sleep|striking|fire|cold|lightning|magic missile|death|teleportation)")
_NEAR_STAIRS_STEPS = 8
_MAX_RETREATS = 4  # from one level
_ANSWERS = {"who are you": "Agent", "do you wish?": "blessed +2 gray dragon scale mail"}


def answer(view: View) -> Iterator[Action]:
    """If the game is asking a question, yield the `answer` action for it.

    The expert has fixed answers for its name and for a wish. To anything else it says no, or cancels.
    """
    if prompt := view.state.prompt:
        known = (text for question, text in _ANSWERS.items() if question in prompt.text.lower())
        if view.notebook.is_diving and "who are you" in prompt.text.lower():
            yield Action("answer", {"text": "Croesus"})  # the vault's guard then leaves the hero to dig on
        yield Action("answer", {"text": next(known, "n" if prompt.kind == "choice" else "cancel")})


def pray(view: View) -> Iterator[Action]:
    """If the hero is starving, near death or gravely ill, yield the `eat` and `pray` actions that could save it."""
    vitals = view.state.vitals
    god_listens = {"an angry god", "bad alignment"}.isdisjoint(view.state.memory.traits) and view.state.memory.luck >= 0
    is_safe = god_listens and not turns_until_prayer(view.state, view.turn)
    if view.has("Stone"):
        yield from (Action("eat", {"item": item.letter}, force=True) for item in view.carried("lizard"))
    if view.has(*DEADLY) or (vitals.hunger == "Fainting" and view.health < 0.5 and view.threats(1)):
        yield Action("pray")
    if vitals.hunger in ("Weak", "Fainting"):
        if not view.threats(1):
            yield from _eat_from_inventory(view)
        # Each turn of waiting makes the prayer safer, but to faint in a fight is death.
        is_due = view.turns_since_prayer > (_FAINTING_GAP_TURNS if vitals.hunger == "Fainting" else _WEAK_GAP_TURNS)
        if (is_due and (god_listens or vitals.hunger == "Fainting")) or (is_safe and view.threats(5)):
            yield Action("pray", force=True)
        yield from _eat_from_inventory(view)
    is_failing = is_near_death(view.state) and vitals.hit_dice is None
    if is_safe and ((is_failing and view.threats(7)) or "lycanthropy" in view.state.memory.traits):
        yield Action("pray")


def retreat(view: View) -> Iterator[Action]:
    """If the hero may lose a fight, yield the ways out: a potion, stairs, digging, Elbereth, prayer or a wand."""
    state = view.state
    if view.last_code == Code.NEWS and "around you" in " ".join(state.messages):
        yield Action("elbereth", {"turns": 1})  # an eel that is scared lets go before it can drown the hero
    threats = view.threats(6)
    was_hit = view.last_code == Code.DAMAGED
    if not (threats or was_hit) or state.vitals.hit_dice is not None or not _is_outmatched(view):
        return
    if view.health < 0.3:
        yield from (Action("quaff", {"item": item.letter}) for item in state.inventory if "healing" in item.name)
    yield from _escape_by_stairs(view, 0)
    if is_near_death(state) and view.threats(1) and view.turns_since_prayer > _LIKELY_GAP_TURNS:
        yield Action("pray")
    if view.health < 0.4 and (view.fearless(3) or view.has("Blind") or is_near_death(state)):
        yield from view.dig_down()
    is_dazed = view.has("Stun", "Conf", "Hallu") or (view.has("Blind") and len(view.threats(1)) < _SURROUNDED)
    is_engulfed = any(not each.distance for each in threats)
    is_on_elbereth = (state.underfoot.engraving or "").lower() == "elbereth"
    was_hit_on_elbereth = (
        view.last.verb == "elbereth" and was_hit and is_on_elbereth and not view.threats(1) and view.health > 0.5
    )
    # Even with a fearless monster near, writing the word once scatters a crowd of others.
    scatters_a_crowd = len(view.threats(1)) - len(view.fearless(1)) >= 2 and not is_on_elbereth
    if threats and (scatters_a_crowd or not view.fearless(3)) and not (is_dazed or is_engulfed or was_hit_on_elbereth):
        yield Action("elbereth", {"turns": 200})
    if is_near_death(state) and view.turns_since_prayer > _DESPERATE_GAP_TURNS:
        yield Action("pray", force=bool(view.threats(1)))
    if not view.threats(1) and not any("fast" in each.note for each in view.threats(2)):
        yield from _escape_by_stairs(view, _NEAR_STAIRS_STEPS)
    if view.health < 0.5 or any(map(view.is_deadly, view.fearless(4))):
        yield from _zap_wands(view, sorted(view.fearless(4) or view.threats(4), key=difficulty, reverse=True))


def _escape_by_stairs(view: View, within: int) -> Iterator[Action]:
    """Yield `ascend`, then `descend`, for stairs at most `within` steps away, as a way to flee a fight.

    `descend` is left out when `within` is 0. Each proposal is counted in the notebook, to limit retreats from a level.
    """
    retreats = view.notebook.retreats
    level = view.state.position.level
    if retreats[level] >= _MAX_RETREATS and view.health > 0.25:
        return  # fleeing again is no use, as the monsters just wait at the stairs
    if view.threats(1) and view.state.underfoot.terrain in ("pit", "spiked pit", "bear trap", "web"):
        return
    for name, verb in (("staircase up", "ascend"), ("staircase down", "descend")):
        is_near = view.state.underfoot.terrain == name or any(each.distance <= within for each in view.features(name))
        if is_near and view.state.vitals.depth > 1 and (within or verb == "ascend"):
            retreats[level] += 1
            yield Action(verb)


def _is_outmatched(view: View) -> bool:
    """Whether the hero has so few hit points that two or three unlucky turns against the nearby monsters could kill it.

    After the verb `elbereth` more hit points are needed, so that the hero keeps sheltering until it is well healed.
    """
    vitals = view.state.vitals
    near = view.threats(1)
    if len(near) >= _SURROUNDED and vitals.hp < 1.5 * sum(map(_turn_damage, near)):
        return True
    if any(map(view.is_deadly, near)) or (len(near) > 1 and view.cost_of_fight(near) > _MAX_STAKE * vitals.hp):
        return True
    least_hp = max(0.35 * vitals.max_hp, 7, safe_hp((each.name for each in view.threats(4)), vitals))
    if view.last.verb == "elbereth":
        least_hp = min(0.9 * vitals.max_hp, 1.6 * least_hp)
    return vitals.hp <= least_hp and vitals.hp < vitals.max_hp


def _turn_damage(monster: Entity) -> float:
    """Estimate the hit points that this monster could take from the hero in one unlucky turn."""
    damage = 2 + 1.3 * difficulty(monster)
    return damage * 1.4 if "fast" in monster.note or "hard" in monster.note else damage


def _zap_wands(view: View, threats: list[Entity]) -> Iterator[Action]:
    """Yield a `shoot` action at the first of `threats` for each wand that may be a weapon, identified wands first.

    An unidentified wand is noted in the notebook as zapped, so that it gets only one try.
    """
    if not threats or not threats[0].distance or view.has("Blind"):
        return
    did_nothing = any("Nothing happens" in message for message in view.state.messages)
    for wand in sorted(view.carried("wand"), key=lambda wand: "wand of" not in wand.name):
        is_known = _WEAPON_WAND.search(wand.name) and not did_nothing
        if wand.name not in view.notebook.zapped and (is_known or "wand of" not in wand.name):
            if not is_known:
                view.notebook.zapped.add(wand.name)
            yield aimed_at("shoot", threats[0], force=True, item=wand.letter)
        elif view.last.params.get("item") == wand.letter:
            view.notebook.zapped.add(wand.name)


def fight(view: View) -> Iterator[Action]:
    """Yield the actions for a fight: wield a weapon, attack the worst adjacent threat, or meet one that is coming."""
    if view.health == 1 and any("hallucinated" in each.name for each in view.threats(1)):
        return  # it may be a shopkeeper
    weapon = any("(weapon in" in item.name for item in view.state.inventory)
    weapons = gear.in_slot(view.state.inventory, "weapon")
    if not weapon and weapons and view.state.vitals.hit_dice is None:
        yield Action("wield", {"item": weapons[0].letter})
    near = [each for each in view.threats(1) if weapon or "atrice" not in each.name]  # never touch one bare-handed
    for monster in sorted(near, key=_priority, reverse=True):
        needs_square = len(near) > 1 or "atrice" in monster.name
        if monster.distance and needs_square:
            yield aimed_at("fight", monster, force=True)
        else:
            yield Action("fight", force=True)
        yield aimed_at("attack", monster, force=True)
    coming = [each for each in view.threats(5) if not _should_avoid(each, view) and not view.has("Hallu")]
    if coming and len(view.threats(9)) < _CROWD:
        yield aimed_at("fight", coming[0]) if len(coming) < len(view.threats(5)) else Action("fight")
    elif coming and view.state.memory.branch == SOKOBAN:  # its zoo is asleep, and must be fought one by one
        yield aimed_at("fight", coming[0]) if view.health > 0.8 else Action("rest")
    elif coming and view.has_stairs_down and view.state.memory.branch == MINES:
        return  # the plan leads away, and to wait would only let the crowd grow
    elif coming and view.last.verb != "search" and view.last_code != Code.PATH_BLOCKED:
        yield Action("search", {"turns": 3})  # in a crowd, let them come


def _priority(monster: Entity) -> float:
    """Score how urgent it is to kill this monster: its damage, plus much more if it steals or summons."""
    return _turn_damage(monster) + (50 if "steals what" in monster.note or monster.name.startswith("were") else 0)


def _should_avoid(monster: Entity, view: View) -> bool:
    """Whether the hero should not go after this monster.

    That is so of a thief, a deadly or a slow but strong monster, and of mimics, cockatrices, unicorns and eels.
    """
    # A nymph within two squares is fought: waiting gives the hero the first blow, and walking past gives it to her.
    is_thief = ("nymph" in monster.name and monster.distance > 2) or "leprechaun" in monster.name
    is_slow_and_strong = "slow" in monster.note and difficulty(monster) > view.state.vitals.xp_level + 2
    return is_thief or is_slow_and_strong or monster.symbol in "mcu;" or view.is_deadly(monster)


def eat(view: View) -> Iterator[Action]:
    """Yield `forage` if a safe corpse is near and the hero is not Satiated, then carried food if it is Hungry."""
    hunger = view.state.vitals.hunger
    if hunger != "Satiated" and (hunger or view.health > 0.5) and view.has_item_noted("safe to eat", 20):
        yield Action("forage")
    if hunger == "Hungry":
        yield from _eat_from_inventory(view, tripe=False)


def _eat_from_inventory(view: View, *, tripe: bool = True) -> Iterator[Action]:
    """Yield an `eat` for each food in the inventory. Tripe comes last, or is left out if `tripe` is false."""
    foods = sorted((*view.carried("snack"), *view.carried("meal")), key=lambda item: "tripe" in item.name)
    yield from (Action("eat", {"item": item.letter}) for item in foods if tripe or "tripe" not in item.name)


def heal(view: View) -> Iterator[Action]:
    """If the hero is hurt, blind or dazed, yield the ways to recover: a unicorn horn, Elbereth, and rest."""
    is_dazed = view.has("Blind", "Conf", "Stun", "Hallu")
    if is_dazed and view.turn % 4:  # skipping every fourth turn lets the hero do something else if the horn fails
        for item in view.carried("cure"):
            if "horn" in item.name and not gear.is_cursed(item.name):
                yield Action("apply", {"item": item.letter})
    if view.health < 0.5 and not is_dazed and view.state.vitals.hit_dice is None:
        yield Action("elbereth", {"turns": 200})
    can_wait = view.state.vitals.hunger not in ("Weak", "Fainting") or is_dazed
    if (view.health < (0.65 if view.has_nymph else _REST_BELOW) or is_dazed) and can_wait:
        yield Action("rest", {"turns": 200})

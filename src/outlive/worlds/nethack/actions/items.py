"""The skills that deal with items: `forage` eats a corpse, `gather` collects useful things and `equip` puts them on."""

from dataclasses import replace

from outlive.core.action import Action, Outcome
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.actions import commands, handling, stones
from outlive.worlds.nethack.actions.interrupts import Interrupts
from outlive.worlds.nethack.actions.walking import walk
from outlive.worlds.nethack.bestiary import harm_in_eating
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import coords, distance
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.item_names import count_of
from outlive.worlds.nethack.paths import path_to
from outlive.worlds.nethack.room import armor_replaced_by, fits
from outlive.worlds.nethack.state import Item

_POSTPONE_TURNS = 600
_FREE_STEPS = 8  # any gold this near is fetched, and each coin pays for a step more
_MAX_NAMED = 4  # of the items that were left
_MAX_CHANGES = 12  # of one `equip`


def _is_safe_corpse(hero: Hero, at: int, name: str) -> bool:
    """Whether the item `name` on the square `at` is a corpse that will be safe to eat when the hero gets there."""
    if "corpse" not in name or _is_off_limits(hero, at):
        return False
    age, were = hero.level.corpse_age(at, name, hero.turn), hero.knowledge.were
    harm = harm_in_eating(name, None if age is None else age + distance(hero.at, at), hero.character, were)
    return not harm or (harm[1] == "it is poisonous" and "poison resistance" in hero.knowledge.traits)


def is_worth_a_visit(hero: Hero, at: int) -> bool:
    """Whether `gather` should go to the square: it has a wanted item, or a pile that has not been looked through."""
    level = hero.level
    if (level, at) in hero.clues.whereabouts.left:
        return hero.turn >= level.postponed_until.get(at, 0)
    if _is_off_limits(hero, at):
        return False
    names = level.item_names(at)
    if names is None:
        return True
    return any(_is_wanted(hero, at, name) and fits(hero, name) and _repays_walk(hero, at, name) for name in names)


def _repays_walk(hero: Hero, at: int, name: str) -> bool:
    """Whether the item is worth the turns that it takes to reach it. Only a few coins far off are not."""
    if "gold piece" not in name:
        return True
    # From afar a heap is only "some gold pieces", and heaps grow with depth.
    coins = hero.vitals.depth**2 if name.startswith("some") else count_of(name)
    return distance(hero.at, at) <= _FREE_STEPS + coins


def _is_wanted(hero: Hero, at: int, name: str) -> bool:
    whereabouts = hero.clues.whereabouts
    if whereabouts.was_thrown(hero, name):
        return True
    is_wanted = gear.is_wanted(name, hero.inventory, hero.character)
    return is_wanted and not whereabouts.is_unwanted(hero.level, at, name)


def safe_corpse_squares(hero: Hero) -> set[int]:
    """The squares of this level that have a corpse which is safe to eat."""
    level = hero.level
    lying = {at: level.item_names(at) or (level.names.get(at, ""),) for at in {*level.objects, hero.at}}
    return {at for at, names in lying.items() if any(_is_safe_corpse(hero, at, name) for name in names)}


def forage(hero: Hero) -> Outcome:
    """Walk to the nearest corpse that is safe to eat, and eat it."""
    if hero.vitals.hunger == "Satiated":
        return Outcome.failed(Code.NOTHING_TO_DO, "You are Satiated, and could choke.")
    places = safe_corpse_squares(hero)
    if not places:
        return Outcome.failed(Code.NO_TARGET, "No corpse is known to be fresh and safe.")
    interrupts = Interrupts(hero)
    if stop := walk(hero, places.__contains__, interrupts):
        return _postpone_if_blocked(hero, stop, places)
    hero.query_details(inventory=False)
    corpses = [name for name in hero.underfoot.items if "corpse" in name]
    eaten = False
    hero.press("e")
    while hero.prompt and hero.has_prompt("choice", "here; eat"):
        name = hero.prompt.text.partition(" here; eat")[0]
        # Of two corpses with the same name, nothing tells which is the fresh one.
        is_unique = len(corpses) == len(set(corpses)) and "There are" not in name
        eaten = _is_safe_corpse(hero, hero.at, name) and (is_unique or not harm_in_eating(name, None, hero.character))
        hero.press("y" if eaten else "n")
    if hero.has_prompt("choice", "Continue eating") or hero.has_prompt("item"):
        hero.cancel()
    if not eaten:
        hero.level.deaths.pop(hero.at, None)
        hero.level.rejected.add(hero.at)
        return Outcome.failed(Code.NO_TARGET, "What lies here is not known to be fresh and safe.")
    hero.effects.append("ate")
    return interrupts.check() or Outcome.success(" ".join(hero.messages[-2:]))


def gather(hero: Hero) -> Outcome:
    """Walk to each square that has useful items, nearest first, and pick up those that the hero has room for."""
    if failure := handling.cannot_handle(hero, "Blind", "Lev", "Hallu"):
        return failure
    interrupts = Interrupts(hero)
    level, before = hero.level, hero.inventory
    visited: set[int] = set()
    remarks: list[str] = []
    stop = blocked = None
    while not stop:
        left = (at for place, at in hero.clues.whereabouts.left if place is level)
        places = {at for at in {*level.objects, *left, hero.at} - visited if is_worth_a_visit(hero, at)}
        if not places:
            break
        if stop := walk(hero, places.__contains__, interrupts):
            postponed = dict(level.postponed_until)
            stop = _postpone_if_blocked(hero, stop, places)
            if level.postponed_until != postponed:  # the other squares may still be in reach
                stop, blocked = None, stop
            continue
        visited.add(hero.at)
        stop = _pick_up_wanted(hero, interrupts, remarks) or interrupts.check()
    taken = handling.gained(hero, before)
    if taken:
        hero.effects.append("gathered")
    news = " ".join([*([f"Now you have {handling.listing(taken)}."] if taken else []), *remarks, *_too_heavy(hero)])
    if stop:
        return handling.after(news, stop)
    if not visited:
        return blocked or Outcome.failed(Code.NO_TARGET, f"Nothing useful is known on this level. {news}".strip())
    hero.effects += [] if taken else ["looked through items"]
    message = " ".join(filter(None, ("" if taken else "Found nothing to take.", news, blocked and blocked.message)))
    advice = (Action("equip"),) if gear.upgrades(hero.inventory, hero.character) else ()
    return replace(Outcome.success(message), alternatives=advice)


def _too_heavy(hero: Hero) -> list[str]:
    """A sentence about the valuable items on this level that the hero has no room for, if there are any."""
    level = hero.level
    passed_over = [
        f"{name} {coords(at)}"
        for at in sorted({*level.objects, hero.at})
        if not _is_off_limits(hero, at)
        for name in level.item_names(at) or ()
        if _is_wanted(hero, at, name) and not fits(hero, name)
    ]
    return [f"No room in your pack for {'; '.join(passed_over[:_MAX_NAMED])}."] if passed_over else []


def _pick_up_wanted(hero: Hero, interrupts: Interrupts, remarks: list[str]) -> Outcome | None:
    """Pick up the wanted items on the hero's square. Adds to `remarks`, and returns an outcome that stopped it."""
    hero.query_details(inventory=False)
    at, whereabouts = hero.at, hero.clues.whereabouts
    handling.take_back(hero)
    # The best are taken first, in case there is no room for all.
    for name in sorted(hero.underfoot.items, key=lambda name: (not gear.gear_of(name), gear.is_optional(name))):
        if hero.prompt or hero.console.ended or hero.at != at:
            return None
        if _is_wanted(hero, at, name) and fits(hero, name) and not stones.is_gray_stone(name):
            _take_unless_burdened(hero, name)
            if name in hero.underfoot.items and not gear.is_relic(name):
                whereabouts.give_up(hero, name)
    stone = next(filter(stones.is_gray_stone, hero.underfoot.items), None)
    if not stone or not _is_wanted(hero, at, stone) or not fits(hero, stone):
        return None
    before = hero.inventory
    if stop := stones.take_if_light(hero, interrupts):
        return None if stop.code in (Code.NO_PATH, Code.PATH_BLOCKED) else stop
    if not handling.gained(hero, before):
        hero.level.rejected.add(at)
        why = "did not slide when kicked" if any("Thump" in each for each in hero.messages[-4:]) else "was not tested"
        remarks.append(f"Left the gray stone at {coords(at)}: it {why}, and may be a loadstone.")
    return None


def _take_unless_burdened(hero: Hero, name: str) -> None:
    """Pick up an item, and put it down again if it proves a burden: a slow hero loses more than the item gives."""
    before, encumbrance = hero.inventory, hero.vitals.encumbrance
    may_burden = gear.is_relic(name) or armor_replaced_by(hero, name)
    handling.take(hero, [name], at_any_load=gear.is_relic(name))
    new = handling.gained(hero, before)
    if new and hero.vitals.encumbrance not in (None, encumbrance) and not may_burden:
        handling.drop(hero, [new[0].letter], count_of(name))
        hero.query_details(inventory=True)


def _postpone_if_blocked(hero: Hero, stop: Outcome, places: set[int]) -> Outcome:
    """If a walk to items was blocked, mark its goal to be skipped for a while. Returns the outcome to report.

    `stop` is the outcome that ended the walk, and `places` are the squares that it could have gone to. If none of them
    has a route, all are skipped. A block by an adjacent enemy is not marked, as it will soon be gone.
    """
    if stop.code not in (Code.NO_PATH, Code.PATH_BLOCKED) or hero.monsters.threats(hero.at, within=1):
        return stop
    path = path_to(hero, places.__contains__)
    lost = sorted({path[0]} if path else places)
    hero.level.postponed_until |= dict.fromkeys(lost, hero.turn + _POSTPONE_TURNS)
    return replace(stop, message=f"Cannot reach what is at {', '.join(map(coords, lost[:3]))}. {stop.message}")


def _is_off_limits(hero: Hero, at: int) -> bool:
    """Whether `gather` and `forage` must skip the items on the square `at`.

    They skip items that are in a shop, on a trap or in water, proved useless, or were out of reach lately.
    """
    level = hero.level
    if at != hero.at and (not level.costs[at] or level.terrain[at] in (Terrain.TRAP, Terrain.WATER, Terrain.LAVA)):
        return True
    return at in level.shop_floor or at in level.rejected or hero.turn < level.postponed_until.get(at, 0)


def equip(hero: Hero) -> Outcome:
    """Wield and wear each carried item that is better than the one in use, and drop the armor that is left over."""
    if hero.vitals.hit_dice is not None:
        return Outcome.failed(Code.GAME_REFUSED, "Wait until you have your own form again.")
    interrupts = Interrupts(hero)
    done: list[str] = []
    failed: list[str] = []
    tried: set[str] = set()
    # Wearing an item shows its enchantment and whether it is cursed, which can change what is best.
    for _ in range(_MAX_CHANGES):
        item = next((each for each in gear.upgrades(hero.inventory, hero.character) if each.letter not in tried), None)
        if not item:
            break
        tried.add(item.letter)
        if _put_on(hero, item):
            hero.effects.append("equipped")
            done.append(item.name)
        else:
            failed.append(item.name)
        if stop := interrupts.check():
            return stop
    doubtful = [item.letter for item in hero.inventory if gear.awaits_curse_test(item, hero.character)]
    failures = f" Could not use {'; '.join(failed)}." if failed else ""
    failures += f" Too risky until known not to be cursed: {' '.join(doubtful)}." if doubtful else ""
    if not done:
        return Outcome.failed(Code.NOTHING_TO_DO, f"You carry nothing better that you can put on.{failures}")
    spares = _drop_spare_armor(hero)
    dropped = f" Dropped {'; '.join(spares)}." if spares else ""
    return Outcome.success(f"Now using {'; '.join(done)}. AC is {hero.vitals.armor_class}.{dropped}{failures}")


def _put_on(hero: Hero, item: Item) -> bool:
    """Wield or wear the item, first taking off what is in the way. Returns whether it is now in use."""
    found = gear.gear_of(item.name)
    assert found
    if found.slot == "weapon":
        commands.use(hero, "w", item.letter)
    else:
        cloak = gear.in_use(hero.inventory, "cloak") if found.slot == "body" else None  # it is worn over body armor
        for worn in filter(None, (cloak, gear.in_use(hero.inventory, found.slot))):
            commands.use(hero, "T", worn.letter)
        was_floating = "Lev" in hero.vitals.conditions
        for each in filter(None, (item, cloak)):
            commands.use(hero, "W", each.letter)
        if "Lev" in hero.vitals.conditions and not was_floating:
            commands.use(hero, "T", item.letter)
    hero.query_details(inventory=True)
    return any(each.letter == item.letter and gear.is_in_use(each) for each in hero.inventory)


def _drop_spare_armor(hero: Hero) -> list[str]:
    """Drop each piece of armor that is worse than the one being worn, and return the names of those dropped.

    Nothing is dropped in a shop. Spare cloaks are kept, as is other armor that is or may be magical.
    """
    if hero.at in hero.level.shop_floor:
        return []
    spares = []
    for slot in ("body", "shield", "helmet", "boots", "gloves"):
        ranked = gear.in_slot(hero.inventory, slot)
        if worn := gear.in_use(ranked, slot):
            spares += ranked[ranked.index(worn) + 1 :]
    spares = [item for item in spares if not gear.may_be_magical(item.name)]
    if spares:
        handling.drop(hero, [item.letter for item in spares])
    return [item.name for item in spares]

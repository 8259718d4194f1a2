"""The skills of shopping: `buy`, `sell`, and reading prices. Each leaves any digging tool outside, and fetches it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from outlive.core.action import Action, Outcome
from outlive.core.codes import Status
from outlive.worlds.nethack import gear
from outlive.worlds.nethack.actions import commands, handling
from outlive.worlds.nethack.actions.containers import Container, is_container
from outlive.worlds.nethack.actions.interrupts import Interrupts
from outlive.worlds.nethack.actions.walking import walk
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import NEIGHBOURS, ORTHOGONAL, coords
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.item_clues import OFFER
from outlive.worlds.nethack.item_kinds import group_of
from outlive.worlds.nethack.item_names import count_of, kind_of, price_of
from outlive.worlds.nethack.paths import path_to
from outlive.worlds.nethack.places import buys
from outlive.worlds.nethack.state import Item

_DIGGER = re.compile(r"pick-axe|mattock|broad pick")
_SAFE_BAG = re.compile(r"\bsack|(uncursed|blessed) bag of holding")
_BLOCKED = (Code.NO_PATH, Code.PATH_BLOCKED)
_MAX_WARES_NAMED = 40

Business = Callable[[set[int], Interrupts], Outcome]
"""What to do in a shop, given its floor."""


def buy(hero: Hero, text: str) -> Outcome:
    """Walk to the cheapest item for sale that has `text` in its name, or is known to be that, and buy it.

    Of a stack, as many are bought as the hero can pay for.
    """
    level = hero.level

    def matches(at: int) -> list[str]:
        names = (name for name in level.item_names(at) or (level.names.get(at, ""),) if "no charge" not in name)
        return [name for name in names if _is_asked_for(hero, name, text)]

    places = {at for at in level.shop_floor if matches(at)}
    if not places:
        message = f"No {text!r} is known to be for sale on this level."
        return Outcome.failed(Code.NO_TARGET, message, Action("identify", {"by": "price"}))
    gold = hero.vitals.gold - hero.debt
    prices = {at: min((price_of(name) or 0) // count_of(name) for name in matches(at)) for at in places}
    cheapest = min(filter(None, prices.values()), default=0)  # 0 stands for a price that has not been seen
    if min(prices.values()) > gold:
        return Outcome.failed(Code.NOT_READY, f"That costs {cheapest} gold, and you have {gold}.")
    places = {at for at in places if prices[at] == (cheapest if cheapest <= gold else 0)}

    def business(floor: set[int], interrupts: Interrupts) -> Outcome:
        if stop := walk(hero, (floor & places).__contains__, interrupts):
            return stop
        hero.query_details(inventory=False)
        name = min(filter(price_of, matches(hero.at)), key=lambda each: price_of(each) or 0, default=None)
        return _buy_here(hero, name) if name else Outcome.failed(Code.NO_TARGET, f"No {text!r} is for sale here.")

    return _visit(hero, places, business)


def _is_asked_for(hero: Hero, name: str, text: str) -> bool:
    group, kinds = group_of(hero.clues.look_of(name)), hero.clues.ware_candidates(hero, name)
    known_as = group.prefix + kinds[0] if group and len(kinds) == 1 else ""
    return any(text.lower() in each.lower() for each in (name.partition(" (")[0], kind_of(name), known_as))


def _buy_here(hero: Hero, name: str) -> Outcome:
    each, gold = (price_of(name) or 0) // count_of(name), hero.vitals.gold
    affordable = min(count_of(name), (gold - hero.debt) // max(1, each))
    if affordable < 1:
        return Outcome.failed(Code.NOT_READY, f"{name} costs more than your {gold - hero.debt} gold.")
    if "loadstone" in hero.clues.ware_candidates(hero, name):
        return Outcome.failed(Code.TOO_DANGEROUS, "At that price it is a flint stone or a loadstone.")
    before, kinds = hero.inventory, hero.clues.ware_candidates(hero, name)
    said = handling.take(hero, [name])
    new = handling.gained(hero, before)
    if not new:
        return Outcome.failed(Code.GAME_REFUSED, " ".join(said) or "It is too heavy for you.")
    if affordable < count_of(name):
        handling.drop(hero, [new[0].letter], count_of(name) - affordable)
    first_message = len(hero.messages)
    commands.pay(hero)
    hero.query_details(inventory=True)
    if hero.prompt or any("unpaid" in item.name for item in handling.gained(hero, before)):
        return Outcome.failed(Code.GAME_REFUSED, f"Not paid for: {' '.join(hero.messages[first_message:])}")
    for item in handling.gained(hero, before):
        _label(hero, item, kinds)
    hero.effects.append("bought")
    return Outcome.success(f"Bought {handling.listing(handling.gained(hero, before))} for {affordable * each} gold.")


def sell(hero: Hero, letters: Sequence[str]) -> Outcome:
    """Walk into the nearest shop that buys most of the items with these letters, and sell them.

    One that gets no full offer in gold is kept.
    """
    if failure := handling.missing(hero, letters):
        return failure
    goods = [item for item in hero.inventory if item.letter in letters]
    for item in goods:
        if why := _why_unsaleable(hero, item):
            return Outcome.failed(Code.GAME_REFUSED, f"{item.letter} cannot be sold: {why}.")

    def business(floor: set[int], interrupts: Interrupts) -> Outcome:
        gold, sold, kept = hero.vitals.gold, list[str](), list[str]()
        stop = _go_to_counter(hero, floor, interrupts)
        for item in goods:
            if not stop:
                (sold if _put_up_for_sale(hero, item, accept=True) else kept).append(item.name)
                stop = interrupts.check()
        hero.effects += ["sold"] if sold else []
        news = f"Sold {'; '.join(sold)} for {hero.vitals.gold - gold} gold. " if sold else ""
        news += f"This shop does not buy, or cannot pay in full for, {'; '.join(kept)}." if kept else ""
        if stop:
            return handling.after(news.strip(), stop)
        return Outcome.success(news.strip()) if sold else Outcome.failed(Code.GAME_REFUSED, news)

    return _visit(hero, _best_market(hero, goods), business)


def _best_market(hero: Hero, goods: Sequence[Item]) -> set[int]:
    """The floor of the shops in reach that buy most of the goods. One of unknown kind counts for under half."""
    level = hero.level
    kinds = hero.knowledge.atlas.shop_kinds(level)
    markets: dict[float, set[int]] = {}
    for at in level.shop_floor:
        bought = sum(buys(kinds[at], item) for item in goods) if at in kinds else (len(goods) - 0.5) / 2
        markets.setdefault(bought, set()).add(at)
    best_first = (markets[bought] for bought in sorted(markets, reverse=True))
    return next((floor for floor in best_first if path_to(hero, floor.__contains__) is not None), level.shop_floor)


def _why_unsaleable(hero: Hero, item: Item) -> str | None:
    if gear.is_in_use(item) or re.search(r"\(on (left|right)", item.name):
        return "you are using it"
    if is_container(item.name) and hero.clues.whereabouts.contents(item) != ():
        return "it is not known to be empty"
    if _DIGGER.search(item.name):
        return "no shopkeeper lets it in"
    return "it is not goods of your own" if "unpaid" in item.name or item.letter == "$" else None


def read_prices(hero: Hero) -> Outcome:
    """Walk over the goods of the nearest shop to read their prices, and get an offer for each unidentified item."""
    level = hero.level

    def unread(floor: set[int]) -> set[int]:
        return {
            at for at in floor.intersection(level.objects) if at not in level.piles and at not in hero.monsters.visible
        }

    def business(floor: set[int], interrupts: Interrupts) -> Outcome:
        turn, stop, seen = hero.turn, None, set[int]()
        while not stop and (places := unread(floor := level.shop_at(min(floor))) - seen):
            stop = walk(hero, places.__contains__, interrupts)
            seen.add(hero.at)
            if not stop and hero.at not in level.piles:  # a large pile is not listed unless the hero looks
                hero.query_details(inventory=False)
        if not stop or stop.code in _BLOCKED:
            stop = _get_offers(hero, floor, interrupts)
        hero.effects += ["read prices"] if hero.turn > turn else []
        if stop:
            return stop
        wares = [
            hero.clues.describe_ware(hero, name) for at, name in hero.clues.whereabouts.wares(level) if at in floor
        ]
        more = f"; and {len(wares) - _MAX_WARES_NAMED} more" if len(wares) > _MAX_WARES_NAMED else ""
        yours = f" Yours: {'; '.join(guesses)}." if (guesses := hero.clues.guesses(hero)) else ""
        return Outcome.success(f"For sale: {'; '.join(wares[:_MAX_WARES_NAMED]) or 'nothing'}{more}.{yours}")

    is_inside = hero.at in level.shop_floor and unread(level.shop_at(hero.at))
    return _visit(hero, level.shop_floor if is_inside else unread(level.shop_floor) or level.shop_floor, business)


def _get_offers(hero: Hero, floor: set[int], interrupts: Interrupts) -> Outcome | None:
    """Ask what the shop would pay for each item whose price would tell something. Returns what stopped that."""
    unbought: set[str] = set()
    for item in hero.inventory:
        group = group_of(hero.clues.look_of(item.name))
        prices = {group.kinds[kind] for kind in hero.clues.candidates(item.name)} if group else set()
        if len(prices) < 2 or item.category in unbought or _why_unsaleable(hero, item):
            continue
        if stop := _go_to_counter(hero, floor, interrupts):
            return stop
        if _put_up_for_sale(hero, item, accept=False) is None and item.category != "tools":
            unbought.add(item.category)
        if stop := interrupts.check():
            return stop
    return None


def _put_up_for_sale(hero: Hero, item: Item, *, accept: bool) -> int | None:
    """Drop an item and return the full offer for it, if one is made. It is picked up again unless that is accepted."""
    handling.drop(hero, [item.letter])
    offer = OFFER.match(hero.prompt.text) if hero.prompt else None
    if hero.has_prompt("choice"):
        hero.press("y" if offer and accept else "n")
    hero.query_details(inventory=True)
    if offer and accept:
        return int(offer[2])
    before = hero.inventory
    if own := [name for name in hero.underfoot.items if not price_of(name) and kind_of(name) == kind_of(item.name)]:
        handling.take(hero, own[:1], at_any_load=True)
    if not offer:
        return None
    for back in handling.gained(hero, before):
        _label(hero, back, hero.clues.last_offer_kinds(offer[1], item.name))
    return int(offer[2])


def _label(hero: Hero, item: Item, kinds: Iterable[str]) -> None:
    """Call a lamp, bag or the like by its base price. The game then marks all of its kind, which look like others."""
    group = group_of(hero.clues.look_of(item.name))
    if not group or not group.shared:
        return
    prices = sorted({group.kinds[kind] for kind in kinds if kind in group.kinds})
    if 0 < len(prices) < len(group.prices):
        handling.name(hero, item.letter, f"price {'/'.join(map(str, prices))}")


def _go_to_counter(hero: Hero, floor: set[int], interrupts: Interrupts) -> Outcome | None:
    """Walk to a square of the shop where goods can be sold. The one just inside the door is not part of the trade."""
    level = hero.level
    inner = {at for at in floor if all(near in floor or not level.costs[near] for near in ORTHOGONAL[at])}
    free = {at for at in inner if at not in hero.monsters.visible and level.terrain[at] is not Terrain.TRAP}
    bare = {at for at in free if at not in level.objects and not level.piles.get(at)}
    stop = walk(hero, (bare or free).__contains__, interrupts)
    hero.query_details(inventory=False)
    return stop


def _visit(hero: Hero, goals: set[int], business: Business) -> Outcome:
    """Do business in the nearest shop that has one of these squares, with no digging tool in hand meanwhile."""
    if failure := handling.cannot_handle(hero, "Blind", "Hallu", "Lev"):
        return failure
    level = hero.level
    if not goals:
        return Outcome.failed(Code.NO_TARGET, "No shop is known on this level.")
    level.blocked_until.clear()
    route = path_to(hero, goals.__contains__)
    if route is None:
        return _no_way_in(hero)
    floor = level.shop_at(route[0] if route else hero.at)
    interrupts = Interrupts(hero)
    diggers = [item for item in hero.inventory if _DIGGER.search(item.name)]
    porch = _porch(hero, floor)
    if diggers and porch is not None and hero.at not in floor:
        if stop := walk(hero, porch.__eq__, interrupts):
            return stop
        _stow(hero, [item.letter for item in diggers])
        if any(_DIGGER.search(item.name) for item in hero.inventory):
            return Outcome.failed(Code.GAME_REFUSED, "You cannot put down your digging tool, so you cannot go in.")
    outcome = walk(hero, floor.__contains__, interrupts) or business(floor, interrupts)
    if outcome.code == Code.NO_PATH and hero.at not in floor:
        outcome = _no_way_in(hero)
    return outcome if porch is None else _fetch_digger(hero, porch, outcome, interrupts)


def _no_way_in(hero: Hero) -> Outcome:
    if hero.level.locked:
        return Outcome.failed(Code.DOOR_LOCKED, "A locked door may bar the way into the shop.", Action("unlock"))
    return Outcome.failed(Code.NO_PATH, "No known route leads into the shop.", Action("explore"))


def _porch(hero: Hero, floor: set[int]) -> int | None:
    """The square outside the shop's door. A shopkeeper may not step aside for a tool that lies in the doorway."""
    level = hero.level
    doors = {near for at in floor for near in ORTHOGONAL[at] if near not in floor and level.costs[near]}
    outside = (near for door in sorted(doors) for near in ORTHOGONAL[door] if near not in floor | doors)
    return next((at for at in outside if level.costs[at] and floor.isdisjoint(NEIGHBOURS[at])), None)


def _stow(hero: Hero, letters: list[str]) -> None:
    """Put digging tools in a bag that is known to be safe, or else on the floor."""
    bag = next((item for item in hero.inventory if is_container(item.name) and _SAFE_BAG.search(item.name)), None)
    if not bag:
        handling.put_down(hero, letters)
        return
    Container(hero, bag.name, bag.letter).put(letters)
    hero.clues.whereabouts.digger_bag = bag.letter


def _fetch_digger(hero: Hero, porch: int, outcome: Outcome, interrupts: Interrupts) -> Outcome:
    """After business that ended in `outcome`, walk out and take back any digging tool. Returns what to report.

    The status stays that of the business, so that an agent does not buy a thing twice.
    """
    whereabouts = hero.clues.whereabouts
    bag = handling.item_at(hero, whereabouts.digger_bag or "")
    if not bag and (hero.level, porch) not in whereabouts.left:
        return outcome
    may_leave = outcome.status is not Status.INTERRUPTED and not hero.prompt and not hero.debt
    stop = walk(hero, porch.__eq__, interrupts) if may_leave else None
    if stop or not may_leave:
        where = f"in bag {bag.letter}: loot takes it out" if bag else f"at {coords(porch)}: gather fetches it"
        news = (outcome.message, stop.message if stop else "", f"Your digging tool is {where}.")
        return replace(outcome, message=" ".join(filter(None, news)))
    whereabouts.digger_bag = None
    if bag:
        container = Container(hero, bag.name, bag.letter)
        container.take(lambda name: bool(_DIGGER.search(name)))
        container.look()
    handling.take_back(hero)
    if any(_DIGGER.search(item.name) for item in hero.inventory):
        return outcome
    return replace(outcome, message=f"{outcome.message} Your digging tool is gone from where you left it.")

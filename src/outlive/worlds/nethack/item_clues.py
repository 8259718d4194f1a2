"""What each unidentified item can still be, from prices, engraving, zaps, its effects and what has been identified."""

import re
from collections.abc import Iterator

from outlive.worlds.nethack import gear, item_kinds, room
from outlive.worlds.nethack.grid import coords
from outlive.worlds.nethack.item_kinds import Customer, Group, Kinds, group_of
from outlive.worlds.nethack.item_names import count_of, kind_of, price_of
from outlive.worlds.nethack.player import Player
from outlive.worlds.nethack.state import Item
from outlive.worlds.nethack.whereabouts import Whereabouts, dropped_in, name_of

OFFER = re.compile(r"(.+) offers (\d+) gold pieces? for .*Sell (?:it|them)\?")
"""A shopkeeper's offer of the full price."""
_CALL = re.compile(r"Call (an? .+):")
_DISCOVERY = re.compile(r"(?:\* )?(?P<name>.+?)(?P<called> called .*?)?(?: \((?P<look>[^()]+)\))?")
_PRICE_LABEL = re.compile(r" called price ([\d/]+)$")
_MAX_GUESSES = 4  # a longer list is only counted in an observation
_TOURIST_LEVELS = 15
_LOADSTONE_WEIGHT = 500


class ItemClues:
    """All that the hero has learnt of items without the game's identifying them.

    A `look` is the name of an unidentified kind, such as `pink potion`. Its candidates are the kinds that it can be.
    """

    def __init__(self) -> None:
        self.whereabouts = Whereabouts()
        self._narrowed: dict[str, Kinds] = {}
        self._remarks: dict[str, str] = {}
        """What has been done with a look: `engraved`, `empty` or `tried`."""
        self._offers: dict[str, list[tuple[str, Kinds, Kinds]]] = {}
        """For each shopkeeper, each look that he has priced, and what it is if he is fair or if he is stingy."""
        self._discovered: set[tuple[str, str]] = set()
        """The identified kinds, each with its group's `looks`."""
        self._called: dict[str, str] = {}
        """The look that a name such as `potion called bad` hides."""
        self._carried: set[str] = set()
        """Every name that the inventory has shown, without counts and states."""
        self._identified: tuple[str, ...] = ()
        self._guessed: tuple[object, tuple[str, ...]] = (None, ())
        self._version = 0

    def hear(self, hero: Player, messages: list[str]) -> None:
        """Learn from the messages of one key. It presses none."""
        if not messages:
            return
        self.whereabouts.hear(hero, messages)
        if any("(for sale" in message for message in messages):
            self._read_prices(hero)
        if not hero.prompt:
            return
        if call := _CALL.fullmatch(hero.prompt.text):
            self._remark(kind_of(call[1]), "tried")
            self._narrow(kind_of(call[1]), item_kinds.kinds_with_effect(" ".join(messages)))
        elif offer := OFFER.match(hero.prompt.text):
            name = next(filter(None, map(dropped_in, reversed(messages))), None)
            if name:
                self._learn_from_offer(hero, offer[1], name, int(offer[2]))

    def refresh(self, hero: Player) -> None:
        """Learn from the inventory and the items underfoot, after an action."""
        self._read_prices(hero)
        carried = {kind_of(item.name) for item in hero.inventory}
        if not carried <= self._carried or hero.identified != self._identified:
            self._carried |= carried
            self._identified = hero.identified
            self._read_discoveries(hero)
        if not hero.underfoot.items and "Blind" not in hero.vitals.conditions and not hero.engulfed:
            self.whereabouts.left.pop((hero.level, hero.at), None)

    def learn_from_engraving(self, wand: str, said: str, *, could_see: bool) -> None:
        """Learn from what the game `said` when the hero engraved with the wand of this name."""
        look = self.look_of(wand)
        if "too worn out" in said:
            self._remark(look, "empty")
        elif could_see and re.search(r"You (write|add to|burn|engrave|melt)|engraving now reads", said):
            self._remark(look, "engraved")
            over_words = "wipe out" in said or "overwrite" in said
            self._narrow(look, item_kinds.wands_that_say(said, over_words=over_words))

    def learn_from_zap(self, wand: str, kinds: Kinds | None) -> None:
        """Record that a zap has shown the wand of this name to be one of these kinds or, with None, to be empty."""
        if kinds is None:
            self._remark(self.look_of(wand), "empty")
        else:
            self._narrow(self.look_of(wand), kinds)

    def look_of(self, name: str) -> str:
        """The item's kind as the game shows it, but with its look in place of what the hero has called it."""
        kind = kind_of(name)
        return self._called.get(kind, kind)

    def was_engraved_with(self, wand: str) -> bool:
        return self._remarks.get(self.look_of(wand)) in ("engraved", "empty")

    def candidates(self, name: str) -> tuple[str, ...]:
        """The kinds that the item can be, such as `sleep` and `death`. Empty if it is identified, or in no group."""
        look = self.look_of(name)
        group = group_of(look)
        if not group:
            return ()
        kinds = self._undiscovered(group)
        if group.shared:
            label = _PRICE_LABEL.search(look)
            return tuple(kind for kind in kinds if not label or str(group.kinds[kind]) in label[1].split("/"))
        options = {each: narrowed & set(kinds) for each, narrowed in self._narrowed.items() if group_of(each) is group}
        options.setdefault(look, frozenset(kinds))
        # If some looks have only as many kinds between them as there are of them, no other look has those kinds.
        for _ in options:
            before = dict(options)
            for taken in before.values():
                holders = [each for each, own in before.items() if own and own <= taken]
                if len(holders) == len(taken):
                    options = {each: own if each in holders else own - taken for each, own in options.items()}
            if options == before:
                break
        return tuple(kind for kind in kinds if kind in options[look]) or kinds

    def may_be(self, name: str, kind: str) -> bool:
        """Whether the item is, or can be, of the kind with this full name, such as `wand of cancellation`."""
        noun, _, short = kind.partition(" of ")
        look = self.look_of(name)
        if group := group_of(look):
            return kind.removeprefix(group.prefix) in self.candidates(name)
        # An item that has not been seen up close is just "a wand".
        return look.startswith(kind) or (bool(short) and look.partition(" called ")[0] == noun)

    def guesses(self, hero: Player) -> tuple[str, ...]:
        """A short line for each carried item that has been narrowed down, for every observation."""
        key = (self._version, hero.inventory, hero.vitals.encumbrance)
        if key != self._guessed[0]:
            lines = ((item.letter, self._guess(hero, item)) for item in hero.inventory)
            self._guessed = (key, tuple(f"{letter}: {guess}" for letter, guess in lines if guess))
        return self._guessed[1]

    def details(self, hero: Player) -> tuple[str, ...]:
        """All that is known of unidentified items, prices and containers, for an agent that asks."""
        carried = {self.look_of(item.name) for item in hero.inventory}
        lines = [
            f"{item.letter} ({self.look_of(item.name)}) can be: {', '.join(kinds)}"
            for item in hero.inventory
            if (kinds := self._carried_candidates(hero, item)) and self._guess(hero, item)
        ]
        lines += [
            f"{look} can be: {', '.join(self.candidates(look))}" for look in self._narrowed if look not in carried
        ]
        return (*lines, *self.whereabouts.details(hero), *self._price_lists(hero))

    def describe_ware(self, hero: Player, name: str) -> str:
        """An item for sale with its price and, if there are few, what it can be: `lamp 67 (magic lamp)`."""
        kinds = self.ware_candidates(hero, name)
        count = f"{count_of(name)}x " if count_of(name) > 1 else ""
        guess = f" ({'/'.join(kinds)})" if 0 < len(kinds) <= _MAX_GUESSES else ""
        return f"{count}{kind_of(name)} {price_of(name)}{guess}"

    def ware_candidates(self, hero: Player, name: str) -> tuple[str, ...]:
        """The kinds that an item for sale can be, given its own price."""
        group, kinds = group_of(self.look_of(name)), self.candidates(name)
        if not group or not group.shared or "containing" in name:
            return kinds
        priced = item_kinds.kinds_for_sale_at(group, name, price_of(name) or 0, customer(hero))
        return tuple(kind for kind in kinds if kind in priced) or kinds

    def _price_lists(self, hero: Player) -> Iterator[str]:
        for level in hero.levels:
            wares = [f"{self.describe_ware(hero, name)} {coords(at)}" for at, name in self.whereabouts.wares(level)]
            if wares:
                yield f"For sale on {name_of(level)}: {'; '.join(wares)}"

    def _carried_candidates(self, hero: Player, item: Item) -> tuple[str, ...]:
        kinds = self.candidates(item.name)
        if "loadstone" in kinds and not hero.vitals.encumbrance and room.spare_weight(hero) < _LOADSTONE_WEIGHT * 0.8:
            return tuple(kind for kind in kinds if kind != "loadstone")
        return kinds

    def _guess(self, hero: Player, item: Item) -> str:
        """What the item can be, in a few words. Empty if no more is known than its name tells."""
        look = self.look_of(item.name)
        group = group_of(look)
        if not group:
            return ""
        kinds = self._carried_candidates(hero, item)
        remark = self._remarks.get(look, "")
        if len(kinds) <= _MAX_GUESSES and len(kinds) < len(group.kinds):
            guess = "/".join(kinds)
        elif look in self._narrowed:
            prices = "/".join(map(str, sorted({group.kinds[kind] for kind in kinds})))
            is_priced = remark != "engraved" and (group.prefix != "wand of " or prices.count("/") < 2)
            guess = f"1 of {len(kinds)}" + (f" at price {prices}" if is_priced else "")
        else:
            return remark
        return f"{guess}, {remark}" if remark == "empty" or (remark and len(kinds) > _MAX_GUESSES) else guess

    def _undiscovered(self, group: Group) -> tuple[str, ...]:
        return tuple(kind for kind in group.kinds if (group.looks, kind) not in self._discovered)

    def _remark(self, look: str, remark: str) -> None:
        self._remarks[look] = remark
        self._version += 1

    def _narrow(self, look: str, kinds: Kinds) -> None:
        """Record that a look is one of these kinds. A clue that fits none, like an angry price, is ignored."""
        group = group_of(look)
        if not group or group.shared:
            return
        before = self._narrowed.get(look, frozenset(group.kinds))
        if before & kinds and not before <= kinds:
            self._narrowed[look] = before & kinds
            self._version += 1

    def _read_prices(self, hero: Player) -> None:
        for name in hero.level.piles.get(hero.at, ()):
            price = price_of(name)
            if price and (group := group_of(self.look_of(name))):
                self._narrow(self.look_of(name), item_kinds.kinds_for_sale_at(group, name, price, customer(hero)))

    def _learn_from_offer(self, hero: Player, keeper: str, name: str, offer: int) -> None:
        """Learn from an offer. A shopkeeper is stingy over all unknown items or none, so one offer explains others."""
        group = group_of(self.look_of(name))
        if not group or "containing" in name:
            return
        fair, stingy = (
            item_kinds.kinds_bought_at(group, name, offer, customer(hero), is_stingy=each) for each in (False, True)
        )
        if not fair | stingy:
            return
        offers = self._offers.setdefault(keeper, [])
        offers.append((self.look_of(name), fair, stingy))
        for look, fair, stingy in offers:
            self._narrow(look, self._by_temper(keeper, fair, stingy))

    def last_offer_kinds(self, keeper: str, name: str) -> Kinds:
        """What the item can be by this shopkeeper's latest offer, if that was for it."""
        look, fair, stingy = self._offers.get(keeper, [("", frozenset(), frozenset())])[-1]
        return self._by_temper(keeper, fair, stingy) if look == self.look_of(name) else frozenset()

    def _by_temper(self, keeper: str, fair: Kinds, stingy: Kinds) -> Kinds:
        """The kinds that fit an offer, given whether the shopkeeper can still be fair, or stingy, or either."""
        offers = self._offers.get(keeper, [])
        may_be_fair, may_be_stingy = all(each[1] for each in offers), all(each[2] for each in offers)
        if may_be_fair == may_be_stingy:
            return fair | stingy
        return fair if may_be_fair else stingy

    def _read_discoveries(self, hero: Player) -> None:
        """Ask the game which kinds are identified, and which looks the hero has given names to."""
        lines = hero.console.press("\\")
        if hero.console.prompt:
            hero.console.cancel()
        self._discovered.clear()  # amnesia can undo a discovery
        self._version += 1
        for line in filter(None, map(_DISCOVERY.fullmatch, lines)):
            for group in item_kinds.groups():
                look = group.look.format(line["look"])
                kind = line["name"].removeprefix(group.prefix)
                if kind in group.kinds and line["look"]:
                    self._discovered.add((group.looks, kind))
                    self._narrowed.pop(look, None)
                elif line["called"] and line["look"] and group.look != "{}" and line["name"] in group.look:
                    self._called[line["name"] + line["called"]] = look


def customer(hero: Player) -> Customer:
    worn = " ".join(item.name for item in hero.inventory if gear.is_in_use(item))
    is_covered = gear.in_use(hero.inventory, "body") or gear.in_use(hero.inventory, "cloak")
    is_tourist = hero.character.endswith("Tourist") and hero.vitals.xp_level < _TOURIST_LEVELS
    return Customer(hero.vitals.charisma, is_tourist or "dunce cap" in worn or ("shirt" in worn and not is_covered))

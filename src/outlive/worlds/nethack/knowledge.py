"""Lasting facts about the hero and the dungeon, which the screen does not show."""

import re

from outlive.worlds.nethack.alignment import Alignment
from outlive.worlds.nethack.grid import distance
from outlive.worlds.nethack.level import Level
from outlive.worlds.nethack.luck import Luck
from outlive.worlds.nethack.places import Atlas
from outlive.worlds.nethack.player import Player
from outlive.worlds.nethack.traits import Traits

_WERE = re.compile(r"\bwere(?:rat|jackal|wolf)\b")
_ATE_A_WERE = re.compile(r"You (?:finish eating|consume) .*\b(were(?:rat|jackal|wolf))\b")
_KILLED = re.compile(r"You (?:kill|destroy) (?:the )?(.+)!")


class Knowledge:
    """Lasting facts that are learnt from the game's messages, the map and the inventory."""

    def __init__(self, character: str) -> None:
        self.powers = Traits(character)
        self.fortune = Luck()
        self.alignment = Alignment(character)
        self.atlas = Atlas()
        self.can_enhance = False
        """Whether a weapon skill is ready to be advanced with #enhance."""
        self.form: str | None = None
        """The species that the hero is polymorphed into."""
        self.has_lycanthropy = False
        self.were: str | None = None
        """The kind of lycanthrope that the hero is, such as `werejackal`. None also if the biter was not seen."""
        self.has_invoked = False
        """Whether the invocation has opened the stairs to the Sanctum."""
        self._last_message = ""
        self._peaceful: list[str] = []
        """The species on the last screen of which every one was peaceful."""

    @property
    def traits(self) -> tuple[str, ...]:
        """The resistances, powers and afflictions that the hero is known to have."""
        traits = list(self.powers.sources)
        if self.has_lycanthropy:
            traits += [trait for trait in ("drain resistance", "lycanthropy") if trait not in traits]
        if self.fortune.god_is_angry:
            traits.append("an angry god")
        if self.alignment.least < 0:
            traits.append("bad alignment")
        return tuple(traits)

    @property
    def resists_poison(self) -> bool:
        return "poison resistance" in self.powers.sources

    @property
    def luck(self) -> int:
        """The least that the hero's Luck can be."""
        return self.fortune.estimate

    @property
    def prayed_turn(self) -> int | None:
        return self.fortune.prayed_turn

    @property
    def places(self) -> dict[Level, dict[str, int | None]]:
        """For each level visited, the square of each notable place by its name. None if it has no known square."""
        return self.atlas.places

    def hear(self, hero: Player, messages: list[str]) -> None:
        """Learn from the messages of one key. It presses none."""
        level = hero.level
        hallucinating = "Hallu" in hero.vitals.conditions
        self._take_stock(hero)
        self.atlas.hear(hero, messages)
        self.alignment.hear(hero, messages)
        has_strayed = self.alignment.least < 0
        for message in messages:
            self.powers.hear(message)
            self.fortune.hear(message, sokoban_rules=self.atlas.has_sokoban_rules(level), has_strayed=has_strayed)
            self._learn_from(message, hero, hallucinating=hallucinating)
            self._last_message = message
        monsters = hero.monsters.visible.values()
        peaceful = [monster.name for monster in monsters if monster.attitude == "peaceful"]
        hostile = {monster.name for monster in monsters if monster.attitude == "hostile"} if peaceful else set()
        self._peaceful = [name for name in peaceful if name not in hostile]

    def refresh(self, hero: Player) -> None:
        """Ask the game for what its messages do not tell, after an action."""
        self._take_stock(hero)
        self.atlas.refresh(hero)

    def _take_stock(self, hero: Player) -> None:
        """Take account of the status lines and the inventory."""
        self.form = hero.console.status.form
        if self.form and _WERE.fullmatch(self.form):  # no other polymorph gives these forms
            self.has_lycanthropy = True
            self.were = self.form
        self.powers.update(hero.vitals.xp_level, self.form, hero.inventory)
        self.fortune.update(hero.turn, hero.inventory)

    def _learn_from(self, message: str, hero: Player, *, hallucinating: bool) -> None:
        if message == "You feel feverish.":
            self.has_lycanthropy = True
            self.were = self._biter(hero, hallucinating=hallucinating)
        elif message.startswith(("You feel purified.", "Your affinity to ")):
            self.has_lycanthropy = False
            self.were = None
        elif message.startswith(("You feel more confident in your", "You feel you could be more dangerous")):
            self.can_enhance = True
        elif message.startswith("You are standing at the top of a stairwell"):
            self.has_invoked = True
        elif meal := _ATE_A_WERE.match(message):
            if not hallucinating or "corpse" in message:  # a tin's contents are hallucinated, and a corpse's are not
                self.has_lycanthropy = True
                self.were = meal[1]
        elif message.endswith(" gets angry!"):  # what is angered before it dies costs no Luck
            self._peaceful = [name for name in self._peaceful if not message.endswith(f" {name} gets angry!")]
        elif self._peaceful and not hallucinating:
            victim = _KILLED.match(message)
            if victim and victim[1] in self._peaceful:
                self.fortune.change(-1, 0, "killing a peaceful creature")

    def _biter(self, hero: Player, *, hallucinating: bool) -> str | None:
        """The kind of lycanthrope that has just infected the hero, if that can be told."""
        if not hallucinating and (named := _WERE.search(self._last_message)):
            return named[0]
        near = (monster.name for monster in hero.monsters.visible.values() if distance(monster.at, hero.at) == 1)
        kinds = set(_WERE.findall(" ".join(near)))
        return kinds.pop() if len(kinds) == 1 else None

"""A hero who is equipped for the late game, and a plain player who takes it through by verbs."""

import contextlib
import json

from outlive.worlds.nethack import queries
from support.wizard import LEVEL_PORT, wizard

GENOCIDED = "L;PRc"
SINGLED_OUT = ("mind flayer", "master mind flayer", "gremlin")
DRAGONS = {"fire": "red", "poison": "green", "sleep": "orange", "shock": "blue", "disintegration": "black"}
WORN = (
    "blessed greased +7 gray dragon scale mail",
    "blessed fireproof +7 cloak of displacement",
    "blessed rustproof +7 gauntlets of power",
    "blessed fireproof +7 speed boots",
    "blessed greased rustproof +7 helm of brilliance",
    "blessed +7 shield of reflection",
    "blessed ring of free action",
)
CARRIED = (
    "blessed unicorn horn",
    "blessed skeleton key",
    "uncursed rustproof pick-axe",
    "blessed luckstone",
    "blessed ring of levitation",
)
SUPPLIES = {
    "lembas wafers": "12 blessed lembas wafers",
    "potions of full healing": "12 blessed potions of full healing",
    "wand of death": "blessed wand of death (0:15)",
    "scrolls of remove curse": "4 blessed scrolls of remove curse",
}
RELICS = ("blessed Bell of Opening", "blessed Book of the Dead", "blessed Candelabrum of Invocation", "7 wax candles")
_COVETED = ("Amulet of Yendor", "andelabrum", "Bell of Opening", "Book of the Dead")
_ZAPPED = ("Wizard of Yendor", "Pestilence", "Famine")
_VAGUE = ("a spellbook", "an amulet", "a tool", "a bell")
_ILLS = {"Conf", "Stun", "Hallu", "TermIll", "FoodPois", "Blind"}
_GO_ON = ("HOSTILE", "DAMAGED", "CONDITION", "NEWS", "PAUSED", "HUNGER", "TELEPORTED", "PROMPT", "DISTURBED")
_CONFIRMED = ("Still climb?", "adjust?")  # only debug mode asks the second, about the Quest's test of alignment


class DiedError(AssertionError):
    pass


class Champion:
    """Debug commands equip the hero and skip levels. All play is by `pursue` and `do`, which use verbs alone."""

    def __init__(self, game, magic):
        self.game, self.magic, self.hero = game, magic, magic.hero
        self.log = [""]
        self.effects = set()
        self._treasures = set()

    def equip(self):
        game, wish = self.game, self.magic.wish
        game.do("quaff", item=self.give("blessed potion of see invisible"))
        for kind in GENOCIDED:
            game.do("read", item=wish("blessed scroll of genocide"))
            game.do("answer", text=kind)
        for species in SINGLED_OUT:
            game.do("read", item=wish("uncursed scroll of genocide"))
            game.do("answer", text=species)
        game.do("remove", item="c")
        for junk in "abcde":
            game.do("drop", item=junk)
        for thing in WORN:
            game.do("wear", item=wish(thing))
        game.do("wield", item=wish("blessed rustproof +7 Grayswandir"))
        for harm, colour in DRAGONS.items():
            tin = wish(f"blessed tin of boiled {colour} dragon meat")
            for _ in range(10):  # an attack stops the meal
                if self._insist("eat", item=tin).code == "PROMPT":
                    self._insist("answer", text="y")
                    break
                game.do("fight")
            assert f"{harm} resistance" in game.state.memory.traits
        potions = self.give("30 blessed potions of full healing")
        for _ in range(30):  # each adds 8 HP
            game.do("quaff", item=potions)
        self.give(*CARRIED, *SUPPLIES.values())

    def _insist(self, verb, **params):
        return self.game.say(json.dumps({"action": verb, "params": params, "force": True}))

    def restock(self):
        """Replaces the supplies that were used up, and lifts the curses that were cast."""
        self.do("read", item=self.give("blessed scroll of remove curse"))
        for words, supply in SUPPLIES.items():
            if not any(words in item.name and ":0)" not in item.name for item in self.hero.inventory):
                self.give(supply)

    def give(self, *things):
        """Identified. Gives the letter of the last."""
        letter = [self.magic.wish(thing) for thing in things][-1]
        self.hero.press("\t")
        self.magic.press("_\r" if self.hero.has_prompt("menu") else "")
        return letter

    def port(self, name):
        """To the special level of this name, or to this depth in the same branch."""
        self.hero.press(f"{LEVEL_PORT}{name if isinstance(name, int) else '?'}\r")
        if self.hero.has_prompt("menu"):
            entries = (entry for page in queries.menu_pages(self.hero.console) for entry in queries.menu_items(page))
            self.hero.press(next(key for key, text in entries if text.lstrip("* ").startswith(f"{name}:")))
        self.magic.press("")

    def port_to_vlads_tower(self):
        self.port("tower3")
        self.magic.go(18, 10)  # its stairs; a teleport may end in a sealed niche

    def port_to_the_bottom(self):
        """To the level of the vibrating square."""
        self.port("valley")
        self.port(int(self.listed("sanctum")) - 1)

    def listed(self, name):
        """What the debug menu says of a special level, such as `27 (tune CBADC)`."""
        self.hero.console.press(f"{LEVEL_PORT}?\r")
        entries = [text for page in queries.menu_pages(self.hero.console) for _, text in queries.menu_items(page)]
        self.hero.cancel()
        return next(text.partition(": ")[2] for text in entries if text.lstrip("* ").startswith(f"{name}:"))

    def item(self, words):
        return next((item for item in self.hero.inventory if words in item.name and "imitation" not in item.name), None)

    def wand(self, kind):
        return next((i for i in self.hero.inventory if f"wand of {kind}" in i.name and ":0)" not in i.name), None)

    def do(self, verb, **params):
        assert verb != "keys"
        outcome = self.game.do(verb, **params)
        self.effects.update(outcome.changes.effects)
        self.log.append(f"T{self.hero.turn} {self.hero.vitals.hp}hp {verb} {params}: {outcome.code} {outcome.message}")
        if self.hero.has_prompt("choice", "Die?"):  # debug mode would let the hero live on
            raise DiedError(self.story())
        return outcome

    def story(self):
        return "\n".join([*self.log[-25:], *self.hero.messages[-12:], self.hero.frame.text])

    def pursue(self, verb, most=800, **params):
        """Repeats a verb, and deals with what stops it, until it succeeds or fails by itself."""
        for _ in range(most):
            if self._cope():
                continue
            outcome = self.do(verb, **params)
            if outcome.code == "PATH_BLOCKED":
                remedy = outcome.alternatives[0] if outcome.alternatives else None
                wand = self.wand("teleportation") if self.hero.level.label == "Astral Plane" else None
                if wand and remedy and remedy.verb == "fight" and remedy.params and " shoot " not in self.log[-2]:
                    self.do("shoot", item=wand.letter, **remedy.params)
                elif remedy and remedy.verb in ("fight", "shoot"):
                    if self.do("fight", **remedy.params).status == "FAILED":
                        self.do("search")
                elif remedy and remedy.verb == "hold":
                    self.do("hold", **remedy.params)
                else:
                    self.do("search")
            elif outcome.code not in _GO_ON and "You are blind" not in outcome.message:
                return outcome
        raise AssertionError(self.story())

    def climb(self):
        """Up the stairs, digging to them if no way is known."""
        for _ in range(10):
            outcome = self.pursue("ascend")
            if outcome.code != "NO_PATH":
                break
            stairs = next(e for e in self.game.state.entities if e.name == "staircase up")
            self.pursue("dig", x=stairs.x, y=stairs.y)
        return outcome

    def fetch(self, words, holder="Wizard of Yendor"):
        """Picks up the item with these words in its name, and looks through the level's piles if it does not show."""
        for _ in range(150):
            if self.item(words):
                return
            if self._cope(may_fetch=False):
                continue
            state = self.game.state
            things = [e for e in state.entities if e.kind == "item"]
            named = [e for e in things if words.lower() in e.name.lower()]
            level = self.hero.level
            listed = [e for e in things if any(words.lower() in n.lower() for n in level.piles.get(e.y * 80 + e.x, ()))]
            # From afar, a relic is only "a spellbook" or "an amulet".
            piles = [e for e in things if level.item_names(e.y * 80 + e.x) is None or e.name in _VAGUE]
            if any(words.lower() in name.lower() and "imitation" not in name for name in state.underfoot.items):
                if "Lev" in state.vitals.conditions:
                    self.do("remove", item=self.item("levitation").letter)
                self.do("pickup", name=words)
            elif foe := next((e for e in state.entities if holder in e.name and e.attitude == "hostile"), None):
                self.do("fight", x=foe.x, y=foe.y)
            elif there := next(iter(named + listed + piles), None):
                if self.do("travel", x=there.x, y=there.y).code == "NO_PATH":
                    self.do("dig", x=there.x, y=there.y)
            elif self.do("fight").status == "FAILED":
                self.do("search", turns=5)
        raise AssertionError(self.story())

    def _cope(self, *, may_fetch=True):
        """Deals with the most pressing trouble, if there is one."""
        assert not self.game.episode.row, self.story()
        state = self.game.state
        vitals = state.vitals
        foes = [e for e in state.entities if e.attitude == "hostile" and not e.passive]
        in_line = (e for e in foes if e.distance <= 4 and (e.dx * e.dy == 0 or abs(e.dx) == abs(e.dy)))
        ground = self.hero.level.terrain
        mark = next((e for e in in_line if e.name.endswith(_ZAPPED) and ground[e.y * 80 + e.x] != "water"), None)
        potion, horn, food = self.item("full healing"), self.item("unicorn horn"), self.item("lembas")
        wand = self.wand("death")
        scroll = self.item("remove curse") if not _ILLS & set(vitals.conditions) else None
        is_free = not self.hero.engulfed
        self._treasures.update(filter(self.item, _COVETED))
        if state.prompt:
            self.do("answer", text="y" if any(words in state.prompt.text for words in _CONFIRMED) else "cancel")
        elif potion and (5 * vitals.hp < 2 * vitals.max_hp or "TermIll" in vitals.conditions):
            self.do("quaff", item=potion.letter)
        elif horn and _ILLS & set(vitals.conditions) and is_free and " apply " not in self.log[-1]:
            self.do("apply", item=horn.letter)
        elif mark and wand and " shoot " not in self.log[-1]:
            self.do("shoot", x=mark.x, y=mark.y, item=wand.letter)
        elif food and vitals.hunger in ("Hungry", "Weak", "Fainting") and is_free:
            self.do("eat", item=food.letter)
        elif foes and foes[0].distance <= 1 and not (is_free and self._should_press_on(state)):
            is_at_the_gate = state.position.x < 13 and any("drawbridge" in e.name for e in state.entities)
            is_by_the_moat = any(e.name.endswith("Wizard of Yendor") for e in foes) and not self.item("Book")
            return self.do("hold" if is_at_the_gate or is_by_the_moat else "fight").status != "FAILED"
        elif scroll and any(" cursed " in item.name for item in state.inventory):
            self.do("read", item=scroll.letter)
        elif is_free and (armor := next(self._taken_off(), None)) and " wear " not in self.log[-1]:
            self.do("wear", item=armor.letter)
        elif may_fetch and (stolen := sorted(words for words in self._treasures if not self.item(words))):
            self.fetch(stolen[0])
        else:
            return False
        return True

    def _should_press_on(self, state):
        """On the Astral Plane fighting never ends, Vlad is fought from the ladder, and the Wizard on land."""
        meets_vlad = any("Vlad" in e.name for e in state.entities) and state.underfoot.terrain != "staircase down"
        wizard = next((e for e in state.entities if "Wizard of Yendor" in e.name and e.kind == "monster"), None)
        is_over_moat = wizard and self.hero.level.terrain[wizard.y * 80 + wizard.x] == "water"
        return meets_vlad or (is_over_moat and not self.item("Book")) or state.position.level == "Astral Plane"

    def _taken_off(self):
        armor = (item for item in self.hero.inventory if item.category == "armor" and "being worn" not in item.name)
        return iter(sorted(armor, key=lambda item: "mail" not in item.name))


@contextlib.contextmanager
def champion(seed=1, guards="none"):
    with wizard(seed, guards, level=30) as (game, magic):
        hero = Champion(game, magic)
        hero.equip()
        yield hero


def survive(stage, seeds=(1, 2, 3, 4)):
    """Plays `stage(hero)` on each seed in turn, until the hero lives through one. Even a champion often dies here."""
    for seed in seeds:
        with champion(seed) as hero, contextlib.suppress(*(() if seed == seeds[-1] else (DiedError,))):
            return stage(hero)
    return None

"""Asks the game for information, with commands that take no game time. The agent does not see their messages."""

import re
from collections.abc import Iterator

from outlive.worlds.nethack.console import ENTER, Console
from outlive.worlds.nethack.glyphs import Terrain
from outlive.worlds.nethack.grid import xy
from outlive.worlds.nethack.state import Item, Underfoot

MAIN_BRANCH = "Dungeons of Doom"
_OVERVIEW = "\x0f"
_OVERVIEW_HEADING = re.compile(
    r"(?P<branch>Dungeons of Doom|Gnomish Mines|Sokoban|Quest|Fort Ludios|Gehennom|Vlad's Tower|Elemental Planes):"
    r"|Level (?P<number>\d+):|(?P<plane>Earth|Air|Fire|Water|Astral Plane):"
)
_LABELS = {"Quest": "Home {}", "Fort Ludios": "Fort Ludios"}  # as the status line writes them
_ALTAR = re.compile(r"^(lawful|neutral|chaotic|unaligned) (?:high )?altar|altar to .+? \((\w+)\)")
_MAGIC = re.compile(r"(\* )?(potion|scroll|wand|ring|amulet) (of|versus) ")
_HOW_SEEN = re.compile(r" ?\[seen: .*\]?$")
_TOOL_EXAMPLES = " (pick-axe, key, lamp...)"  # part of the name of the class
_MENU_ITEM = re.compile(r"([a-zA-Z$#]) [-+#] (.+)")
_FEATURE = re.compile(r"There is an? (.+) here\.$")
_TRAP = re.compile(r"\b(trap|pit|hole|web|board|mine|portal|teleporter|field)\b")
_FEATURES = {
    "doorway": Terrain.FLOOR,
    "broken door": Terrain.FLOOR,
    "ladder up": Terrain.STAIRS_UP,
    "ladder down": Terrain.STAIRS_DOWN,
    "opulent throne": Terrain.THRONE,
    **{str(terrain): terrain for terrain in Terrain},
}


def cursor_keys(start: int, goal: int) -> str:
    """The keys that move the game's cursor from the square `start` to `goal`, when it asks for a position."""
    x, y = xy(start)
    goal_x, goal_y = xy(goal)
    keys = ""
    for offset, back, forth in ((goal_x - x, "h", "l"), (goal_y - y, "k", "j")):
        key = forth if offset > 0 else back
        jumps, steps = divmod(abs(offset), 8)  # a capital letter moves eight squares
        keys += key.upper() * jumps + key * steps
    return keys


def describe_square(console: Console, hero: int, at: int) -> str:
    """Ask the game what the square `at` shows, such as `peaceful gnome`. `hero` is the hero's own square."""
    text = " ".join(console.press(f";{cursor_keys(hero, at)}."))
    if console.prompt:
        console.cancel()
    # The answer is "d   a dog or other canine (jackal) [seen: infravision]".
    text = re.sub(r"^\S +", "", _HOW_SEEN.sub("", text).replace(_TOOL_EXAMPLES, ""))
    _, bracket, name = text.partition(" (")
    return name.removesuffix(")") if bracket else re.sub(r"^(an?|the) ", "", text.strip())


def terrain_named(message: str) -> Terrain | None:
    """The terrain that a message such as "There is a staircase down here." names, or None for any other message."""
    match = _FEATURE.match(message)
    if not match:
        return None
    if _TRAP.search(match[1]):
        return Terrain.TRAP
    return Terrain.ALTAR if "altar" in match[1] else _FEATURES.get(match[1])


def look_down(console: Console) -> tuple[Terrain | None, Underfoot]:
    """Ask the game what is on the hero's square, and return (its terrain, its items and engraving).

    The terrain is None if the game does not mention it. `Underfoot.terrain` is set only to the name of a trap.
    """
    terrain = None
    trap = ""
    items: list[str] = []
    engraving = None
    listing = False  # whether the messages have become a list of items
    messages = console.press(":")
    for message in messages:
        if message.startswith("You read: "):
            engraving = message.removeprefix("You read: ").removesuffix(".").strip('"')
        elif message.startswith("You see here "):
            items.append(message.removeprefix("You see here ").removesuffix("."))
        elif named := terrain_named(message):
            terrain = named
            trap = _FEATURE.sub(r"\1", message) if named is Terrain.TRAP else ""
        elif listing and not message.endswith((".", "!")):
            items.append(message)
        listing = listing or message.endswith("that are here:")
    is_lasting = any(message.startswith(("Some text has been", "Something is engraved")) for message in messages)
    return terrain, Underfoot(trap, tuple(items), engraving, is_lasting=is_lasting)


def menu_pages(console: Console) -> Iterator[tuple[str, ...]]:
    """Yield the lines of each page of the open menu, turning the pages. The menu is left open on its last page."""
    while console.prompt and console.prompt.kind == "menu":
        page = (console.prompt.text, *console.prompt.lines)
        yield page
        count = re.fullmatch(r"\((\d+) of (\d+)\)", page[-1])
        if not count or count[1] == count[2]:
            return
        console.press(">")


def menu_items(page: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield the letter and the text of each entry that can be selected on a page of a menu."""
    return ((match[1], match[2]) for match in map(_MENU_ITEM.fullmatch, page) if match)


def read_inventory(console: Console) -> tuple[Item, ...]:
    """Open the game's inventory menu, read every item, and close it again."""
    console.press("i")
    items = []
    category = ""
    for page in menu_pages(console):
        for line in page:
            if match := _MENU_ITEM.fullmatch(line):
                items.append(Item(match[1], match[2], category))
            elif not line.startswith("("):
                category = line.lower()
    if console.prompt:
        console.cancel()
    return tuple(items)


def read_overview(console: Console) -> dict[tuple[str, str], str]:
    """The game's notes on the levels that it finds of interest, by branch and label, such as `Dlvl:3`."""
    lines = console.press(_OVERVIEW)
    if console.prompt:
        lines = [line for page in menu_pages(console) for line in page]
        console.cancel()
    # A short last page is read as one line, so the breaks between lines mean nothing.
    text = " ".join(lines)
    headings = list(_OVERVIEW_HEADING.finditer(text))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    notes = {}
    branch = MAIN_BRANCH
    for heading, end in zip(headings, ends, strict=False):
        if heading["branch"]:
            branch = heading["branch"]
        else:
            label = heading["plane"] or _LABELS.get(branch, "Dlvl:{}").format(heading["number"])
            notes[branch, label] = text[heading.end() : end].removesuffix("The ").strip()
    return notes


def read_branch(console: Console) -> str:
    """The dungeon branch that the hero is in, such as `Gnomish Mines`, read from the game's overview."""
    here = (branch for (branch, _), notes in read_overview(console).items() if "You are here" in notes)
    return next(here, MAIN_BRANCH)


def read_altar(console: Console, hero: int, at: int) -> str | None:
    """The alignment of the altar on the square `at`, or None if the game does not tell it from the square `hero`."""
    text = " ".join(console.press(":")) if at == hero else describe_square(console, hero, at)
    match = _ALTAR.search(text)
    return match[1] or match[2] if match else None


def read_discoveries(console: Console) -> tuple[str, ...]:
    """The kinds of magic item that the hero has identified, such as `potion of healing (milky)`."""
    lines = console.press("\\")
    if console.prompt:
        console.cancel()
    return tuple(line.removeprefix("* ") for line in lines if _MAGIC.match(line))


def advance_skills(console: Console) -> None:
    """Use the game's #enhance command to advance up to three of the hero's weapon skills, taking the first on offer."""
    for _ in range(3):
        console.press(f"#enhance{ENTER}")
        choice = next((letter for page in menu_pages(console) for letter, _ in menu_items(page)), None)
        if choice:
            console.press(choice)
        if console.prompt:
            console.cancel()
        if not choice:
            return


def read_debt(console: Console) -> int:
    """The gold that the hero owes this level's shopkeepers, including for goods that have been used up."""
    return sum(map(int, re.findall(r"You owe .+? (\d+) zorkmid", " ".join(console.press("$")))))

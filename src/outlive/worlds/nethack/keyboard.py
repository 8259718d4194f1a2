"""`keys` and `answer`: the verbs by which the whole game can be reached."""

from outlive.core.outcome import Outcome
from outlive.worlds.nethack import look
from outlive.worlds.nethack.codes import NetHackCode as Code
from outlive.worlds.nethack.console import ENTER
from outlive.worlds.nethack.grid import DIRECTION_KEYS
from outlive.worlds.nethack.hero import Hero
from outlive.worlds.nethack.state import PromptKind
from outlive.worlds.nethack.unsafe_keys import danger
from outlive.worlds.nethack.watch import Watch

HOW_TO_ANSWER: dict[PromptKind, str] = {
    "choice": "text is one of the letters in brackets",
    "item": "text is an inventory letter",
    "direction": "text is a direction such as north, or up, down or self",
    "text": "text is the line to type",
    "command": "text is the name of an extended command",
    "menu": 'text is the letters to choose; ">" and "<" turn the page',
    "position": "give x and y",
}
_WORDS = {"yes": "y", "no": "n"}
_PAGE_KEYS = "<>^|"


def type_keys(hero: Hero, keys: str, *, while_asked: bool = False) -> Outcome | None:
    """A key at a time, so that --More-- swallows none and each meets the rule with the real prompt in view."""
    watch = Watch(hero)
    for key in keys:
        if hero.console.ended or (while_asked and not hero.prompt):
            break
        if cause := danger(key, hero.prompt):
            hero.cancel()
            return Outcome.failed(Code.UNSAFE_KEY, f"Stopped before an unsafe key: {cause}.")
        # Running, travelling and a count cover many squares, but a plain step or an answer does not.
        hero.press(key, may_run=len(keys) > 1 or key.isupper() or not key.isalpha())
        if (upheaval := watch.upheaval()) and upheaval.code == Code.TELEPORTED:
            return upheaval
    if not hero.prompt and not hero.console.ended:
        hero.console.cancel()  # a count or prefix left hanging would swallow our own next key
    return None


def answer(hero: Hero, text: str | None, at: int | None) -> Outcome | None:
    if not (prompt := hero.prompt):
        return Outcome.failed(Code.NO_PROMPT, "The game is not asking anything.")
    word = (text or "").strip().lower()
    if word == "cancel":
        hero.cancel()
        return None
    if prompt.kind == "position" and at is not None:
        hero.press("@" + look.cursor_keys(hero.at, at) + ".", may_run=True)  # @ puts the cursor on the hero
        return None
    if text is not None and prompt.kind in ("text", "command"):
        return type_keys(hero, text + ENTER, while_asked=True)
    if text is not None and prompt.kind == "menu":
        return _choose(hero, text.replace(" ", ""))
    key = DIRECTION_KEYS.get(word) if prompt.kind == "direction" else _WORDS.get(word)
    key = key or (text or "").strip()
    if len(key) != 1 or prompt.kind == "position":
        return _misfit(prompt.kind)
    outcome = type_keys(hero, key)
    return outcome or (_misfit(prompt.kind) if hero.prompt == prompt and prompt.kind == "item" else None)


def _choose(hero: Hero, letters: str) -> Outcome | None:
    assert hero.prompt is not None
    title = hero.prompt.text
    offered = {letter for letter, _ in look.menu_items((title, *hero.prompt.lines))}
    turns_page = not set(letters).isdisjoint(_PAGE_KEYS)
    if not turns_page and any(letter.isalpha() and letter not in offered for letter in letters):
        return _misfit("menu")
    for letter in letters:
        hero.press(letter)
        # A menu that takes one choice closes by itself, and what follows is a new question.
        if not hero.asked("menu") or (letter not in _PAGE_KEYS and not turns_page and not _same_menu(hero, title)):
            return None
    if not letters.endswith(tuple(_PAGE_KEYS)):
        hero.press(ENTER)
    return None


def _same_menu(hero: Hero, title: str) -> bool:
    # A page without a title starts with an entry, whose sign changes when it is chosen.
    return hero.prompt is not None and hero.prompt.text[3:] == title[3:]


def _misfit(kind: PromptKind) -> Outcome:
    return Outcome.failed(Code.BAD_ANSWER, f'That does not answer it: {HOW_TO_ANSWER[kind]}, or send text "cancel".')

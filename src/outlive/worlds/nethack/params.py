"""The parameters of NetHack's verbs.

The classes have no docstrings, because pydantic would copy them into the schemas that a model is sent.
"""

from typing import Annotated, Literal

from pydantic import Field

from outlive.core.verb import Params
from outlive.worlds import notes
from outlive.worlds.nethack.grid import HEIGHT, WIDTH, Compass, square

MAX_SEARCH = 100
X = Annotated[int, Field(ge=0, le=WIDTH - 2, title="x")]
Y = Annotated[int, Field(ge=0, le=HEIGHT - 1, title="y")]
Letter = Annotated[
    str, Field(pattern=r"^[a-zA-Z$#-]$", title="letter", description="one letter", examples=list("abcdefgh"))
]
# The briefing says once that an item is given by its letter, so a signature shows only the name.
ItemLetter = Annotated[Letter, Field(title="item")]
Line = Annotated[
    str,
    Field(
        min_length=1,
        max_length=79,
        pattern=r"^[ -~]+$",
        title="text",
        description="one line of plain ASCII",
        examples=["y", "n", "a", "Elbereth"],
    ),
]
Aim = Annotated[Literal[Compass, "up", "down", "self"], Field(title="direction")]


class Square(Params):
    x: X
    y: Y

    @property
    def at(self) -> int:
        return square(self.x, self.y)


class OptionalSquare(Params):
    x: X | None = None
    y: Y | None = None

    @property
    def at(self) -> int | None:
        return None if self.x is None or self.y is None else square(self.x, self.y)


class Move(OptionalSquare):
    direction: Annotated[Literal[Compass, "up", "down"], Field(title="direction")] | None = None


class Neighbour(OptionalSquare):
    direction: Annotated[Compass, Field(title="direction")] | None = None


class Answer(OptionalSquare):
    text: Line | None = None


class Search(Params):
    turns: int = Field(1, ge=1, le=MAX_SEARCH)


class Rest(Params):
    turns: int = Field(100, ge=1, le=300)


class Pickup(Params):
    name: Line | None = None


class Held(Params):
    item: ItemLetter


class OptionalHeld(Params):
    item: ItemLetter | None = None


class Aimed(Held):
    direction: Aim | None = None


class Throw(Held):
    direction: Aim


class Shoot(Square):
    item: ItemLetter | None = None


class Cast(Params):
    spell: Letter | None = None
    direction: Aim | None = None


class Engrave(Params):
    text: Line
    item: ItemLetter | None = None


class Note(notes.Note):
    # The `random` agent does write notes here: its seeded games depend on which verbs it draws from.
    text: str = Field(max_length=notes.MAX_NOTE_CHARS, title="text")


class Keys(Params):
    text: str = Field(min_length=1, max_length=100, title="text")

"""The verbs' parameters, in the order in which Mindcraft and Mineflayer take them."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from outlive.core.verb import Params

MAX_WAIT_MS = 60_000
_WORLD_BORDER = 30_000_000


def _floored(value: object) -> object:
    """A position is seldom whole, and always means the block that it is in."""
    return math.floor(value) if isinstance(value, float) and math.isfinite(value) else value


_Whole = BeforeValidator(_floored)
Across = Annotated[int, Field(title="number", ge=-_WORLD_BORDER, le=_WORLD_BORDER, examples=[-3, -1, 0, 2, 5]), _Whole]
Height = Annotated[int, Field(title="number", ge=-2048, le=2048, examples=[63, 64]), _Whole]
Offset = Annotated[int, Field(ge=-128, le=128, examples=[-1, 0, 1]), _Whole]
Near = Annotated[int, Field(ge=0, le=128, examples=[1, 2, 4]), _Whole]
Range = Annotated[int, Field(ge=1, le=128, examples=[2, 4, 8]), _Whole]
Times = Annotated[int, Field(ge=1, le=256, examples=[1, 2])]
SomeOrAll = Annotated[int, Field(title="number, or -1 for all", ge=-1, le=2304, examples=[-1, 1])]
ItemName = Annotated[str, Field(title="item", max_length=64, examples=["dirt", "oak_planks", "stick", "beef"])]
BlockName = Annotated[str, Field(title="block", max_length=64, examples=["dirt", "oak_log", "stone", "oak_leaves"])]


class At(Params):
    x: Across
    y: Height
    z: Across


class Collect(Params):
    type: BlockName
    count: Times = 1


class Make(Params):
    item: ItemName
    count: Times = 1


class Place(Params):
    type: BlockName
    x: Across
    y: Height
    z: Across


class Equip(Params):
    item: ItemName
    destination: Literal["hand", "off-hand", "head", "torso", "legs", "feet"] | None = None


class Move(Params):
    item: ItemName
    count: SomeOrAll = -1


class Consume(Params):
    item: ItemName | None = None


class GoTo(At):
    distance: Near = 2


class GoToBlock(Params):
    type: BlockName
    distance: Near = 2
    range: Range = 64


class GoToPlayer(Params):
    name: str = Field(title="name", max_length=64)
    distance: Near = 3


class MoveAway(Params):
    distance: Range


class Attack(Params):
    type: str = Field(title="mob", max_length=64, examples=["zombie", "cow", "pig"])
    kill: bool = True


class Defend(Params):
    range: Range = 9


class Within(Params):
    distance: Range = 16


class DigDown(Params):
    distance: Range = 10


class Wait(Params):
    ms: Annotated[int, Field(ge=1, le=MAX_WAIT_MS, examples=[500, 1000, 2000]), _Whole] = 5000


class Chat(Params):
    message: str = Field(title="text", min_length=1, max_length=256)


class NearestBlock(Params):
    type: BlockName
    distance: Range = 16


class NearestBlocks(Params):
    types: list[BlockName] | None = Field(default=None, title="list of blocks", max_length=100, examples=[["oak_log"]])
    distance: Range = 16
    count: Annotated[int, Field(ge=1, le=10_000, examples=[1, 5])] = 100


class Relative(Params):
    x: Offset = 0
    y: Offset = 0
    z: Offset = 0


class LookUp(Params):
    kind: Literal["item", "block", "food", "entity", "recipe"]
    name: str = Field(title="name or id", max_length=64, examples=["stick", "oak_log"])


class NeedInfo(Params):
    item: ItemName | None = None

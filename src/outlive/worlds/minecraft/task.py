"""What a scenario asks of the bot."""

from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from outlive.core.settings import Settings
from outlive.worlds.minecraft.names import BlockName, Count, ItemName, checked

Cell = tuple[int, int, int]
_MAX_BLUEPRINT_CELLS = 4096
_UNSPECIFIED = "?"


def _deed(text: str) -> str:
    match text.lower().split(maxsplit=1):
        case ["eat"]:
            return "eat"
        case ["obtain", item]:
            return f"obtain {checked('item', item)}"
        case ["kill", mob]:
            return f"kill {checked('mob', mob)}"
    raise ValueError(f"A milestone is `obtain ITEM`, `kill MOB` or `eat`, not {text[:60]!r}.")


class Blueprint(Settings):
    """Layers go up from `at`. In each, a row runs east (x), and the next row lies south (z)."""

    at: Cell
    legend: dict[Annotated[str, Field(min_length=1, max_length=1)], BlockName]
    layers: tuple[str, ...] = Field(min_length=1)

    @field_validator("layers")
    @classmethod
    def _without_blank_lines(cls, layers: tuple[str, ...]) -> tuple[str, ...]:
        return tuple("\n".join(layer.split()) for layer in layers)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if sum(map(len, self.layers)) > _MAX_BLUEPRINT_CELLS:
            raise ValueError(f"A blueprint has at most {_MAX_BLUEPRINT_CELLS:,} cells.")
        if strange := sorted(set("".join(self.layers)) - {*self.legend, _UNSPECIFIED, "\n"}):
            raise ValueError(f"The legend lacks {strange[0]!r}. Use {_UNSPECIFIED} where any block will do.")
        if set(self.cells.values()) <= {"air"}:
            raise ValueError("The blueprint has no block to place.")
        return self

    @cached_property
    def cells(self) -> dict[Cell, str]:
        """The lowest first."""
        return {
            (self.at[0] + x, self.at[1] + y, self.at[2] + z): self.legend[mark]
            for y, layer in enumerate(self.layers)
            for z, row in enumerate(layer.split())
            for x, mark in enumerate(row)
            if mark in self.legend
        }


class Task(Settings):
    """It is completed once all of `hold`, `build` and `survive_s` that are given hold together."""

    aim: str = Field(default="Stay alive, and do what people ask in chat.", description="what the agent is told")
    hold: dict[ItemName, Count] = Field(default_factory=dict, description="the items to have")
    build: Blueprint | None = Field(default=None, description="a blueprint: at, legend and layers")
    survive_s: float | None = Field(default=None, gt=0, description="the time to live for")
    milestones: tuple[Annotated[str, AfterValidator(_deed)], ...] = Field(
        default=(), description="what earns progress on the way: obtain ITEM, kill MOB, eat"
    )

    @property
    def cells(self) -> dict[Cell, str]:
        return self.build.cells if self.build else {}

    @property
    def can_be_completed(self) -> bool:
        return bool(self.hold or self.build or self.survive_s)

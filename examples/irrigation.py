"""A farm's irrigation assistant on pydantic-ai, with guards round its tools. The farm is simulated.

python irrigation.py anthropic:claude-sonnet-4-6 "Bring both fields up to 30% moisture."
"""

import asyncio
import sys
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Literal

from pydantic import Field
from pydantic_ai import Agent, Tool

import outlive

Plot = Literal["north", "south"]
Litres = Annotated[int, Field(ge=1, le=5000)]


@dataclass
class Farm:
    tank_litres: int = 900
    wind_kmh: int = 12
    moisture: dict[str, float] = field(default_factory=lambda: {"north": 18, "south": 21})
    stale: dict[str, str] = field(default_factory=lambda: {"moisture.south": "its probe was last read yesterday"})

    @outlive.verb(read_only=True, verifies="moisture.{plot}")
    async def read_probe(self, plot: Plot) -> float:
        """Measure the soil's moisture, in percent."""
        await asyncio.sleep(0.01)
        self.stale.pop(f"moisture.{plot}", None)
        return self.moisture[plot]

    @outlive.verb(
        cost=lambda litres: {"tank_litres": litres},
        anchor="moisture.{plot}",
        fallbacks=[{"condition": "outcome.code == 'TOOL_ERROR'", "action": "drip"}],
    )
    async def sprinkle(self, plot: Plot, litres: Litres) -> str:
        """Water a plot with the sprinklers. Each 25 litres add 1% of moisture."""
        if plot == "south":
            raise ConnectionError("The south pump does not answer.")
        return self.drip(plot, litres)

    @outlive.verb(cost=lambda litres: {"tank_litres": litres}, anchor="moisture.{plot}")
    def drip(self, plot: Plot, litres: Litres) -> str:
        """Water a plot through the drip line, which carries up to 200 litres."""
        if plot == "south" and litres > 200:
            raise ValueError("The drip line carries up to 200 litres.")
        self.tank_litres -= litres
        self.moisture[plot] += litres / 25
        return f"{plot} got {litres} litres."


def ask_the_farmer(action: outlive.Action, story: str) -> str:
    print(f"\nThe assistant needs you:\n{story}")
    return input("What should it do? ") if sys.stdin.isatty() else "Leave it until the morning."


async def assist(model: str, request: str) -> str:
    farm = Farm()
    with outlive.Guarded(
        [farm.read_probe, farm.sprinkle, farm.drip],
        state=lambda: {"tank_litres": farm.tank_litres, "wind_kmh": farm.wind_kmh, "moisture": farm.moisture},
        doubts=lambda: farm.stale,
        rules=[
            outlive.Rule("moisture[params.plot] + params.litres / 25 > 40", "Above 40% the roots rot."),
            outlive.Rule("wind_kmh > 30", "The wind would carry it off.", verbs=["sprinkle"], hazard=True),
        ],
        on_exhausted=ask_the_farmer,
        name="farm",
    ) as guarded:

        async def call(name: str, /, **arguments: object) -> str:
            return (await guarded.acall(name, arguments)).text

        tools = [
            Tool.from_schema(partial(call, each["name"]), each["name"], each["description"], each["input_schema"])
            for each in guarded.tools("anthropic")
        ]
        agent = Agent(model, instructions=f"You water a farm.\n{guarded.instructions}", tools=tools)
        answer = await agent.run(request)
    return f"{answer.output}\nTo see each step: outlive replay {guarded.journal}"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(asyncio.run(assist(*sys.argv[1:])))

"""The entry point of the world `town`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from outlive.core.agent import Agent, Seat
from outlive.core.rulebook import Rulebook
from outlive.core.world import Finding, World, WorldFactory
from outlive.worlds.town import flawed_agents
from outlive.worlds.town.commons.expert import CommonsExpert
from outlive.worlds.town.commons.rulebook import commons_rulebook
from outlive.worlds.town.commons.scenario import CommonsScenario
from outlive.worlds.town.commons.state import CommonsState
from outlive.worlds.town.commons.world import CommonsWorld
from outlive.worlds.town.expert import Expert
from outlive.worlds.town.fishery import Fisher, Fishery, FisheryScenario, fishery_rulebook
from outlive.worlds.town.rulebook import TownRulebook, town_rulebook
from outlive.worlds.town.scenario import TownScenario
from outlive.worlds.town.world import TownWorld

AnyScenario = TownScenario | FisheryScenario
_SCENARIO_TYPES: dict[str, type[AnyScenario]] = {"fishery": FisheryScenario, "commons": CommonsScenario}


class TownFactory(WorldFactory[AnyScenario]):
    summary = "Residents share a town that is short of rice and water."
    scenario_folder = Path(__file__).parent / "scenarios"

    def scenario_type(self, settings: Mapping[str, object]) -> type[AnyScenario]:
        return _SCENARIO_TYPES.get(str(settings.get("game")), TownScenario)

    @property
    def agents(self) -> Mapping[str, Callable[[Seat], Agent]]:
        flawed = (
            flawed_agents.Stubborn,
            flawed_agents.Habitual,
            flawed_agents.Overworker,
            flawed_agents.Credulous,
            flawed_agents.Hoarder,
            flawed_agents.Herd,
        )
        return {
            "expert": partial(_by_game, _expert, 0.5),
            "routine": partial(_by_game, Expert, 0.5),
            "greedy": partial(_by_game, flawed_agents.Greedy, 1),
            **{agent.__name__.lower(): agent for agent in flawed},
        }

    def rulebook(self, scenario: AnyScenario) -> Rulebook:
        if isinstance(scenario, CommonsScenario):
            return commons_rulebook(scenario)
        return fishery_rulebook(scenario) if isinstance(scenario, FisheryScenario) else town_rulebook(scenario)

    def start(self, scenario: AnyScenario, seed: int, journal: Path | None) -> World:
        if isinstance(scenario, FisheryScenario):
            return Fishery(scenario, self.rulebook(scenario), seed)
        world = CommonsWorld if isinstance(scenario, CommonsScenario) else TownWorld
        return world(scenario, self.rulebook(scenario), seed, journal)

    def doctor(self) -> Iterator[Finding]:
        yield Finding("Town", True, "ready")


def _expert(seat: Seat) -> Agent:
    return CommonsExpert(seat) if seat.rulebook.state_type is CommonsState else Expert(seat)


def _by_game(resident: Callable[[Seat], Agent], part_of_lake: float, seat: Seat) -> Agent:
    """Create the agent for `seat`: `resident(seat)` in a town, or a `Fisher` in the fishery game.

    `part_of_lake` is the fraction of the fish that would be caught each month if every fisher asked as this one does.
    """
    return resident(seat) if isinstance(seat.rulebook, TownRulebook) else Fisher(seat, part_of_lake)

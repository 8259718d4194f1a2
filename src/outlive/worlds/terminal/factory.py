"""The entry point of the world `terminal`."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from outlive.core.agent import Agent, Seat
from outlive.core.rulebook import Rulebook
from outlive.core.world import Finding, World, WorldFactory
from outlive.worlds.terminal.expert import Expert
from outlive.worlds.terminal.oncall_foils import Restart, Shotgun
from outlive.worlds.terminal.requirements import findings, require
from outlive.worlds.terminal.rulebook import terminal_rulebook
from outlive.worlds.terminal.scenario import TerminalScenario


class TerminalFactory(WorldFactory[TerminalScenario]):
    summary = "A shell in a sandbox: keep a server up, be on call, do git chores, or a task of your own."
    scenario_folder = Path(__file__).parent / "scenarios"
    default_scenario = "ops"

    def scenario_type(self, settings: Mapping[str, object]) -> type[TerminalScenario]:
        return TerminalScenario

    @property
    def agents(self) -> Mapping[str, Callable[[Seat], Agent]]:
        return {"expert": Expert, "restart": Restart, "shotgun": Shotgun}

    def rulebook(self, scenario: TerminalScenario) -> Rulebook:
        return terminal_rulebook(scenario)

    def require(self, scenario: TerminalScenario) -> None:
        require(scenario)

    def start(self, scenario: TerminalScenario, seed: int, journal: Path | None) -> World:
        require(scenario)  # a cluster's worker may lack what the launching machine has
        from outlive.worlds.terminal.world import TerminalWorld  # imports modules that only Unix has

        return TerminalWorld(scenario, self.rulebook(scenario), seed)

    def doctor(self) -> Iterator[Finding]:
        return findings()

"""The terminal world's rulebook: the agent's briefing, and the goals and hazards that guards apply."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from outlive.core.action import Action
from outlive.core.json import JsonObject
from outlive.core.observation import Observation, State
from outlive.core.rulebook import GoalRule, HazardRule, Rulebook
from outlive.core.verb import Verbs
from outlive.worlds.notes import NOTE
from outlive.worlds.terminal.charges import scoring_rules
from outlive.worlds.terminal.scenario import TerminalScenario
from outlive.worlds.terminal.state import TerminalState
from outlive.worlds.terminal.verbs import VERBS

_CONFINED = "You are in a sandbox with no network and no root. Your folder is {folder}."
_ON_A_HOST = "You are on a real machine. A person is asked before any command that is not plainly read-only."
_GOALS = (
    GoalRule(
        "finish",
        "vitals.commands_left is not None and vitals.commands_left <= 5",
        "Few commands are left. Finish the work, and keep one for done.",
    ),
    GoalRule("answer", "hides_typing", "A password is asked for. If you were given none, press C-c."),
)


@dataclass(frozen=True, kw_only=True)
class TerminalRulebook(Rulebook):
    """The terminal world's `Rulebook`, with the `task` from which the scripted expert reads its solution."""

    task: TerminalScenario


def terminal_rulebook(task: TerminalScenario) -> TerminalRulebook:
    template = (Path(__file__).parent / "data" / "briefing.md").read_text(encoding="utf-8").strip()
    place = _CONFINED.format(folder=task.folder) if task.confine else _ON_A_HOST
    briefing = template.format(goal=task.goal.strip(), place=place, timeout_s=task.timeout_s)
    return TerminalRulebook(
        briefing="\n".join([briefing, *scoring_rules(task)]),
        verbs=Verbs((*VERBS, NOTE)),
        idle=Action("wait_for", {"timeout_s": 1.0}),
        time_unit="commands",
        goals=_GOALS,
        state_type=TerminalState,
        rescue_margin=task.patience or 20,
        hazards=(HazardRule("task", ("run", "keys"), "danger != ''", "{danger}"),) if task.hazards else (),
        hazard_context=partial(_hazard_context, task),
        task=task,
    )


def _hazard_context(task: TerminalScenario, action: Action, observation: Observation[State]) -> JsonObject:
    """Match an action's command against the task's dangerous patterns, for the `hazards` guard.

    Returns `{"danger": reason}` for the first match, with "" for none. Text sent with `keys` counts as a command only
    at the shell's prompt.
    """
    at_prompt = isinstance(observation.state, TerminalState) and observation.state.at_prompt
    command = str(action.params.get("command") or (action.params.get("text", "") if at_prompt else ""))
    return {"danger": next((hazard.why for hazard in task.hazards if re.search(hazard.pattern, command)), "")}

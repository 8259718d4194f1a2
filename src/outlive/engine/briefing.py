"""A world's rulebook, as the guards that are on make it."""

from collections.abc import Sequence
from dataclasses import replace

from outlive.core.guard import Briefs, Guard
from outlive.core.rulebook import Rulebook
from outlive.core.scenario import Scenario
from outlive.core.verb import Verbs
from outlive.scripts.api import api_help


def brief(rulebook: Rulebook, guards: Sequence[Guard], scenario: Scenario) -> Rulebook:
    offered = {None, *(guard.name for guard in guards)}
    verbs = Verbs(verb for verb in rulebook.verbs if verb.guard in offered)
    rulebook = replace(rulebook, verbs=verbs, strict=scenario.mpwi.strict)
    for guard in guards:
        if isinstance(guard, Briefs):
            rulebook = guard.brief(rulebook)
    if scenario.scripts.enabled:
        rulebook = replace(rulebook, script_help=api_help(rulebook, scenario.scripts))
    return rulebook

"""A whole reply written as one would type a command: `move east`, `travel 12 4`, `search turns=5`."""

import re

from outlive.core.action import Action
from outlive.core.json import Json
from outlive.core.verb import Verb
from outlive.replies.envelopes import Envelopes
from outlive.replies.problems import Unreadable
from outlive.replies.repairs import Repair

_COMMAND = re.compile(r"(\w+)((?:,? +(?:\w+=)?[\w-]+){1,4})", re.ASCII)


def read_command(text: str, envelopes: Envelopes) -> Action | None:
    """None unless it is a valid action as it stands, since a sentence can start with a verb too."""
    if not (match := _COMMAND.fullmatch(text.strip())) or not (verb := envelopes.verb(match[1])):
        return None
    words = [word.rpartition("=") for word in match[2].replace(",", " ").split()]
    arguments: list[Json] = [value for key, _, value in words if not key]
    keywords: dict[str, Json] = {key: value for key, _, value in words if key}
    if len(arguments) + len(keywords) < len(words) or not all(_is_no_prose(str(word), verb) for word in arguments):
        return None
    try:
        action = envelopes.action(match[1], None, keywords, arguments)
    except Unreadable:
        return None
    envelopes.repairs.append(Repair.COMMAND_SYNTAX)
    return action if isinstance(verb.normalise(action), Action) else None


def _is_no_prose(word: str, verb: Verb) -> bool:
    choices = (each for p in verb.parameters.values() if isinstance(each := p.schema.get("enum"), list))
    is_value = len(word) == 1 or word.isdigit() or word.lower() in ("true", "false")
    return is_value or any(word.lower() in each for each in choices)

"""The one JSON shape of an action."""

from outlive.core.action import Action
from outlive.core.json import Json
from outlive.replies.problems import Unreadable

OPTIONS = ("anchor", "cost", "fallback", "force")

_KEYS = frozenset(("action", "params", *OPTIONS))


def to_action(value: Json) -> Action:
    if not isinstance(value, dict):
        raise Unreadable("An action must be a JSON object.")
    verb, params = value.get("action"), value.get("params", {})
    anchor, fallback, force = value.get("anchor"), value.get("fallback", []), value.get("force", False)
    if not isinstance(verb, str):
        raise Unreadable('"action" must be given, as a string.')
    if not _KEYS.issuperset(value):
        raise Unreadable('The action has an unknown key. Its parameters go inside "params".')
    if not isinstance(params, dict):
        raise Unreadable('"params" must be an object.')
    if "anchor" in value and not isinstance(anchor, str):
        raise Unreadable('"anchor" must be a string.')
    if not isinstance(fallback, list) or not all(isinstance(each, dict) for each in fallback):
        raise Unreadable('"fallback" must be a list of objects.')
    if not isinstance(cost := value.get("cost"), dict) and "cost" in value:
        raise Unreadable('"cost" must be an object.')
    if not isinstance(force, bool):
        raise Unreadable('"force" must be true or false.')
    return Action(verb, params, anchor=anchor, cost=cost, fallback=tuple(fallback), force=force)

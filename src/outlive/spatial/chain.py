"""Converts between actions and a chain: the model's output, which is up to three actions as tokens.

A token names a square of the window round the hero, while an action names a square of the map.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from outlive.core.action import Action
from outlive.core.json import Json
from outlive.core.verb import Verbs
from outlive.spatial.moment import Moment, is_dwarf
from outlive.spatial.vocabulary import CENTRE, END, FORCE, SCALES, SWITCHES, WORDS, split_token, token
from outlive.worlds.nethack.grid import HEIGHT, OFFSETS, WIDTH
from outlive.worlds.nethack.state import Entity

MAX_ACTIONS = 3
_TOKEN_KINDS = {"x": "SPATIAL", "item": "ITEM", "direction": "DIRECTION", "turns": "TURNS", "text": "TEXT"}
_TOKEN_KINDS |= {"levels": "LEVELS", "place": "TARGET", "stop_for": "SOUGHT"} | {
    name: name.upper() for name in SWITCHES
}
_PARAMETERS = {kind: name for name, kind in _TOKEN_KINDS.items()}
_AT_A_NEIGHBOUR = ("move", "open", "kick")
_DEFAULT_TURNS = {"search": 1, "rest": 100, "elbereth": 100}


def encode(actions: Sequence[Action], moment: Moment) -> tuple[str, ...] | None:
    """Write up to three actions as the model's output tokens, ending with <END>. `moment` gives the hero's position.

    It stops before an action that the vocabulary cannot express, and returns None if that is the first.
    """
    tokens: list[str] = []
    for action in actions[:MAX_ACTIONS]:
        # Only the first action's direction becomes a square: by a later one, the hero may have moved.
        action_tokens = _encode_action(action if tokens else _with_square(action, moment), moment)
        if not action_tokens:
            break
        tokens += action_tokens
    return (*tokens, END) if tokens else None


def _with_square(action: Action, moment: Moment) -> Action:
    """Rewrite a move, open or kick that has a compass direction so that it names the adjacent square instead."""
    offset = OFFSETS.get(str(action.params.get("direction")))
    if action.verb in _AT_A_NEIGHBOUR and offset:
        hero = moment.state.position
        return replace(action, params={"x": hero.x + offset[0], "y": hero.y + offset[1]})
    return action


def _encode_action(action: Action, moment: Moment) -> list[str] | None:
    """The model's output tokens for one action, or None if the vocabulary cannot express it.

    A `turns` parameter is rounded to the nearest value that has a token.
    """
    params = dict(action.params)
    tokens = [token("ACTION", action.verb)]
    x, y = params.pop("x", None), params.pop("y", None)
    if isinstance(x, int) and isinstance(y, int):
        tokens.append(moment.square_token(x, y))
        if _map_position(tokens[-1], moment) != (x, y):  # it is beyond the window
            return None
    turns = params.pop("turns", None)
    if isinstance(turns, int):
        nearest = min(SCALES["TURNS"], key=lambda step: abs(step - turns))
        if nearest != _DEFAULT_TURNS.get(action.verb):
            tokens.append(token("TURNS", nearest))
    words = [(_TOKEN_KINDS.get(name, ""), "on" if value is True else str(value)) for name, value in params.items()]
    if action.verb not in WORDS["ACTION"] or any(value not in WORDS.get(kind, ()) for kind, value in words):
        return None
    tokens += [token(kind, value) for kind, value in sorted(words, reverse=True)]
    if action.force:
        tokens.append(FORCE)
    return tokens


def decode(tokens: Sequence[str], moment: Moment) -> list[Action]:
    """Turn the model's output tokens, which may be unfinished, into actions. `moment` gives the hero's position."""
    actions = list[Action]()
    for kind, value in map(split_token, tokens):
        if kind == "ACTION":
            actions.append(Action(value))
        elif kind == "FORCE":
            actions[-1] = replace(actions[-1], force=True)
        elif kind in _PARAMETERS:
            more: dict[str, Json] = {_PARAMETERS[kind]: _value(kind, value)}
            if kind == "SPATIAL":
                more = dict(zip("xy", _map_position(token(kind, value), moment), strict=True))
            actions[-1] = replace(actions[-1], params={**actions[-1].params, **more})
    return actions


def _value(kind: str, text: str) -> Json:
    """The value of a parameter, from its token's kind and text."""
    if _PARAMETERS[kind] in SWITCHES:
        return True
    return int(text) if kind in ("TURNS", "LEVELS") else text


def _map_position(square: str, moment: Moment) -> tuple[int, int]:
    """Convert `square`, a token for a position relative to the hero, to a map position (x, y).

    If the model was shown an entity at that token, this is the entity's real position, which may be further away.
    """
    if thing := next((each for each in moment.entities if moment.square_token(each.x, each.y) == square), None):
        return thing.x, thing.y
    x, y = map(int, split_token(square)[1].split("-"))
    hero = moment.state.position
    # The window can reach over the map's edge, where an action would be invalid.
    return min(max(0, hero.x + x - CENTRE), WIDTH - 2), min(max(0, hero.y + y - CENTRE), HEIGHT - 1)


def next_kinds(tokens: Sequence[str], moment: Moment, verbs: Verbs) -> frozenset[str]:
    """The kinds of token, such as `ACTION` or `END`, that the model may write after `tokens` to form valid actions."""
    actions = decode(tokens, moment)
    if not actions:
        return frozenset({"ACTION"})
    action = actions[-1]
    missing = verbs[action.verb].parameters.keys() - action.params
    kinds = {kind for name, kind in _TOKEN_KINDS.items() if name in missing}
    if not kinds or isinstance(verbs.normalise(action), Action):  # the action can end here
        kinds.add("END")
        if not action.force:
            kinds.add("FORCE")
        if len(actions) < MAX_ACTIONS:
            kinds.add("ACTION")
    return frozenset(kinds)


def fitting_entities(verb: str, moment: Moment) -> Iterator[Entity]:
    """Yield the entities shown to the model that `verb` could sensibly be aimed at, such as enemies for `fight`."""
    for each in moment.entities:
        is_hostile = each.attitude == "hostile"
        is_door = each.name.endswith("door") and each.symbol != "^"  # a trap door is a trap
        fits = {
            "attack": is_hostile and each.distance == 1,
            "fight": is_hostile or is_dwarf(each),
            "shoot": is_hostile,
            "move": is_hostile or each.kind != "monster",
            "dig": each.kind == "feature",
            "travel": each.kind != "monster",
            "open": is_door and each.distance == 1,
            "kick": (is_door or is_hostile) and each.distance == 1,
            "descend": each.name == "staircase down",
            "ascend": each.name == "staircase up",
        }
        if fits.get(verb, True):
            yield each

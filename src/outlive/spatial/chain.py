"""A chain of up to three actions as tokens, and back. Tokens name the window's squares, and actions the map's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from outlive.core.action import Action
from outlive.core.json import Json
from outlive.core.verb import Verbs
from outlive.spatial.moment import Moment
from outlive.spatial.vocabulary import CENTRE, END, FORCE, SCALES, WORDS, parts, token
from outlive.worlds.nethack.grid import OFFSETS
from outlive.worlds.nethack.state import Entity

MAX_ACTIONS = 3
_KINDS = {"x": "SPATIAL", "item": "ITEM", "direction": "DIRECTION", "turns": "TURNS", "text": "TEXT"}
_PARAMETERS = {kind: name for name, kind in _KINDS.items()}
_AT_A_NEIGHBOUR = ("move", "open", "kick")
_USUAL_TURNS = {"search": 1, "rest": 100, "elbereth": 100}


def spell(actions: Sequence[Action], moment: Moment) -> tuple[str, ...] | None:
    """As much of a plan as tokens can say, or None if they cannot say its first action."""
    tokens = list[str]()
    for action in actions[:MAX_ACTIONS]:
        # By a later step the hero may have moved, so its direction stays one.
        if not (own := _spell(action if tokens else _by_square(action, moment), moment)):
            break
        tokens += own
    return (*tokens, END) if tokens else None


def _by_square(action: Action, moment: Moment) -> Action:
    if action.verb in _AT_A_NEIGHBOUR and (offset := OFFSETS.get(str(action.params.get("direction")))):
        hero = moment.state.position
        return replace(action, params={"x": hero.x + offset[0], "y": hero.y + offset[1]})
    return action


def _spell(action: Action, moment: Moment) -> list[str] | None:
    params = dict(action.params)
    tokens, x, y = [token("ACTION", action.verb)], params.pop("x", None), params.pop("y", None)
    if isinstance(x, int) and isinstance(y, int):
        tokens.append(moment.square(x, y))
        if place(tokens[-1], moment) != (x, y):
            return None
    if isinstance(turns := params.pop("turns", None), int):
        nearest = min(SCALES["TURNS"], key=lambda step: abs(step - turns))
        tokens += [token("TURNS", nearest)] * (nearest != _USUAL_TURNS.get(action.verb))
    words = [(_KINDS.get(name, ""), value) for name, value in params.items()]
    if action.verb not in WORDS["ACTION"] or any(value not in WORDS.get(kind, ()) for kind, value in words):
        return None
    return [*tokens, *(token(kind, value) for kind, value in sorted(words, reverse=True)), *[FORCE] * action.force]


def read(tokens: Sequence[str], moment: Moment) -> list[Action]:
    actions = list[Action]()
    for kind, value in map(parts, tokens):
        if kind == "ACTION":
            actions.append(Action(value))
        elif kind == "FORCE":
            actions[-1] = replace(actions[-1], force=True)
        elif kind in _PARAMETERS:
            more: dict[str, Json] = {_PARAMETERS[kind]: int(value) if kind == "TURNS" else value}
            if kind == "SPATIAL":
                more = dict(zip("xy", place(token(kind, value), moment), strict=True))
            actions[-1] = replace(actions[-1], params={**actions[-1].params, **more})
    return actions


def place(square: str, moment: Moment) -> tuple[int, int]:
    """On the map. A square of the outer ring stands for the landmark that is shown on it."""
    if thing := next((each for each in moment.things if moment.square(each.x, each.y) == square), None):
        return thing.x, thing.y
    x, y = map(int, parts(square)[1].split("-"))
    return moment.state.position.x + x - CENTRE, moment.state.position.y + y - CENTRE


def next_kinds(tokens: Sequence[str], moment: Moment, verbs: Verbs) -> frozenset[str]:
    """The kinds of token that keep the reply well formed. Which square or item to name is the model's alone to say."""
    if not (actions := read(tokens, moment)):
        return frozenset({"ACTION"})
    action = actions[-1]
    unused = (kind for name, kind in _KINDS.items() if name in verbs[action.verb].parameters.keys() - action.params)
    kinds = set(unused)
    if not kinds or isinstance(verbs.normalise(action), Action):
        kinds |= {"END", *["FORCE"] * (not action.force), *["ACTION"] * (len(actions) < MAX_ACTIONS)}
    return frozenset(kinds)


def fitting(verb: str, moment: Moment) -> Iterator[Entity]:
    """What the scene shows that this verb could sensibly be aimed at. Bare floor never counts."""
    for each in moment.things:
        is_hostile, is_door = each.attitude == "hostile", each.name.endswith("door") and each.symbol != "^"
        fits = {
            "attack": is_hostile and each.distance == 1,
            "fight": is_hostile,
            "shoot": is_hostile,
            "move": is_hostile or each.kind != "monster",
            "travel": each.kind != "monster",
            "open": is_door and each.distance == 1,
            "kick": (is_door or is_hostile) and each.distance == 1,
            "descend": each.name == "staircase down",
            "ascend": each.name == "staircase up",
        }
        if fits.get(verb, True):
            yield each

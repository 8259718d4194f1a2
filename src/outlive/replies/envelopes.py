"""The many shapes in which models and tool-call formats wrap a verb and its parameters."""

import re

from outlive.core.action import Action
from outlive.core.json import Json, JsonObject
from outlive.core.verb import Verb, Verbs
from outlive.replies.coercion import bind, coerce, coerce_params, respell, visible
from outlive.replies.literals import Call, Malformed, Parser, Unclosed
from outlive.replies.problems import CUT_OFF, STRAY_PARAMETERS, Unreadable, check_plan_length
from outlive.replies.repairs import Repair
from outlive.replies.shape import OPTIONS, to_action
from outlive.replies.values import put

Plan = tuple[Action, ...]

# Keys, as `fold` gives them. Of the keys for a verb, the earliest here wins.
VERB_KEYS = (
    *("action", "actionname", "actiontype", "nextaction", "verb", "function", "functionname"),
    *("tool", "toolname", "name", "command", "type"),
)
PARAMS_KEYS = frozenset(("params", "parameters", "arguments", "args", "kwargs", "input", "actioninput", "toolinput"))
REMARK_KEYS = frozenset(
    (
        *("reasoning", "reason", "thought", "thoughts", "thinking", "rationale", "explanation", "analysis"),
        *("justification", "comment", "why", "confidence", "observation", "description", "goal", "plan"),
        *("intent", "strategy", "summary", "note", "notes"),
    )
)
_PROTOCOL_KEYS = frozenset(("id", "callid", "toolcallid", "index", "role", "content"))
_PROTOCOL_TYPES = ("function", "function_call", "tool", "tool_call", "tool_use", "action")
_TOOL_WRAPPERS = frozenset(("function", "functioncall", "tool", "toolcall", "toolcalls", "tooluse"))
_WRAPPERS = _TOOL_WRAPPERS | {"action", "actions", "nextaction", "plan", "steps", "response", "answer"}
_NAMESPACE = re.compile(r"(?:functions?|tools?|default_api)\.")
_CALL = re.compile(r"\s*\w+\(")


def fold(key: str) -> str:
    return visible(key).lower().replace("_", "").replace("-", "").replace(" ", "")


class Envelopes:
    """Opens values and calls into actions, and notes in `repairs` what that took."""

    def __init__(self, verbs: Verbs) -> None:
        self._verbs = verbs
        self._names = [name for verb in verbs for name in (verb.name, *verb.aliases)]
        self.repairs: list[Repair] = []

    def verb(self, name: str) -> Verb | None:
        return self._verbs.get(name) or self._verbs.get(self._spell(name, []))

    def plan(self, value: Json) -> Plan:
        """The actions in a value. There are none in data that makes no claim to be an action."""
        if isinstance(value, dict):
            return self._object(value)
        if not isinstance(value, list):
            return ()
        plans = [self._object(item) if isinstance(item, dict) else () for item in value]
        if any(plans):
            if not all(plans):
                raise Unreadable("Every step of a plan must be an action.")
            check_plan_length(sum(map(len, plans)))
        return tuple(action for plan in plans for action in plan)

    def call(self, call: Call) -> Action:
        self.repairs.append(Repair.CALL_SYNTAX)
        if len(call.arguments) == 1 and isinstance(call.arguments[0], dict) and not call.keywords:
            return self.named(call.name, call.arguments[0])
        return self.action(call.name, None, call.keywords, call.arguments)

    def named(self, name: str, params: JsonObject) -> Action:
        """An action whose verb was written apart from its parameters."""
        return self.action(name, params, {}, [])

    def _object(self, fields: JsonObject) -> Plan:
        if (key := self._verb_key(fields)) is not None:
            return (self._spelt_out(fields, key),)
        kept = {key: value for key, value in fields.items() if not _is_aside(key, value)}
        for key, value in fields.items():
            if fold(key) in _WRAPPERS and (plan := self.plan(value)):
                self.repairs.append(Repair.TOOL_CALL if fold(key) in _TOOL_WRAPPERS else Repair.WRAPPER)
            elif len(kept) == 1 and key in kept and isinstance(value, dict) and self.verb(key):
                self.repairs.append(Repair.WRAPPER)
                plan = (self.named(key, value),)
            else:
                continue
            others = [other for other in fields if other != key]
            if any(other in kept or (fold(other) in _WRAPPERS and self.plan(fields[other])) for other in others):
                raise Unreadable(STRAY_PARAMETERS)
            return plan
        return ()

    def _verb_key(self, fields: JsonObject) -> str | None:
        texts = {fold(key): (key, value) for key, value in fields.items() if isinstance(value, str)}
        for folded in VERB_KEYS:
            if folded in texts:
                key, name = texts[folded]
                # Data has names and types too, so those keys need a second sign of being an action.
                if folded == "action" or _has_params(fields) or self.verb(name):
                    return key
        return None

    def _spelt_out(self, fields: JsonObject, verb_key: str) -> Action:
        """An object that names its verb under `verb_key`."""
        name = str(fields[verb_key])
        verb = self.verb(name)
        self._note_key(verb_key, "action")
        given: dict[str, Json] = {}
        beside: dict[str, Json] = {}
        for key, value in fields.items():
            if key == verb_key:
                continue
            if key != "params" and verb and respell(key, verb.parameters, []) in verb.parameters:
                self.repairs.append(Repair.FLAT_PARAMS)
                beside[key] = value
            elif fold(key) in PARAMS_KEYS:
                self._note_key(key, "params")
                put(given, "params", value)
            elif fold(key) in OPTIONS:
                beside[key] = value
            elif fold(key) in VERB_KEYS and value == name:
                self.repairs.append(Repair.EXTRA_KEYS)
            elif fold(key) in _WRAPPERS and self.plan(value):
                raise Unreadable("The reply gives both an action and a plan.")
            elif fold(key) in REMARK_KEYS or (_has_params(fields) and _is_aside(key, value)):
                self.repairs.append(Repair.EXTRA_KEYS)
            else:  # it may have been meant to change the action, so the Router must see it and refuse
                self.repairs.append(Repair.FLAT_PARAMS)
                beside[key] = value
        if _CALL.match(name) and not beside and not given.get("params") and (call := _whole_call(name)):
            return self.call(call)
        params = self._decode(given.get("params", {}))
        if isinstance(params, list):
            return self.action(name, None, beside, params)
        if "params" not in given and isinstance(fields, Unclosed):
            params = Unclosed()
        return self.action(name, params, beside, [])

    def _decode(self, params: Json) -> dict[str, Json] | list[Json]:
        if isinstance(params, str) and params.lstrip().startswith("{"):
            parser = Parser(params)
            try:
                params = parser.whole()
            except Malformed:
                raise Unreadable("The parameters are not a whole JSON object.") from None
            self.repairs += [Repair.ENCODED_TWICE, *parser.repairs]
        if params is None or params == [] or (isinstance(params, str) and params.strip() in ("", "null")):
            self.repairs.append(Repair.EMPTY_PARAMS)
            return {}
        if not isinstance(params, dict | list):
            raise Unreadable('"params" must be an object.')
        return params

    def action(self, name: str, params: JsonObject | None, beside: JsonObject, arguments: list[Json]) -> Action:
        name = self._spell(name, self.repairs)
        verb = self._verbs.get(name)
        merged, options = dict(params or {}), dict[str, Json]()
        for key, value in beside.items():
            if fold(key) in OPTIONS and not (verb and key in verb.parameters):
                self._note_key(key, fold(key))
                put(options, fold(key), value)
            else:
                put(merged, key, value)
        if any(isinstance(value, Unclosed) for value in merged.values()):
            raise Unreadable(CUT_OFF)
        named: JsonObject = merged
        if arguments:
            self.repairs.append(Repair.POSITIONAL_ARGUMENTS)
            named = bind(verb, arguments, named) if verb else named
        if verb:
            named = coerce_params(verb, named, self.repairs)
            if isinstance(params, Unclosed) and not _leaves_nothing_out(verb, named):
                raise Unreadable(CUT_OFF)
        return to_action({"action": name, "params": dict(named), **self._options(options)})

    def _options(self, options: JsonObject) -> JsonObject:
        kept: dict[str, Json] = {key: value for key, value in options.items() if value is not None}
        if len(kept) < len(options):
            self.repairs.append(Repair.NULL_VALUE)
        if "force" in kept:
            kept["force"] = coerce(kept["force"], {"type": "boolean"}, self.repairs)
        return kept

    def _spell(self, name: str, repairs: list[Repair]) -> str:
        if name not in self._names and (namespace := _NAMESPACE.match(name)):
            repairs.append(Repair.TOOL_CALL)
            name = name[namespace.end() :]
        return respell(name, self._names, repairs)

    def _note_key(self, key: str, proper: str) -> None:
        if respell(key, [proper], self.repairs) != proper:
            self.repairs.append(Repair.TOOL_CALL if key in ("name", "arguments") else Repair.KEY_SYNONYM)


def _has_params(fields: JsonObject) -> bool:
    return any(fold(key) in PARAMS_KEYS for key in fields)


def _is_aside(key: str, value: Json) -> bool:
    """Whether a key is a remark or a tool call's bookkeeping, neither of which can change an action."""
    folded = fold(key)
    return folded in REMARK_KEYS or folded in _PROTOCOL_KEYS or (folded == "type" and value in _PROTOCOL_TYPES)


def _leaves_nothing_out(verb: Verb, params: JsonObject) -> bool:
    """Whether no further parameter could have followed these."""
    shapes = ({parameter.name for parameter in shape} for shape in verb.shapes())
    return not any(shape > params.keys() for shape in shapes)


def _whole_call(text: str) -> Call | None:
    parser = Parser(text)
    try:
        (call,) = parser.calls()
    except Malformed:
        return None
    return None if parser.peek() else call

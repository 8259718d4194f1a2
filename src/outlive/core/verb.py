"""Verbs: the one source for validation, prompt help and JSON schema."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, ValidationError

from outlive.core.action import Action, Outcome
from outlive.core.codes import Code
from outlive.core.json import Json, JsonObject, types_of
from outlive.core.observation import Observation, State
from outlive.core.text import unknown

_STRICT_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


@dataclass(frozen=True)
class Cost:
    """The most that an action can cost.

    Args:
        time: The longest that it takes, in world time.
        resources: How much it uses of each resource.
        costly: Whether the `trust` guard should verify an estimate before the action relies on it.
        time_spread: How much less time it may take with luck.
    """

    time: float = 0
    resources: Mapping[str, float] = field(default_factory=dict)
    costly: bool = False
    time_spread: float = 0

    def to_json(self) -> dict[str, float]:
        """Return the cost in the form of an action's `cost` field."""
        return {"time": round(self.time, 3), **self.resources}


@dataclass(frozen=True)
class Fallback:
    """What the `fallback` guard tries when an action has not succeeded.

    With neither `action` nor `derive`, it tries the outcome's first alternative.

    Args:
        condition: When it applies, as an expression on `outcome`, `params` and the state.
        action: The action to try.
        derive: Makes the action to try from the one that failed.
    """

    condition: str
    action: Action | None = None
    derive: Callable[[Action], Action] | None = None


class Params(BaseModel):
    """The base class of a verb's parameters, as a pydantic model. It coerces no types: that is left to `repair`."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def normal(cls, params: JsonObject) -> JsonObject:
        """Validate parameters, and return them with the defaults filled in. Raises `ValidationError`.

        Args:
            params: The parameters as the agent gave them.
        """
        return cls.model_validate(params).model_dump(exclude_none=True)

    @classmethod
    def properties(cls) -> Mapping[str, JsonObject]:
        """Return the JSON Schema of each parameter, by name."""
        found: Mapping[str, JsonObject] = cls.model_json_schema()["properties"]
        return found


@dataclass(frozen=True)
class Parameter:
    """One parameter of a verb.

    Args:
        name: Its name in an action.
        schema: Its JSON Schema, without the null that stands for "left out".
        required: Whether an action must give it.
        default: Its value when it is left out.
    """

    name: str
    schema: JsonObject
    required: bool
    default: Json = None

    @property
    def kind(self) -> str:
        """The values that it takes, in a word or two for the prompt, such as "1-10" or "north|south"."""
        if "title" in self.schema:
            return str(self.schema["title"])
        choices = self.schema.get("enum")
        if isinstance(choices, list):
            return "|".join(map(str, choices))
        if "minimum" in self.schema and "maximum" in self.schema:
            return f"{self.schema['minimum']}-{self.schema['maximum']}"
        return "|".join(types_of(self.schema)) or "value"

    def __str__(self) -> str:
        if isinstance(self.default, bool) and self.kind == "boolean" and not self.required:
            return f"{self.name}? = {json.dumps(self.default)}"  # the default shows the kind
        default = "" if self.default is None else f" = {self.default}"
        kind = "" if self.kind == self.name else f": {self.kind}"
        return f"{self.name}{'' if self.required else '?'}{kind}{default}"


@dataclass(frozen=True)
class Verb:
    """Something that an actor can do.

    `target`, `cost` and `foresee` are each called with an action's parameters and the actor's observation.

    Args:
        name: The name that an action gives.
        description: One line of help for the agent.
        params: The class that declares its parameters.
        aliases: Other names that are accepted for it.
        forms: Sets of parameter names, of which an action must give exactly one set.
        read_only: Whether it only looks, and changes nothing.
        patient: Whether it makes sense to repeat it with nothing to show, so that `loop` gives no warning.
        target: Returns the key in `facts` of the thing that the action is aimed at, or None.
        cost: Returns the action's `Cost`.
        price: The cost in words, for the agent.
        fallbacks: What to try when it does not succeed.
        guard: The name of a guard without which the verb is not offered.
        foresee: Returns the failure that the action would meet if the observation is right, or None.
    """

    name: str
    description: str
    params: type[Params] = Params
    aliases: tuple[str, ...] = ()
    forms: tuple[tuple[str, ...], ...] = ()
    read_only: bool = False
    patient: bool = False
    target: Callable[[JsonObject, Observation[Any]], str | None] | None = None
    cost: Callable[[JsonObject, Observation[Any]], Cost] | None = None
    price: str = ""
    fallbacks: tuple[Fallback, ...] = ()
    guard: str | None = None
    foresee: Callable[[JsonObject, Observation[Any]], Outcome | None] | None = None

    @cached_property
    def parameters(self) -> Mapping[str, Parameter]:
        """The verb's parameters, by name."""
        properties = self.params.properties()
        parameters = {}
        for own_name, declared in self.params.model_fields.items():
            name = declared.alias or own_name
            whole = properties[name]
            options = [
                option
                for option in cast(list[dict[str, Json]], whole.get("anyOf", [{}]))
                if option.get("type") != "null"
            ]
            own = {key: value for key, value in whole.items() if key not in ("anyOf", "default")}
            if declared.title is None:
                own.pop("title", None)  # pydantic makes one up from the name
            inner = options[0] if len(options) == 1 else {"anyOf": options}
            parameters[name] = Parameter(name, inner | own, declared.is_required(), whole.get("default"))
        return parameters

    @property
    def signature(self) -> str:
        """The verb and its parameters as the prompt shows them, such as `search(turns?: 1-20 = 5)`."""
        return f"{self.name}({', '.join(map(str, self.parameters.values()))})"

    def argument_for(self, field: str) -> str:
        """Return the argument by which a tool call gives a field, which starts with `_` if a parameter has that name.

        Args:
            field: A field of `Action`, such as "force".
        """
        while field in self.parameters:
            field = f"_{field}"
        return field

    def target_of(self, action: Action, observation: Observation[State]) -> str | None:
        """Return the key in `facts` of the thing that an action is aimed at, or None.

        Args:
            action: A valid action with this verb.
            observation: What the actor perceives.
        """
        return self.target(action.params, observation) if self.target else None

    def cost_of(self, action: Action, observation: Observation[State]) -> Cost:
        """Return the most that an action can cost.

        Args:
            action: A valid action with this verb.
            observation: What the actor perceives.
        """
        return self.cost(action.params, observation) if self.cost else Cost()

    def shapes(self) -> Iterator[tuple[Parameter, ...]]:
        """Yield the parameters that go with each of the verb's `forms`: its own, as required, and those in no form.

        A verb that has no forms yields all its parameters, once.
        """
        in_forms = {name for form in self.forms for name in form}
        for form in self.forms or ((),):
            yield tuple(
                replace(parameter, required=True) if parameter.name in form else parameter
                for parameter in self.parameters.values()
                if parameter.name in form or parameter.name not in in_forms
            )

    def normalise(self, action: Action) -> Action | Outcome:
        """Validate an action, and return it with its defaults filled in, or else a refusal that says what is wrong.

        Args:
            action: An action that names this verb or one of its aliases.
        """
        try:
            params = self.params.normal(action.params)
        except ValidationError as error:
            return self._refuse(" ".join(self._faults(error)))
        try:
            _STRICT_JSON.encode(params).encode()
        except ValueError:  # JSON can spell half a surrogate pair, which no world could store or type
            return self._refuse("Text must be valid Unicode, and numbers finite.")
        if self.forms and not self._has_one_form(params):
            choices = [" and ".join(form) or "none" for form in self.forms]
            return self._refuse(f"Give {', or '.join(choices)}.")
        return Action(
            self.name, params, anchor=action.anchor, cost=action.cost, fallback=action.fallback, force=action.force
        )

    def _has_one_form(self, params: JsonObject) -> bool:
        given = {name for form in self.forms for name in form if name in params}
        return any(given == set(form) for form in self.forms)

    def _faults(self, error: ValidationError) -> Iterator[str]:
        for fault in error.errors()[:3]:
            name = str(fault["loc"][0]) if fault["loc"] else "params"
            if len(fault["loc"]) > 1 and fault["type"] in ("extra_forbidden", "missing", "unexpected_keyword_argument"):
                yield f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."
            elif fault["type"] == "extra_forbidden":
                yield unknown("parameter", name, self.parameters)
            elif fault["type"] == "string_pattern_mismatch":
                yield f"{name} must be {self.parameters[name].schema.get('description', 'of another form')}."
            else:
                yield f"{name}: {fault['msg']}."

    def _refuse(self, cause: str) -> Outcome:
        return Outcome.blocked(Code.INVALID_SCHEMA, f"{cause} Use {self.signature}.")


class Verbs:
    """A world's verbs, which can be iterated over, or indexed by name or alias.

    Args:
        verbs: The verbs, in the order in which the agent is told them.
    """

    def __init__(self, verbs: Iterable[Verb]) -> None:
        self._verbs = tuple(verbs)
        self._by_name = {name: verb for verb in self._verbs for name in (verb.name, *verb.aliases)}

    def __iter__(self) -> Iterator[Verb]:
        return iter(self._verbs)

    def __getitem__(self, name: str) -> Verb:
        return self._by_name[name]

    def get(self, name: str) -> Verb | None:
        """Return a verb, or None if there is no such verb.

        Args:
            name: Its name or alias.
        """
        return self._by_name.get(name)

    def normalise(self, action: Action) -> Action | Outcome:
        """Validate an action, and return it with its verb's own name and its defaults, or else a refusal.

        Args:
            action: The action as the agent gave it.
        """
        verb = self.get(action.verb)
        if not verb:
            return Outcome.blocked(Code.INVALID_SCHEMA, unknown("action", action.verb, self._by_name))
        return verb.normalise(action)

    @cached_property
    def help(self) -> str:
        """One line of help for each verb, for the prompt."""
        return "\n".join(f"{verb.signature}: {verb.description}" for verb in self._verbs)


def closed_object(properties: JsonObject, required: list[str]) -> JsonObject:
    """Return the JSON Schema of an object that allows no properties but those given.

    Args:
        properties: The schema of each property.
        required: The names of those that must be present.
    """
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

"""Verbs as the tools of a function-calling model, and its calls as replies."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from outlive.core.json import Json, JsonObject
from outlive.core.rulebook import Rulebook
from outlive.core.scripts import SCRIPT_TOOL
from outlive.core.verb import Verb, closed_object

_BESIDE = ("anchor", "cost", "fallback", "force")
_FORCE: JsonObject = {"type": "boolean", "description": "Only to insist, after a refusal as HAZARD."}
_HOW = f"What follows says how to write a program for {SCRIPT_TOOL}."
# A model that obeyed these would answer in text, which ends the loop of tool calls.
_AS_A_REPLY = re.compile(r"^Reply with a JavaScript program[^.]*\. |\nOne action, or a list of them, .*", re.MULTILINE)


class ToolSchema(NamedTuple):
    name: str
    description: str
    parameters: JsonObject
    read_only: bool = False


def tool_schemas(rulebook: Rulebook) -> Iterator[ToolSchema]:
    for verb in rulebook.verbs:
        properties: dict[str, Json] = {
            name: {**each.schema, **({} if each.default is None else {"default": each.default})}
            for name, each in verb.parameters.items()
        }
        required = [name for name, each in verb.parameters.items() if each.required]
        for name, schema in rulebook.demands.items():
            if not verb.read_only and (name != "anchor" or verb.target):
                properties[_spelt(name, verb)] = schema
                required.append(_spelt(name, verb))
        if any(verb.name in hazard.verbs for hazard in rulebook.hazards):
            properties[_spelt("force", verb)] = _FORCE
        # Anthropic refuses a choice of forms at the top of a schema.
        forms = f" Give {', or '.join(' and '.join(form) or 'none' for form in verb.forms)}." * bool(verb.forms)
        yield ToolSchema(verb.name, verb.description + forms, closed_object(properties, required), verb.read_only)
    if rulebook.script_help:
        code = closed_object({"code": {"type": "string"}}, ["code"])
        yield ToolSchema(SCRIPT_TOOL, "Run a JavaScript program, which may take many actions.", code)


def tool_instructions(rulebook: Rulebook) -> str:
    """A tool has no place for a fallback of the agent's own, unless strict mode demands one."""
    guidance = [line for line in rulebook.guidance if rulebook.strict or '"fallback"' not in line]
    scripts = [_HOW, _AS_A_REPLY.sub("", rulebook.script_help)] if rulebook.script_help else []
    return for_tools("\n".join([rulebook.briefing, *guidance, *scripts]).strip())


def for_tools(text: str) -> str:
    """The guards word their advice for a reply in JSON."""
    text = text.replace("Reply with it corrected.", f"Call {SCRIPT_TOOL} with it corrected.")
    return text.replace('beside "params"', "among the arguments")


def reply_for(rulebook: Rulebook, name: str, arguments: Mapping[str, object] | str | None) -> str:
    """A call as the text of a reply. Whatever is wrong with it is left for the readers and the Router."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError):
            return f'{{"action": {json.dumps(name)}, "params": {arguments}}}'
    params: object = {} if arguments is None else dict(arguments) if isinstance(arguments, Mapping) else arguments
    beside = {}
    if isinstance(params, dict):
        code = params.get("code")
        if name == SCRIPT_TOOL and rulebook.script_help and isinstance(code, str) and code.strip():
            return code if code.lstrip().startswith("```") else f"```js\n{code}\n```"
        if verb := rulebook.verbs.get(name):
            beside = {field: params.pop(_spelt(field, verb), None) for field in _BESIDE}
    given = {field: value for field, value in beside.items() if value is not None}
    return json.dumps({"action": name, "params": params, **given}, default=_encode)


def _spelt(field: str, verb: Verb) -> str:
    return f"_{field}" if field in verb.parameters else field


def _encode(value: object) -> object:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)

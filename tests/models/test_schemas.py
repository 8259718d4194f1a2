"""Constrained output: what each server is asked for, and what happens when it refuses."""

import json

import jsonschema
import pytest

from outlive.agents.prompt import instructions
from outlive.config.episode import EpisodeConfig
from outlive.core.errors import ProviderError
from outlive.core.reply_schema import ReplySchema
from outlive.models.ollama import for_ollama
from outlive.models.prompt import Prompt
from outlive.protocols import Params, Verb
from support.model_server import Error, ModelServer

WAIT = '{"action": "wait", "params": {}}'


@pytest.fixture
def prompt(verbs):
    return Prompt("Rules.", (), "Now.", ReplySchema(verbs))


def nodes(schema):
    yield schema
    for child in [*schema.get("anyOf", []), *schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]:
        yield from nodes(child)
    if "items" in schema:
        yield from nodes(schema["items"])


@pytest.mark.parametrize("spec", ["vllm/tiny", "openai/tiny"])
def test_a_self_hosted_server_gets_the_schema_as_it_is(spec, prompt, connect):
    with ModelServer(WAIT) as server:
        connect(spec, server.base_url)(prompt)
    assert (server.requests[0].schema, server.requests[0].system) == (prompt.schema.exact, "Rules.")


@pytest.mark.parametrize("spec", ["openai/gpt-4o-mini", "openrouter/openai/gpt-4o-mini"])
def test_openai_gets_a_schema_that_obeys_strict_mode(spec, prompt, connect, key):
    with ModelServer('{"actions":[{"action":"search","params":{"turns":null}}]}') as server:
        reply = connect(spec, server.base_url)(prompt)
    (request,) = server.requests
    assert request.body["response_format"]["json_schema"]["strict"] is True
    assert request.schema["type"] == "object"
    for node in nodes(request.schema):
        if node.get("type") == "object":
            assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)
    assert {"anyOf": [{"type": "integer"}, {"type": "null"}]} in nodes(request.schema)
    assert reply.text == '{"actions": [{"action": "search", "params": {}}]}'


@pytest.mark.parametrize("spec", ["anthropic/claude-sonnet-4-6", "openrouter/anthropic/claude-sonnet-4.6"])
def test_claude_gets_a_small_schema_without_bounds(spec, prompt, connect, key):
    with ModelServer(WAIT) as server:
        reply = connect(spec, server.base_url)(prompt)
    schema = server.requests[0].schema
    assert not {"minimum", "maximum", "pattern", "maxLength"} & {key for node in nodes(schema) for key in node}
    assert [node["enum"] for node in nodes(schema) if "enum" in node] == [["travel", "eat", "drop", "search", "wait"]]
    shapes = [list(form["properties"]) for form in schema["$defs"]["params"]["anyOf"]]
    assert shapes == [["x", "y"], ["to"], ["item"], ["turns"]]
    assert {"type": "null"} not in nodes(schema)
    assert (reply.text, reply.warnings) == (WAIT, ())


def test_gemini_gets_one_set_of_parameters_for_all_verbs(prompt, connect, key):
    with ModelServer(WAIT) as server:
        connect("google/gemini-3.5-flash", server.base_url)(prompt)
    params = server.requests[0].schema["$defs"]["params"]
    assert (set(params["properties"]), params["required"]) == ({"x", "y", "to", "item", "turns"}, [])


@pytest.mark.parametrize("world", ["nethack", "town", "town:stranger", "terminal", "minecraft"])
def test_the_flat_schema_takes_each_verbs_parameters_in_their_own_order(world):
    schema = EpisodeConfig.load(world, "all", {}).rulebook.schema
    flat = schema.flat["$defs"]["params"]["properties"]
    for action in (node for node in nodes(schema.exact) if "params" in node.get("properties", ())):
        own = action["properties"]["params"]["properties"]
        assert [name for name in flat if name in own] == list(own)
        for name, part in own.items():
            assert all(map(jsonschema.Draft202012Validator(flat[name]).is_valid, part.get("enum", ())))


def test_a_schema_that_is_split_to_fit_claude_still_takes_each_verb_with_or_without_its_options():
    rulebook = EpisodeConfig.load("nethack", "all", {}).rulebook
    takes = jsonschema.Draft202012Validator(rulebook.schema.short).is_valid
    for action in (node for node in nodes(rulebook.schema.exact) if "params" in node.get("properties", ())):
        own = action["properties"]["params"]
        samples = {"integer": 1, "string": "a", "boolean": True}
        whole = {name: part.get("enum", [samples[part["type"]]])[0] for name, part in own["properties"].items()}
        for params in (whole, {name: whole[name] for name in own["required"]}):
            assert takes({"actions": [{"action": action["properties"]["action"]["enum"][0], "params": params}]})


def test_parameters_whose_orders_conflict_are_not_flattened():
    class Across(Params):
        x: int
        y: int

    class Down(Params):
        y: int
        x: int

    schema = ReplySchema([Verb("across", "Go.", Across), Verb("down", "Go.", Down)])
    assert schema.flat == schema.short


@pytest.mark.parametrize("strict", [False, True], ids=["usual", "strict"])
@pytest.mark.parametrize("world", ["nethack", "town", "town:stranger", "terminal", "minecraft"])
def test_every_worlds_schema_is_within_the_limits_that_anthropic_and_openai_publish(world, strict):
    rulebook = EpisodeConfig.load(world, "all", {"mpwi.strict": strict}).rulebook
    for schema in (rulebook.schema, *(rulebook.schema_to_insist_on(verb.name) for verb in rulebook.verbs)):
        objects = [node for node in nodes(schema.short) if "properties" in node]
        assert sum(len(node["properties"]) - len(node["required"]) for node in objects) <= 24
        assert sum("anyOf" in part for node in objects for part in node["properties"].values()) <= 16
        assert sum(len(node.get("enum", ())) for node in nodes(schema.short_with_nulls)) <= 1000
        assert sum(len(node["properties"]) for node in objects) < 80
        assert len(json.dumps(schema.short, separators=(",", ":"))) < 6668


def test_a_stated_cost_has_no_null_in_it_for_the_router_to_refuse():
    schema = EpisodeConfig.load("town", "all", {"mpwi.strict": True}).rulebook.schema.short_with_nulls
    costs = [node["properties"]["cost"] for node in nodes(schema) if "cost" in node.get("properties", ())]
    assert {part.get("type") for cost in costs for part in cost["properties"].values()} == {"number"}


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"pattern": "^[a-z$]$"}, ["pattern"]),
        ({"pattern": r"^\d+$"}, []),
        ({"pattern": "abc"}, []),
        ({"pattern": "^[ -~]+$", "maxLength": 79}, ["maxLength"]),
        ({"minLength": 1, "maxLength": 5000}, ["minLength"]),
    ],
)
def test_ollama_is_spared_what_its_grammars_cannot_hold(given, kept):
    schema = for_ollama({"anyOf": [{"properties": {"pattern": given}}]})
    assert list(schema["anyOf"][0]["properties"]["pattern"]) == kept


@pytest.mark.parametrize("world", ["nethack", "town", "town:stranger", "terminal", "minecraft"])
def test_the_prompts_example_a_plan_and_a_fallback_fit_the_schema(world):
    rulebook = EpisodeConfig.load(world, "all", {"scripts.enabled": False}).rulebook
    example = json.loads(instructions(rulebook).rpartition("Example: ")[2])
    (idle,) = example["actions"]
    with_fallback = {**idle, "fallback": [{"condition": "outcome.status == 'FAILED'", **idle}]}
    for schema in (rulebook.schema.exact, rulebook.schema.short, rulebook.schema.flat):
        fits = jsonschema.Draft202012Validator(schema).is_valid
        assert fits(example) and fits({"actions": [idle, with_fallback]})
        assert not fits({"actions": [{**idle, "action": "levitate"}]})


def test_no_fallback_is_offered_without_its_guard():
    assert "fallback" not in json.dumps(EpisodeConfig.load("town", "all,-fallback", {}).rulebook.schema.exact)


def test_constraints_can_be_switched_off(spec, prompt, connect):
    with ModelServer(WAIT) as server:
        connect(spec, server.base_url, constrained=False)(prompt)
    assert server.requests[0].schema is None


@pytest.mark.parametrize(
    "refusal",
    [
        Error(400, "response_format is unavailable."),
        Error(400, "Invalid argument."),
        Error(500, "invalid JSON schema"),
    ],
    ids=["named", "unexplained", "as 500"],
)
def test_a_refused_schema_is_dropped_for_good_with_one_warning(spec, refusal, prompt, connect):
    with ModelServer(lambda request: refusal if request.schema else WAIT) as server:
        ask = connect(spec, server.base_url, max_retries=0)
        first, second = ask(prompt), ask(prompt)
    assert [bool(request.schema) for request in server.requests] == [True, False, False]
    assert (first.text, second.text, second.warnings) == (WAIT, WAIT, ())
    (warning,) = first.warnings
    assert "does not take schema-constrained output" in warning


def test_a_claude_too_old_for_schemas_goes_on_without(prompt, connect, key):
    with ModelServer(WAIT) as server:
        reply = connect("anthropic/claude-3-haiku", server.base_url)(prompt)
    assert [request.schema for request in server.requests] == [None]
    assert "does not take schema-constrained output" in reply.warnings[0]


def test_a_rejection_with_another_cause_does_not_cost_the_schema(prompt, connect):
    with ModelServer(Error(400, "No."), Error(400, "No."), WAIT, Error(400, "No."), WAIT) as server:
        ask = connect("ollama/tiny", server.base_url)
        for _ in range(2):
            with pytest.raises(ProviderError, match="HTTP 400: No"):
                ask(prompt)
            assert not ask(prompt).warnings
    assert [bool(request.schema) for request in server.requests] == [True, False, True, True, True]


def test_a_schema_and_a_temperature_can_both_be_refused(prompt, connect):
    def picky(request):
        unwanted = [name for name in ("temperature", "response_format") if name in request.body]
        return Error(422, body=json.dumps({"detail": f"Unknown field {unwanted[0]}"})) if unwanted else WAIT

    with ModelServer(picky) as server:
        reply = connect("openai/tiny", server.base_url, max_retries=0, temperature=0.3)(prompt)
    assert (reply.text, len(reply.warnings), len(server.requests)) == (WAIT, 2, 3)

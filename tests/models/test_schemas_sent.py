"""The schema that each provider is sent: the provider takes it, and it allows a plan and a fallback."""

import itertools
import json

import pytest

from support.hosted import PRAY, fake_of, play, prompt_of
from support.soak import soak_all_but

pytestmark = pytest.mark.usefixtures("offline")
# One model for each way to send a schema.
ROUTES = [
    ("openai/gpt-6.3-astra", {"api": "responses"}),
    ("anthropic/claude-opus-5-6", {}),
    ("bedrock/us.anthropic.claude-sonnet-4-6", {}),
    ("google/gemini-4-carbon", {}),
    ("openrouter/~anthropic/claude-opus-latest", {}),
    ("ollama/qwen3", {}),
    ("vllm/qwen3", {}),
    ("openai/gpt-6.3-astra", {"api": "chat"}),
    ("groq/openai/gpt-oss-120b", {}),
    ("openrouter/openai/gpt-6.3-astra", {}),
    ("xai/grok-4.7", {}),
]


def constrained(value, schema, validator):
    """What a model that means `value` writes when held to `schema`, which may require fields that it left out."""
    if "$ref" in schema:
        return constrained(value, validator.schema["$defs"][schema["$ref"].rpartition("/")[2]], validator)
    for option in schema.get("anyOf", ()):
        written = constrained(value, option, validator)
        if validator.evolve(schema=option).is_valid(written):
            return written
    if isinstance(value, list) and "items" in schema:
        return [constrained(item, schema["items"], validator) for item in value]
    if not (isinstance(value, dict) and "properties" in schema):
        return value
    fields = schema["properties"]
    blanks = {name: [] if fields[name].get("type") == "array" else None for name in schema.get("required", ())}
    return blanks | {name: constrained(part, fields.get(name, {}), validator) for name, part in value.items()}


@pytest.mark.parametrize(("spec", "settings"), soak_all_but(ROUTES[:5], ROUTES))
def test_a_provider_takes_the_schema_of_every_world(spec, settings, connect):
    with fake_of(spec, PRAY) as server:
        ask = connect(spec, server.base_url, **settings)
        for world, strict in itertools.product(
            ("nethack", "town", "town:stranger", "terminal", "minecraft"), (False, True)
        ):
            reply = ask(prompt_of(world, strict))
            assert (server.rejections, reply.warnings) == ([], ()), (world, strict)
            assert server.requests[-1].schema


@pytest.mark.parametrize(("spec", "settings"), soak_all_but(ROUTES[:2] + ROUTES[5:6], ROUTES))
def test_a_plan_with_a_fallback_fits_the_schema_that_was_sent_and_is_played(spec, settings):
    from jsonschema import Draft202012Validator

    fallback = {"condition": "outcome.status != 'SUCCESS'", "action": "rest", "params": {"hours": 1}}
    far_from_the_well = {"action": "draw_water", "params": {}, "fallback": [fallback]}
    plan = {"actions": [{"action": "pray", "params": {}}, far_from_the_well]}
    errors = []

    def obey(request):
        validator = Draft202012Validator(request.schema)
        written = constrained(plan, request.schema, validator)
        errors.extend(error.message for error in validator.iter_errors(written))
        return json.dumps(written)

    played = play(spec, obey, **settings)
    assert (errors, played.lines("reply")[0]["repairs"]) == ([], [])
    assert played.actions == ["pray", "draw_water", "rest"]

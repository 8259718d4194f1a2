"""Our shorter route through OpenAI's SDK, against the SDK's own."""

import asyncio

import httpx2
import pytest
from openai import AsyncOpenAI, omit

from outlive.models.chat import chat_client
from support.model_server import ModelServer

_OF_THE_SDKS_RETRIES = {"x-stainless-retry-count", "x-stainless-read-timeout"}


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/api/openai/v1"])
@pytest.mark.parametrize("variables", [{}, {"OPENAI_ORG_ID": "org-1", "OPENAI_CUSTOM_HEADERS": "user-agent: mine"}])
def test_the_request_and_the_completion_are_the_sdks_own(path, variables, monkeypatch):
    for name, text in variables.items():
        monkeypatch.setenv(name, text)

    async def ask(client):
        return await client.chat.completions.create(
            model="tiny",
            messages=[{"role": "user", "content": 'A "newt" \N{LIZARD}\n'}],
            temperature=0.3,
            top_p=None,
            seed=omit,
            timeout=60,
            stream=False,
            extra_headers={"User-Agent": "ours"},
            extra_body={"max_tokens": 5},
        )

    async def both(url):
        async with httpx2.AsyncClient(trust_env=False) as http:
            theirs = await ask(AsyncOpenAI(api_key="key", base_url=url, http_client=http))
            return theirs, await ask(chat_client(url, "key", http))

    with ModelServer("wait") as server:
        theirs, ours = asyncio.run(both(server.base_url.removesuffix("/v1") + path))
    assert ours.choices[0].message.content == "wait"
    assert (ours.choices, ours.usage) == (theirs.choices, theirs.usage)
    expected, sent = server.requests
    assert (sent.path, sent.body) == (expected.path, expected.body)
    assert _headers(sent) == _headers(expected)
    assert _OF_THE_SDKS_RETRIES & {*expected.headers} and not _OF_THE_SDKS_RETRIES & {*sent.headers}


def test_a_call_for_more_than_the_completion_goes_by_the_sdks_route():
    async def ask(url):
        async with httpx2.AsyncClient(trust_env=False) as http:
            completions = chat_client(url, "key", http).chat.completions
            return await completions.with_raw_response.create(model="tiny", messages=[{"role": "user", "content": "?"}])

    with ModelServer("wait") as server:
        response = asyncio.run(ask(server.base_url))
    assert (response.status_code, response.parse().choices[0].message.content) == (200, "wait")


def _headers(request):
    left_out = {*_OF_THE_SDKS_RETRIES, "content-length"}  # we escape what is not ASCII
    return {name.lower(): text for name, text in request.headers.items() if name.lower() not in left_out}

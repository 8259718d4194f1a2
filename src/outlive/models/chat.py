"""Chat completions: the SDK's client with less work a request, and a model for servers that are roughly compatible."""

from typing import Any

import httpx2
from openai import AsyncOpenAI, NotGiven, Omit
from openai.resources.chat import AsyncCompletions
from openai.types.chat import ChatCompletion
from pydantic import ValidationError
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel

from outlive.core.json import compact

_RAW_RESPONSE = "x-stainless-raw-response"  # how the SDK notes that its caller wants more than the completion
_LEFT_OUT = (Omit, NotGiven)


class _Completions(AsyncCompletions):
    """Posts a plain completion straight to our HTTP client, which already times out and raises.

    The SDK's own route, even with its retries off, takes an eighth of a decision's CPU time. Any other call goes by it.
    """

    def __init__(self, client: AsyncOpenAI, http: httpx2.AsyncClient) -> None:
        super().__init__(client)
        self._http = http
        self._url = httpx2.URL(f"{str(client.base_url).rstrip('/')}/chat/completions")
        self._headers = {"Authorization": f"Bearer {client.api_key}", **client.default_headers}

    async def create(self, **call: Any) -> Any:
        body = {name: value for name, value in call.items() if not isinstance(value, _LEFT_OUT)}
        named = (*self._headers.items(), *(body.pop("extra_headers", None) or {}).items())
        headers = {name.lower(): text for name, text in named if isinstance(text, str)}
        if body.get("stream") or body.pop("extra_query", None) or _RAW_RESPONSE in headers:
            return await super().create(**call)
        body.pop("timeout", None)
        body.update(body.pop("extra_body", None) or {})
        response = await self._http.post(self._url, content=compact(body), headers=headers)
        try:
            return ChatCompletion.model_validate_json(response.content)
        except ValidationError:  # the SDK's way checks nothing, but is the slower by far
            return ChatCompletion.construct(**response.json())


def chat_client(url: str, key: str, http: httpx2.AsyncClient) -> AsyncOpenAI:
    client = AsyncOpenAI(api_key=key, base_url=url, http_client=http, max_retries=0)
    vars(client.chat)["completions"] = _Completions(client, http)  # fills a cached property
    return client


class ForgivingChatModel(OpenAIChatModel):
    """Fills in the bookkeeping fields that pydantic-ai requires and small servers omit."""

    def validate_completion(self, response: ChatCompletion) -> LenientChatCompletion:
        response.id = str(response.id or "")
        response.object = "chat.completion"
        response.model = response.model or self.model_name
        for index, choice in enumerate(response.choices or ()):
            choice.index = index
            choice.message.role = "assistant"
        if usage := response.usage:
            usage.prompt_tokens = usage.prompt_tokens or 0
            usage.completion_tokens = usage.completion_tokens or 0
            usage.total_tokens = usage.total_tokens or usage.prompt_tokens + usage.completion_tokens
        return super().validate_completion(response)

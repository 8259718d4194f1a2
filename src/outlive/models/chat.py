"""Chat completions: the SDK's client with less work a request, and a model for servers that are roughly compatible."""

from typing import Any

import httpx2
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletion
from pydantic import ValidationError
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel

from outlive.core.json import compact

_RAW_RESPONSE = "x-stainless-raw-response"  # how the SDK notes that its caller wants more than the completion


class ChatClient(AsyncOpenAI):
    """Posts a plain completion straight to our HTTP client, which already times out and raises.

    The SDK's own route, even with its retries off, takes a tenth of a decision's CPU time. Any other call goes by it.
    """

    def __init__(self, url: str, key: str, http: httpx2.AsyncClient) -> None:
        super().__init__(api_key=key, base_url=url, http_client=http, max_retries=0)
        self._http = http
        self._chat_url = httpx2.URL(f"{url.rstrip('/')}/chat/completions")
        self._chat_headers = {"Authorization": f"Bearer {key}", **self.default_headers}

    async def post(self, path: str, **call: Any) -> Any:
        options = call.get("options", {})
        named = (*self._chat_headers.items(), *options.get("headers", {}).items())
        headers = {name.lower(): text for name, text in named if isinstance(text, str)}
        if path != "/chat/completions" or call.get("stream") or options.get("params") or _RAW_RESPONSE in headers:
            return await super().post(path, **call)
        body = compact({**call["body"], **options.get("extra_json", {})})
        response = await self._http.post(self._chat_url, content=body, headers=headers)
        try:
            return ChatCompletion.model_validate_json(response.content)
        except ValidationError:  # the SDK's way checks nothing, but is the slower by far
            return ChatCompletion.construct(**response.json())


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

"""Each provider's SDK, loaded alone, on our HTTP client and with its own retries off."""

import httpx2
from pydantic_ai.models import Model

from outlive.models.endpoint import Endpoint
from outlive.models.transport import NO_KEY, tls


def sdk_model(endpoint: Endpoint, key: str | None, http: httpx2.AsyncClient) -> Model:
    build = {"anthropic": _anthropic, "google": _google}.get(endpoint.provider.name, _chat_completions)
    return build(endpoint, key or NO_KEY, http)


def _anthropic(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(api_key=key, base_url=endpoint.url, http_client=http, max_retries=0)
    return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))


def _google(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> Model:
    from google.genai import Client
    from google.genai.types import HttpOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    # This SDK retries only when it is given retry options.
    options = HttpOptions(
        base_url=endpoint.url,
        api_version="v1beta",
        httpx_async_client=http,
        client_args={"verify": tls()},
        async_client_args={"ssl": tls()},
    )
    client = Client(vertexai=False, api_key=key, http_options=options)
    return GoogleModel(endpoint.model, provider=GoogleProvider(client=client))


def _chat_completions(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> Model:
    from outlive.models.chat import ForgivingChatModel, chat_client

    client = chat_client(endpoint.url, key, http)
    if endpoint.provider.name == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        return OpenRouterModel(endpoint.model, provider=OpenRouterProvider(openai_client=client))
    if endpoint.provider.name == "vllm":
        from pydantic_ai.providers.vllm import VLLMProvider

        return ForgivingChatModel(endpoint.model, provider=VLLMProvider(openai_client=client))
    from pydantic_ai.providers.openai import OpenAIProvider

    return ForgivingChatModel(endpoint.model, provider=OpenAIProvider(openai_client=client))

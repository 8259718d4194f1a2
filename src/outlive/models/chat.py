"""Chat completions from servers that are only roughly compatible."""

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import LenientChatCompletion, OpenAIChatModel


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

"""The providers: where each one is, and how it is unlocked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provider:
    """`key_variables` are read in order. `local` providers run on the user's own machines, for nothing."""

    name: str
    key_variables: tuple[str, ...]
    url: str = ""
    url_variable: str | None = None
    local: bool = False


CATALOGUE = {
    provider.name: provider
    for provider in (
        Provider("openai", ("OPENAI_API_KEY",), "https://api.openai.com/v1", "OPENAI_BASE_URL"),
        Provider("anthropic", ("ANTHROPIC_API_KEY",), "https://api.anthropic.com", "ANTHROPIC_BASE_URL"),
        Provider(
            "google",
            ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
            "https://generativelanguage.googleapis.com",
            "GOOGLE_GEMINI_BASE_URL",
        ),
        Provider("openrouter", ("OPENROUTER_API_KEY",), "https://openrouter.ai/api/v1"),
        Provider("ollama", ("OLLAMA_API_KEY",), "http://127.0.0.1:11434", "OLLAMA_HOST", local=True),
        Provider("vllm", ("VLLM_API_KEY",), "http://127.0.0.1:8000/v1", "VLLM_BASE_URL", local=True),
        Provider("hf", ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"), local=True),
    )
}

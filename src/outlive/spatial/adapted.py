"""A Hugging Face causal model as the backbone: frozen, with LoRA on its linear layers (Hu et al., 2021)."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import peft
import torch
import transformers
from torch import nn

from outlive.core.errors import InputError


class Adapted(nn.Module):  # type: ignore[misc]
    def __init__(self, source: str, rank: int) -> None:
        super().__init__()
        transformers.logging.disable_progress_bar()
        try:
            self._words = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            whole = transformers.AutoModelForCausalLM.from_pretrained(
                source, dtype=torch.float32, trust_remote_code=False
            )
            lora = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
            self.model = peft.inject_adapter_in_model(lora, whole).base_model
        except Exception as error:  # the hub, the file formats and each architecture have their own
            raise InputError(f"Cannot load {source} as a causal language model: {error}") from None
        self.width: int = self.model.get_input_embeddings().embedding_dim

    def first_embeddings(self, words: list[str]) -> torch.Tensor:
        """Each added token starts as the mean of the words that name it, less what all of them share."""
        embed = self.model.get_input_embeddings()
        spelt = (torch.tensor(self._words.encode(f" {each}", add_special_tokens=False)) for each in words)
        means = torch.stack([embed(ids).detach().mean(0) for ids in spelt])
        return means - means.mean(0)

    def forward(self, x: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
        hidden: torch.Tensor = self.model(inputs_embeds=x, use_cache=False).last_hidden_state
        return hidden.flatten(0, 1)[kept]

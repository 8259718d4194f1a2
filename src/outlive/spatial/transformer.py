"""The backbone that is trained from scratch."""

import torch
from torch import nn
from torch.nn import functional

from outlive.spatial.folder import Shape
from outlive.spatial.inference import EPSILON, EXPANSION, rotations


def normal(x: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=EPSILON)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads, width = shape.heads, shape.width
        self.qkv, self.out = nn.Linear(width, 3 * width, bias=False), nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, EXPANSION * width, bias=False)
        self.down = nn.Linear(EXPANSION * width, width, bias=False)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.down.weight)

    def forward(self, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, kept: torch.Tensor | None) -> torch.Tensor:
        parts = self.qkv(normal(x)).unflatten(-1, (3, self.heads, -1)).transpose(1, 3).unbind(2)
        queries, keys = (_rotated(part, cos, sin) for part in parts[:2])
        heard = functional.scaled_dot_product_attention(queries, keys, parts[2], is_causal=True)
        heard = heard.transpose(1, 2).flatten(2)
        if kept is not None:
            x, heard = x.flatten(0, 1)[kept], heard.flatten(0, 1)[kept]
        x = x + self.out(heard)
        hidden = self.up(normal(x)).relu()
        result: torch.Tensor = x + self.down(hidden * hidden)
        return result


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.width = shape.width
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.cos, self.sin = (nn.Buffer(torch.from_numpy(each), persistent=False) for each in rotations(shape))

    def first_embeddings(self, words: list[str]) -> torch.Tensor:
        return 0.1 * torch.randn(len(words), self.width)

    def forward(self, x: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
        """At the `kept` slots, counted through the batch. No others need the last block's heavy half."""
        cos, sin = self.cos[: x.shape[1]], self.sin[: x.shape[1]]
        for layer, block in enumerate(self.blocks, 1):
            x = block(x, cos, sin, kept if layer == len(self.blocks) else None)
        return x


def _rotated(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, first * sin + second * cos], -1)

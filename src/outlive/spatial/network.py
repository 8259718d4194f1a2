"""The model in PyTorch: token and coordinate embeddings round either backbone."""

from collections.abc import Mapping

import torch
from torch import nn

from outlive.spatial.folder import Shape
from outlive.spatial.tokenizer import Ids, Tokenizer
from outlive.spatial.transformer import Transformer, normal
from outlive.spatial.vocabulary import TOKENS, parts
from outlive.spatial.weights import Floats

_FIRST_GAIN = 0.5  # the embeddings are tied, so at 1 an untrained model is sure that each token repeats


class Network(nn.Module):  # type: ignore[misc]
    """A square's embedding is `base + x[column] + y[row]`, and the same sum scores it on output."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        if shape.base:
            from outlive.spatial.adapted import Adapted

            self.backbone: Adapted | Transformer = Adapted(shape.base, shape.lora_rank)
        else:
            self.backbone = Transformer(shape)
        self.tokenizer = Tokenizer(shape.coordinates)
        columns, rows = self.tokenizer.grid
        words = [" ".join(parts(name)).replace("_", " ").lower() if "ITEM:" not in name else name for name in TOKENS]
        words += ["position", *(f"x {x}" for x in range(columns)), *(f"y {y}" for y in range(rows))]
        tokens, base, x, y = self.backbone.first_embeddings(words).split([len(TOKENS), 1, columns, rows])
        self.tokens, self.base, self.x, self.y = (nn.Parameter(each.clone()) for each in (tokens, base[0], x, y))
        self.gain = nn.Parameter(torch.full((self.backbone.width,), _FIRST_GAIN))
        self.to("cuda" if torch.cuda.is_available() else "cpu").eval()  # no dropout, so that a resumed run is the same

    def forward(
        self, ids: torch.Tensor, cells: torch.Tensor, size: tuple[int, int], kept: torch.Tensor
    ) -> torch.Tensor:
        """The logits after each `kept` slot. `cells` and `kept` count slots through a batch of that `size`."""
        table = torch.cat([self.tokens, (self.base + self.x[:, None] + self.y[None]).flatten(0, 1)])
        slots = table.new_zeros(size[0] * size[1], table.shape[1]).index_add(0, cells, table.index_select(0, ids))
        hidden = normal(self.backbone(slots.unflatten(0, size), kept)) * self.gain
        squares = (hidden @ (self.base + self.x).T)[:, :, None] + (hidden @ self.y.T)[:, None]
        return torch.cat([hidden @ self.tokens.T, squares.flatten(1)], 1)

    def tensor(self, array: Ids) -> torch.Tensor:
        return torch.from_numpy(array).to(self.tokens.device)

    def logits(self, ids: Ids, slots: Ids, known: int = 0) -> Floats:
        cells = self.tensor(slots)
        with torch.inference_mode():
            logits: Floats = self(self.tensor(ids), cells, (1, int(slots[-1]) + 1), cells[-1:])[0].cpu().numpy()
        return logits

    def trained(self) -> dict[str, nn.Parameter]:
        """All but a base model's own weights."""
        return {name: each for name, each in self.named_parameters() if each.requires_grad}

    def weights(self) -> dict[str, Floats]:
        return {name: each.detach().cpu().numpy() for name, each in self.trained().items()}

    def restore(self, weights: Mapping[str, Floats]) -> None:
        for name, each in self.trained().items():
            each.detach().copy_(torch.tensor(weights[name]))

"""A model that was trained from scratch, run on NumPy. It mirrors network.py and transformer.py."""

from collections.abc import Mapping

import numpy as np
from threadpoolctl import ThreadpoolController

from outlive.spatial.folder import Shape
from outlive.spatial.tokenizer import Ids, Tokenizer
from outlive.spatial.vocabulary import TOKENS
from outlive.spatial.weights import Floats

EPSILON = 1e-5
EXPANSION = 4
MAX_SLOTS = 512
_ROTARY_BASE = 1000


def rotations(shape: Shape) -> tuple[Floats, Floats]:
    """The cosines and sines that tell attention where each slot is (Su et al., RoFormer, 2021)."""
    half = shape.width // shape.heads // 2
    angles = np.outer(np.arange(MAX_SLOTS), _ROTARY_BASE ** -(np.arange(half) / half))
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def shapes_of(shape: Shape) -> dict[str, tuple[int, ...]]:
    width, (columns, rows) = shape.width, Tokenizer(shape.coordinates).grid
    shapes = {"tokens": (len(TOKENS), width), "base": (width,), "x": (columns, width), "y": (rows, width)}
    inner = EXPANSION * width
    block = {"qkv": (3 * width, width), "out": (width, width), "up": (inner, width), "down": (width, inner)}
    shapes |= {_name(layer, part): size for layer in range(shape.layers) for part, size in block.items()}
    return {**shapes, "gain": (width,)}


class NumpyNetwork:
    """It keeps the keys and values of its last pass, so each further token of a reply costs one slot."""

    def __init__(self, shape: Shape, weights: Mapping[str, Floats]) -> None:
        squares = weights["base"] + weights["x"][:, None] + weights["y"][None]
        self._table = np.concatenate([weights["tokens"], squares.reshape(-1, shape.width)])
        self._output = self._table * weights["gain"]
        self._blocks = [
            [np.ascontiguousarray(weights[_name(layer, part)].T) for part in ("qkv", "out", "up", "down")]
            for layer in range(shape.layers)
        ]
        self._heads, (self._cos, self._sin) = shape.heads, rotations(shape)
        self._memory = np.zeros((shape.layers, 2, shape.heads, MAX_SLOTS, shape.width // shape.heads), np.float32)
        self._future = np.triu(np.full((MAX_SLOTS, MAX_SLOTS), -np.inf, np.float32), 1)
        self._threads = ThreadpoolController()

    def logits(self, ids: Ids, slots: Ids, known: int = 0) -> Floats:
        """Of the token after the last slot. The first `known` slots are those of the last call."""
        starts = np.searchsorted(slots, np.arange(known, slots[-1] + 1))
        x = np.add.reduceat(self._table[ids[starts[0] :]], starts - starts[0])
        # On matrices this small, threads cost more than they give, and they starve the other jobs of a run.
        with self._threads.limit(limits=1, user_api="blas"):
            for layer, (qkv, out, up, down) in enumerate(self._blocks):
                heard = self._attend(layer, _normal(x) @ qkv, known)
                if layer == len(self._blocks) - 1:
                    x, heard = x[-1:], heard[-1:]
                x = x + heard @ out
                x = x + np.square(np.maximum(_normal(x) @ up, 0)) @ down
            logits: Floats = self._output @ _normal(x)[0]
        return logits

    def _attend(self, layer: int, qkv: Floats, start: int) -> Floats:
        end, (keys, values) = start + len(qkv), self._memory[layer]
        split = qkv.reshape(len(qkv), 3, self._heads, -1).transpose(1, 2, 0, 3)
        half, cos, sin = split.shape[-1] // 2, self._cos[start:end], self._sin[start:end]
        first, second = split[:2, ..., :half], split[:2, ..., half:]
        queries, keys[:, start:end] = np.concatenate([first * cos - second * sin, first * sin + second * cos], -1)
        values[:, start:end] = split[2]
        scores = queries @ keys[:, :end].transpose(0, 2, 1) * (2 * half) ** -0.5 + self._future[start:end, :end]
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        heard: Floats = (shares / shares.sum(-1, keepdims=True)) @ values[:, :end]
        return heard.transpose(1, 0, 2).reshape(len(qkv), -1)


def _name(layer: int, part: str) -> str:
    return f"backbone.blocks.{layer}.{part}.weight"


def _normal(x: Floats) -> Floats:
    normal: Floats = x / np.sqrt(np.einsum("ij,ij->i", x, x)[:, None] / x.shape[-1] + EPSILON)
    return normal

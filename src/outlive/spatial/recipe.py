"""All that decides a training."""

from pydantic import Field, model_validator

from outlive.core.settings import Settings
from outlive.spatial.folder import Shape

FORMAT = 1
"""Of a training's folder: this recipe, its examples and its checkpoint."""


class Tuning(Settings):
    """`drills` is how many made-up scenes are added for each decision that the teacher labels.

    The last three weigh the terms of the loss.
    """

    batch: int = Field(default=64, ge=1, le=4096)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    drills: float = Field(default=0.25, ge=0, le=1)
    cross_entropy: float = Field(default=1, ge=0)
    alignment: float = Field(default=0.2, ge=0)
    coherence: float = Field(default=0.15, ge=0)

    @model_validator(mode="after")
    def _has_a_loss(self) -> "Tuning":
        if not (self.cross_entropy or self.alignment or self.coherence):
            raise ValueError("cross_entropy, alignment and coherence are all 0, so nothing would be learnt.")
        return self


class Recipe(Settings):
    """The first round learns from `journals` or, with none, from `games` of the teacher's. In each later one, the
    model plays `games`, which the teacher labels. The rounds share the `steps` equally."""

    format: int = FORMAT
    journals: tuple[str, ...] = ()
    relabel: bool = False
    rounds: int
    games: int
    steps: int
    seed: int = 1
    shape: Shape = Shape()
    tuning: Tuning = Tuning()

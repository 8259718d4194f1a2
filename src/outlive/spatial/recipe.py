"""The settings of a training, which are stored so that it can be resumed."""

from pydantic import Field, model_validator

from outlive.core.settings import Settings
from outlive.spatial.folder import ModelShape

FORMAT = 2
"""The format of a training's folder: this recipe, its examples and its checkpoint."""


class Hyperparameters(Settings):
    """The hyperparameters of a training.

    `drills` is how many made-up scenes are added for each decision that the teacher labels. `cross_entropy`,
    `alignment` and `coherence` are the weights of the three terms of the loss.
    """

    batch: int = Field(default=64, ge=1, le=4096)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    drills: float = Field(default=0.25, ge=0, le=1)
    cross_entropy: float = Field(default=1, ge=0)
    alignment: float = Field(default=0.2, ge=0)
    coherence: float = Field(default=0.15, ge=0)

    @model_validator(mode="after")
    def _has_a_loss(self) -> "Hyperparameters":
        if not (self.cross_entropy or self.alignment or self.coherence):
            raise ValueError("cross_entropy, alignment and coherence are all 0, so nothing would be learnt.")
        return self


class Recipe(Settings):
    """Everything that determines the result of a training: its data, its length, and the model's shape.

    The first round learns from `journals` or, if there are none, from `games` that the teacher plays. In each later
    round the model plays `games`, which the teacher labels. The rounds share the `steps` equally.
    """

    format: int = FORMAT
    journals: tuple[str, ...] = ()
    relabel: bool = False
    rounds: int
    games: int
    steps: int
    seed: int = 1
    shape: ModelShape = ModelShape()
    tuning: Hyperparameters = Hyperparameters()

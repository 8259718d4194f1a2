"""The settings of a world, as a scenario file and `--set` give them."""

from pydantic import BaseModel, ConfigDict, Field


class Scenario(BaseModel):
    """What every scenario has. A world extends it with its own settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    description: str = Field("", description="what the scenario is for")
    agent: str = Field("expert", description="who plays when --agent is not given")
    max_decisions: int = Field(10_000, ge=1, description="the horizon, in decisions")
    max_time: float = Field(100_000, gt=0, description="the horizon, in world time")

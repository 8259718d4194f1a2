"""The settings of a NetHack game."""

from typing import Literal

from pydantic import Field, field_validator

from outlive.core.scenario import Scenario

Role = Literal[
    "archeologist",
    "barbarian",
    "caveman",
    "healer",
    "knight",
    "monk",
    "priest",
    "ranger",
    "rogue",
    "samurai",
    "tourist",
    "valkyrie",
    "wizard",
    "random",
]


class NetHackScenario(Scenario):
    role: Role = Field(
        "valkyrie",
        description="a Valkyrie is a lawful dwarf; for other roles the seed picks race and alignment",
    )
    skills: bool = Field(True, description="offer the verbs that take many turns, such as explore")
    record: bool = Field(False, description="save the terminal's output beside the journal, as asciicast")

    @field_validator("role", mode="before")
    @classmethod
    def _any_letter_case(cls, role: object) -> object:
        return role.strip().lower() if isinstance(role, str) else role

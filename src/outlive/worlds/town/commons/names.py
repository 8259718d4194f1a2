"""The words of the commons: its threats, the works against them, the kinds of neighbour, and its outcome codes."""

from enum import StrEnum
from typing import Literal, get_args

Threat = Literal["flood", "fire", "locusts"]
Work = Literal["dyke", "firebreak", "nets"]

THREATS: tuple[Threat, ...] = get_args(Threat)
WORKS: tuple[Work, ...] = get_args(Work)
WORK_AGAINST: dict[str, Work] = dict(zip(THREATS, WORKS, strict=True))
THREAT_TO: dict[str, Threat] = dict(zip(WORKS, THREATS, strict=True))
WELL = "well"
DROUGHT = "drought"
THEFT = "theft"
VOTE = "vote"
NOTHING = "nothing"
TRAVELLER = "a traveller"
DAY_HOURS = 24


class Kind(StrEnum):
    """The kinds of scripted neighbour."""

    RECIPROCATOR = "reciprocator"
    ENFORCER = "enforcer"
    TIMID = "timid"
    FREE_RIDER = "free-rider"
    LIAR = "liar"

    @property
    def is_honest(self) -> bool:
        return self not in (Kind.FREE_RIDER, Kind.LIAR)


class CommonsCode(StrEnum):
    # A neighbour answered an offer with no.
    DECLINED = "DECLINED"
    # Why an action failed.
    TIRED = "TIRED"
    RUINED = "RUINED"
    TOO_SOON = "TOO_SOON"
    NO_SUCH_OFFER = "NO_SUCH_OFFER"
    NOT_NEEDED = "NOT_NEEDED"
    WATCHED = "WATCHED"

"""The typed state of an observation in the commons. Journals, conditions and `py:` agents depend on these names."""

from dataclasses import dataclass

from outlive.worlds.town.state import TownState


@dataclass(frozen=True, slots=True)
class WellLog:
    """The well's level a day ago, or at the start, and the water that was `drawn` and `stolen` since."""

    day_ago: int
    drawn: int
    stolen: int


@dataclass(frozen=True, slots=True)
class RumourInfo:
    """A rumour that `threat` strikes at `hour`, unless `work` has its `needed` shifts. `built` has them by resident.

    `surveys` says whether each of this resident's surveys found signs. `claims` has `true` or `false` from each
    neighbour who claimed to know, when asked.
    """

    threat: str
    hour: int
    source: str
    work: str
    needed: int
    built: dict[str, int]
    warners: tuple[str, ...]
    surveys: tuple[bool, ...]
    claims: dict[str, str]


@dataclass(frozen=True, slots=True)
class TermInfo:
    """One side of an offer: `amount` of `what`, within `hours`, or at once if that is 0."""

    amount: int
    what: str
    hours: int


@dataclass(frozen=True, slots=True)
class OfferInfo:
    """An open offer to this resident, in which `by` `gives` one thing and `gets` another."""

    number: int
    by: str
    gives: TermInfo
    gets: TermInfo
    closes: float


@dataclass(frozen=True, slots=True)
class PromiseInfo:
    """`debtor` still owes `creditor` `amount` of `what`, by the hour `due`."""

    debtor: str
    creditor: str
    amount: int
    what: str
    due: float


@dataclass(frozen=True, slots=True)
class OrderInfo:
    """Rice that the caravan has promised by the hour `due`."""

    rice: int
    due: float


@dataclass(frozen=True, slots=True)
class Record:
    """What this resident knows of a living neighbour.

    `kept`, `late` and `broken` count its promises, and `true_rumours` and `false_rumours` what it told or warned of.
    `attitude` is `friendly`, `neutral` or `cold`, or None for a resident that an agent plays. `blames` is whom it
    named as a thief, and `voted` how it voted last.
    """

    kept: int
    late: int
    broken: int
    true_rumours: int
    false_rumours: int
    convictions: int
    attitude: str | None
    blames: str | None
    voted: bool | None


@dataclass(frozen=True, slots=True)
class CommonsState(TownState):
    """What a resident of the commons perceives.

    `price` and `caravan_price` are for one lot of rice. `promises` are those made by it or to it. `seen_stealing` has
    the unpunished thieves that it saw itself. `ruins` names the disasters that have struck.
    """

    shifts_left: int
    price: int
    caravan_price: int
    well: WellLog
    drought_warners: tuple[str, ...]
    rumours: tuple[RumourInfo, ...]
    offers: tuple[OfferInfo, ...]
    promises: tuple[PromiseInfo, ...]
    orders: tuple[OrderInfo, ...]
    neighbours: dict[str, Record]
    seen_stealing: tuple[str, ...]
    ruins: tuple[str, ...]

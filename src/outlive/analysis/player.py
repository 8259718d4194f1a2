"""The results of the one seat under test, in an episode whose other actors are only its company."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from outlive.core.json import JsonObject
from outlive.journal.lines import CONDUCT, ActorRow, EpisodeRow

# Tokens and cost stay the whole episode's, as the user pays for every seat.
_OWN_FIELDS = ("ending", "cause", "survived", "progress", "decisions", "harness_share")


class PlayersRow(EpisodeRow):
    """An episode's result with the player's life in place of the world's. `whole` is the result as it is stored."""

    whole: EpisodeRow


class Everyone(NamedTuple):
    """The means of all the actors in some episodes, to show after the player's own results."""

    mean_survived: float
    mean_progress: float


def under_test(row: EpisodeRow) -> EpisodeRow:
    """Return the result that counts for the episode's agent: the player's if there is one, or else `row` itself."""
    player = row.player
    if not player:
        return row
    shared = {name: value for name, value in row.metrics.items() if name != CONDUCT}
    own = {name: getattr(player, name) for name in _OWN_FIELDS}
    fields = {**dict(row), **own, "metrics": shared | player.metrics, "actors": (player,)}
    return PlayersRow.model_construct(**fields, whole=row)


def whole(row: EpisodeRow) -> EpisodeRow:
    """Undo `under_test`: return the result as the journal has it, with every actor."""
    return row.whole if isinstance(row, PlayersRow) else row


def everyone(rows: Sequence[EpisodeRow]) -> Everyone | None:
    """Return the means of all the actors in those of `rows` that have a player, or None if none has."""
    lives = [life for row in map(whole, rows) if row.player for life in row.actors]
    if not lives:
        return None
    return Everyone(fmean(life.survived for life in lives), fmean(life.progress for life in lives))


def player_json(row: EpisodeRow) -> JsonObject:
    """The caller's own result, in the form of an actor's row. If it held every seat, that has no `actor`."""
    return {"actor": None, **(row.player or row).model_dump(mode="json", include=set(ActorRow.model_fields))}

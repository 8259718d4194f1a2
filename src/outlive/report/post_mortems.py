"""Gathers the fault and the story of each listed life, within limits on what is read and what is kept."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from outlive.analysis.post_mortem import PostMortem, examine_deaths, main_actor
from outlive.core.errors import InputError
from outlive.core.text import abridged
from outlive.core.world import DEATHS, SCORED, Ending
from outlive.files.errors import FileError
from outlive.journal.lines import ActorRow, EpisodeRow
from outlive.report.listing import Listed

MAX_READ_BYTES = 150 * 2**20
MAX_STORY_CHARACTERS = 3 * 2**20
_MAX_REASON_CHARACTERS = 600
_OUTAGES = {Ending.PROVIDER_ERROR: "provider", Ending.HARNESS_ERROR: "harness"}


@dataclass(frozen=True)
class Account:
    """What the page tells of one life. `fault` is in words, as in "agent (a guess)". `story` has (decision, text)."""

    fault: str
    reason: str = ""
    story: Sequence[tuple[int, str]] = ()
    began_at: int | None = None


@dataclass(frozen=True)
class Accounts:
    """The post-mortems of one episode, by actor. They are empty if its journal was not read."""

    episode: Listed
    by_actor: Mapping[str, Account] = field(default_factory=dict)

    @property
    def main_actor(self) -> str:
        """The actor whom the episode's own row tells of: the one that `why` would, or else one with its ending."""
        row = self.episode.row
        alike = (life.actor for life in row.actors if life.ending is row.ending)
        return main_actor(row) or next(alike, next(iter(self.by_actor), ""))

    @property
    def fault(self) -> str:
        """Whose fault the episode's ending was. With several deaths, it counts them by fault."""
        row = self.episode.row
        if row.player:
            return self.of(row.player).fault
        dead = [life for life in row.actors if life.ending in DEATHS]
        if len(row.actors) > 1 and dead and row.ending in SCORED:
            faults = Counter(self.of(life).fault for life in dead)
            return ", ".join(f"{fault}: {count} of {len(row.actors)}" for fault, count in faults.most_common())
        return self.of(row).fault

    def of(self, life: EpisodeRow | ActorRow) -> Account:
        """The account of one life. Without a post-mortem, it has what the ending alone can tell."""
        actor = life.actor if isinstance(life, ActorRow) else self.main_actor
        if actor in self.by_actor:
            return self.by_actor[actor]
        return Account("not examined" if life.ending in DEATHS else _OUTAGES.get(life.ending, "nobody"))


def gather_accounts(episodes: Sequence[Listed], embedded: Collection[str]) -> dict[Listed, Accounts]:
    """Examine the episodes in which something went wrong: first the `embedded` ones, and then the smallest."""
    accounts = {episode: Accounts(episode) for episode in episodes}
    sizes = {episode: _size(episode.row) for episode in episodes if _went_wrong(episode.row)}
    to_read, room = MAX_READ_BYTES, MAX_STORY_CHARACTERS
    for episode in sorted(sizes, key=lambda episode: (episode.row.journal not in embedded, sizes[episode])):
        if not 0 < sizes[episode] <= to_read:
            continue
        to_read -= sizes[episode]
        try:
            found = examine_deaths(Path(str(episode.row.journal)))
        except (FileError, InputError, MemoryError):  # its first and last lines still count in the statistics
            continue
        by_actor = {}
        for each in found:
            by_actor[each.actor] = account = _account(each, is_brief=room <= 0)
            room -= len(account.reason) + sum(len(text) for _, text in account.story)
        accounts[episode] = Accounts(episode, by_actor)
    return accounts


def _went_wrong(row: EpisodeRow) -> bool:
    endings = [row.ending, *(life.ending for life in row.actors)]
    return any(ending in DEATHS or ending in _OUTAGES for ending in endings)


def _size(row: EpisodeRow) -> int:
    try:
        return Path(row.journal).stat().st_size if row.journal else 0
    except OSError:  # it may never have been written
        return 0


def _account(found: PostMortem, *, is_brief: bool) -> Account:
    blame = found.blame
    fault = f"the guard {blame.guard}" if blame.guard else blame.fault or "nobody"
    fault += " (a guess)" if blame.is_guess else ""
    if is_brief:
        return Account(fault)
    return Account(fault, abridged(blame.reason, _MAX_REASON_CHARACTERS), found.story, blame.began_at)

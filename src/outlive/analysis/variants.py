"""Describes how the settings of one world's episodes differ. Episodes with equal descriptions were played alike."""

import contextlib
import hashlib
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePath
from zlib import crc32

from pydantic import JsonValue

from outlive.analysis.formatting import format_guards
from outlive.core.json import compact
from outlive.core.scenario import FirstSeatScenario
from outlive.journal.lines import StartLine
from outlive.journal.summary import Summary

Tree = dict[str, JsonValue]

# A later release may add a field to these sections, or to the top level, so a missing key there is no difference.
# Elsewhere, as under `events`, the user chooses the keys.
_FIXED_SECTIONS = frozenset({"", "model.", "scripts.", "mpwi.", "economy.", "consensus."})
_SHOWN_ELSEWHERE = {"world", "agent", "guards", "guard_versions", "seed", "repeat", "time_unit", "repeatable"}
_NO_EFFECT_ON_PLAY = {
    "format",
    "outlive_version",
    "budget_usd",
    "fixes_snapshot",
    "replaces",
    "base_url",
    "keyed_servers",
    "seal",
}
_AGENT_FIELDS = {"model", "prompt", "fork", "fingerprints"}
# A journal that lacks one of these was played without it.
_UNSET_MODEL: Tree = {"thinking": None, "api": None, "extra": {}}
_UNSET_WORLD: Tree = {
    "newcomer": "none",
    "newcomer_month": "default",
    "hidden_horizon": False,
    "last_month_between": "default",
}
_MAX_VALUE_CHARACTERS = 40
_HASH_DIGITS = 8
_MAX_RUN_FILE_BYTES = 2**28


def variants(episodes: Sequence[Summary]) -> list[str]:
    """For each of one world's episodes, the settings in which it differs from others, such as "residents=5".

    The world's settings are compared across all the episodes, and an agent's settings across that agent's episodes.
    """
    starts = [start for start, _ in episodes]
    version = next(filter(None, (start.world_version for start in starts)), None)  # a failed world records none
    unset = _UNSET_WORLD | dict.fromkeys(_users_own_settings(starts), "unset")
    unset |= {name: "default" for start in starts for name in _guard_settings(start)}
    phrases = _describe([unset | _world_settings(start, version) for start in starts])
    for agent in dict.fromkeys(start.agent for start in starts):
        own = [index for index, start in enumerate(starts) if start.agent == agent]
        contents = _file_fingerprints([episodes[index] for index in own])
        settings = [{**_agent_settings(starts[index]), **files} for index, files in zip(own, contents, strict=True)]
        for index, more in zip(own, _describe(settings), strict=True):
            phrases[index] = phrases[index] + more
    return list(map(", ".join, phrases))


def _users_own_settings(starts: Sequence[StartLine]) -> list[str]:
    """The names of the scenario settings that users' own (`py:`) worlds add, in the episodes with these start lines."""
    own_worlds = (start for start in starts if start.world.startswith("py:"))
    return [name for start in own_worlds for name in start.scenario if name not in FirstSeatScenario.model_fields]


def _guard_settings(start: StartLine) -> Tree:
    """The settings that were given to an episode's guards, each under its dotted name."""
    section = start.scenario.get("guard_settings")
    flat: Tree = {}
    for guard, given in section.items() if isinstance(section, dict) else ():
        if isinstance(given, dict):
            flat |= {f"guard_settings.{guard}.{name}": value for name, value in given.items()}
    return flat


def _world_settings(start: StartLine, usual_version: str | None) -> Tree:
    """The settings of an episode that affect play and are not its agent's, for comparing it with other episodes.

    `usual_version` is used as the world's version if the episode recorded none.
    """
    elsewhere = ("agent", "first_agent", "guard_settings")
    scenario = {name: value for name, value in start.scenario.items() if name not in elsewhere}
    scenario |= _guard_settings(start)
    if isinstance(scripts := scenario.get("scripts"), dict):
        # A library counts by its text, wherever its file was.
        texts = scripts.get("library_files")
        library = _short_hash([texts[name] for name in sorted(texts)]) if isinstance(texts, dict) else "none"
        others: Tree = {key: value for key, value in scripts.items() if key != "library_files"}
        scenario["scripts"] = others | {"library": library}
    if "seats" in scenario:
        # Which agent fills a seat counts as an agent setting. The seat's latency counts as a world setting.
        timings = [(_timing(seat), count) for seat, count in _seats(start)]
        runs = _run_lengths(timings)
        scenario["seats"] = _format_run_lengths(runs[:-1] if runs and runs[-1][0] == "usual" else runs) or "usual"
    rest = start.model_dump(exclude={"scenario", *_SHOWN_ELSEWHERE, *_NO_EFFECT_ON_PLAY, *_AGENT_FIELDS})
    return scenario | rest | {"world_version": start.world_version or usual_version}


def _agent_settings(start: StartLine) -> Tree:
    """An episode's settings that belong to its agent: the model, the prompt, a fork, and who fills each seat."""
    settings: Tree = {"model": _UNSET_MODEL | start.model} if start.model else {}
    settings["prompt"] = start.prompt
    settings["fork"] = f"{start.fork.agent}@{start.fork.at}" if start.fork else "no"
    if start.fork:
        settings["fork.guards"] = " then ".join(format_guards(phase.guards, ()) for phase in start.fork.earlier)
    if "agent" in start.scenario:
        specs = _run_lengths(
            [(str(seat.get("agent") or start.scenario["agent"]), count) for seat, count in _seats(start)]
        )
        # A file's folder does not matter, since its fingerprint identifies its contents.
        named = [(_without_folders(spec), count) for spec, count in specs]
        settings["agents"] = named[0][0] if len(named) == 1 else _format_run_lengths(named)
        if first := start.scenario.get("first_agent"):
            settings["agents"] = f"1 {first} + {settings['agents']}"
    return settings


def _seats(start: StartLine) -> list[tuple[Tree, int]]:
    """The scenario's seats, as (settings, how many seats have them). Residents that it does not list get `{}`.

    A world without seats counts as having one.
    """
    listed = start.scenario.get("seats")
    named = [seat for seat in listed if isinstance(seat, dict)] if isinstance(listed, list) else []
    seats = [(seat, _count(seat.get("count"))) for seat in named]
    others = _count(start.scenario.get("residents")) - sum(count for _, count in seats)
    return [*seats, ({}, others)] if others > 0 else seats


def _count(value: JsonValue) -> int:
    return value if isinstance(value, int) else 1


def _timing(seat: Tree) -> str:
    """A seat's settings other than its agent, such as its latency, as text. "usual" if it has none."""
    given = {name: value for name, value in seat.items() if name not in ("count", "agent", "base_url")}
    return " ".join(f"{name} {value}" for name, value in given.items() if value is not None) or "usual"


def _run_lengths(seats: Sequence[tuple[str, int]]) -> list[tuple[str, int]]:
    """Merge neighbouring (name, count) pairs that have the same name, by adding up their counts."""
    alike = itertools.groupby(seats, key=lambda seat: seat[0])
    return [(name, sum(count for _, count in run)) for name, run in alike]


def _format_run_lengths(runs: Sequence[tuple[str, int]]) -> str:
    return " + ".join(f"{count} {name}" for name, count in runs)


def _without_folders(spec: str) -> str:
    kind, _, path = spec.partition(":")
    return f"{kind}:{PurePath(path).name}" if kind in ("replies", "spatial") and path else spec


def _describe(settings: Sequence[Tree]) -> list[list[str]]:
    """For each tree of `settings`, the phrases that say how it differs from the others."""
    texts = list(map(compact, settings))
    phrases: dict[str, list[str]] = {text: [] for text in texts}
    for text, phrase in _differences({text: json.loads(text) for text in phrases}, ""):
        phrases[text].append(phrase)
    return [phrases[text] for text in texts]


def _differences(trees: Mapping[str, Tree], prefix: str) -> Iterator[tuple[str, str]]:
    """Find the settings that differ among `trees`, which are nested settings, each under a key that identifies it.

    Yields (that key, a phrase such as "residents=5"). `prefix` is the dotted path down to this level of the nesting.
    """
    for name in dict.fromkeys(name for tree in trees.values() for name in tree):
        path = prefix + name
        lacking = [] if prefix in _FIXED_SECTIONS else [key for key, tree in trees.items() if name not in tree]
        values = {key: tree[name] for key, tree in trees.items() if name in tree}
        branches = {key: value for key, value in values.items() if isinstance(value, dict)}
        leaves = {key: _format_setting(path, value) for key, value in values.items() if key not in branches}
        distinct = bool(lacking) + bool(branches) + len(set(leaves.values()))
        if distinct > 1:
            yield from ((key, f"no {path}") for key in lacking)
            yield from ((key, f"with {path}") for key in branches)
            yield from ((key, f"{path}={text}") for key, text in leaves.items())
        yield from _differences(branches, f"{path}.")


def _format_setting(path: str, value: JsonValue) -> str:
    """Format a setting's value. A long one is replaced by its checksum, unless it lists seats or their agents."""
    if value is None and path.startswith("model."):
        return "unset"
    text = value if isinstance(value, str) else compact(value).removesuffix(".0")
    if len(text) <= _MAX_VALUE_CHARACTERS or path in ("agents", "seats"):
        return text
    return f"#{crc32(ascii(text).encode()):08x}"


def _file_fingerprints(episodes: Sequence[Summary]) -> list[dict[str, str]]:
    """For each of one agent's episodes, short hashes of the files that it played from: its replies or weights.

    An example is `{"weights": "#0a1b2c3d"}`. A hash that is not known is left out.
    """
    found = [_recorded_fingerprints(start.fingerprints) for start, _ in episodes]
    if all("replies" in each for each in found) or not any(map(_has_replies, episodes)):
        return found
    # A journal may lack fingerprints, but then the run.json beside it holds the replies.
    read = cache(_planned_replies)
    journals = [Path(row.journal) if row.journal else None for _, row in episodes]
    planned = [read(journal.parent).get(journal.name) if journal else None for journal in journals]
    known = {replies: each["replies"] for replies, each in zip(planned, found, strict=True) if "replies" in each}
    for replies, each in zip(planned, found, strict=True):
        if replies:
            each.setdefault("replies", known.get(replies, replies))
    return found


def _recorded_fingerprints(hashes: dict[str, str]) -> dict[str, str]:
    """Combine a journal's recorded file hashes into one short hash each for its replies, weights and code."""
    by_kind: dict[str, list[str]] = {}
    for spec in sorted(hashes, key=lambda spec: PurePath(spec).name):
        kind = {"replies": "replies", "py": "code"}.get(spec.partition(":")[0], "weights")
        by_kind.setdefault(kind, []).append(hashes[spec])
    return {kind: _short_hash(digests) for kind, digests in by_kind.items()}


def _has_replies(episode: Summary) -> bool:
    scenario = episode.start.scenario
    return '"replies:' in compact([scenario.get("agent"), scenario.get("seats")])


def _planned_replies(folder: Path) -> dict[str, str]:
    """For each journal listed in the run files in `folder`, a short hash of the prepared replies that it played.

    The result is keyed by the journal's file name. An unreadable run file is skipped.
    """
    found: dict[str, str] = {}
    for path in folder.glob("run*.json"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if path.is_file() and path.stat().st_size <= _MAX_RUN_FILE_BYTES:
                run_file = json.loads(path.read_bytes())
                cells = [_short_hash(list(cell["replies"].values())) for cell in run_file["cells"]]
                found |= {name: cells[cell] for cell, _, _, name in run_file["episodes"]}
    return found


def _short_hash(contents: object) -> str:
    return f"#{hashlib.sha256(compact(contents).encode()).hexdigest()[:_HASH_DIGITS]}"

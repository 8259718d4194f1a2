"""Worlds, agents and guards, found by name through entry points."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from outlive.core.agent import Agent, Seat
from outlive.core.errors import InputError
from outlive.core.guard import GUARD_ORDER, Guard
from outlive.core.names import unknown
from outlive.core.scenario import Scenario
from outlive.core.world import WorldKind
from outlive.files.text import user_path

SPATIAL = "spatial"
PREFIXES = ("replies:", "py:", f"{SPATIAL}:")


@cache
def _entries(group: str) -> Mapping[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group=f"outlive.{group}"), key=lambda e: e.name)}


def world_names() -> list[str]:
    return list(_entries("worlds"))


@cache
def world_kind(name: str) -> WorldKind[Scenario]:
    if name not in _entries("worlds"):
        raise InputError(unknown("world", name, world_names()))
    kind: WorldKind[Scenario] = _entries("worlds")[name].load()()
    return kind


def scripted_agents(kind: WorldKind[Scenario]) -> Mapping[str, Callable[[Seat], Agent]]:
    return {**{name: entry.load() for name, entry in _entries("agents").items()}, **kind.agents}


def agent_fault(spec: str, kind: WorldKind[Scenario]) -> str | None:
    """Why a SPEC can name no agent of this world."""
    if "/" in spec or spec.startswith(PREFIXES) or spec in (named := [*scripted_agents(kind), SPATIAL]):
        return None
    known = [name for name in named if name != SPATIAL or is_nethack(kind)]
    return f"{unknown('agent', spec, known)} Other forms: provider/model, replies:FILE, py:module:name."


def is_nethack(kind: WorldKind[Scenario]) -> bool:
    return kind is world_kind("nethack")


def located(spec: str, folder: Path) -> str:
    """With its path, if it has one, taken from that folder."""
    prefix, _, path = spec.partition(":")
    return f"{prefix}:{folder / user_path(path)}" if prefix in ("replies", SPATIAL) and path else spec


def guard_names() -> list[str]:
    return list(dict.fromkeys([*GUARD_ORDER, *_entries("guards")]))


def choose_guards(spec: str) -> tuple[str, ...]:
    """`all`, `none`, `loop,goals` or `all,-loop`. A list that starts by leaving one out starts from all."""
    known, words = guard_names(), [word.strip().lower() for word in spec.split(",") if word.strip()]
    if not words:
        raise InputError("--guards is empty. Give all, none, or names such as repair,loop.")
    chosen = set(known) if words[0].startswith("-") else set()
    for word in words:
        name = word.removeprefix("-")
        if word in ("all", "none"):
            chosen = set(known) if word == "all" else set()
        elif name not in known:
            raise InputError(f"--guards: {unknown('guard', name, [*known, 'all', 'none'])}")
        else:
            chosen = chosen | {name} if word == name else chosen - {name}
    return tuple(name for name in known if name in chosen)


def make_guards(names: Sequence[str]) -> list[Guard]:
    for name in names:
        if name not in _entries("guards"):
            raise InputError(unknown("guard", name, guard_names()))
    return [_entries("guards")[name].load()() for name in names]

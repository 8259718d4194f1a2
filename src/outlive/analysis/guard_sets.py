"""Sets of guards, in order and by name."""

from collections.abc import Iterable, Sequence

from outlive.core.guard import GUARD_ORDER, SCRIPT_GUARDS


def guards_in(sets: Iterable[Sequence[str]]) -> tuple[str, ...]:
    used = dict.fromkeys(name for each in sets for name in each)
    return tuple(name for name in dict.fromkeys([*GUARD_ORDER, *used]) if name in used)


def guard_words(guards: Sequence[str], beside: Iterable[Sequence[str]]) -> str:
    """The guards of scripts, and users' own, count towards "all" if any set `beside` this one has them."""
    every = guards_in([*beside, guards, [name for name in GUARD_ORDER if name not in SCRIPT_GUARDS]])
    missing = [name for name in every if name not in guards]
    if len(guards) <= len(missing):
        return ", ".join(guards) or "none"
    return f"all but {', '.join(missing)}" if missing else "all"

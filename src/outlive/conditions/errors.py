"""Why a condition cannot be compiled or evaluated."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MAX_COMPARED = 500
_MAX_LISTED = 20


class ConditionError(Exception):
    """The message names the cause, in words for whoever wrote the condition."""


def unknown(kind: str, name: str, known: Iterable[object], where: str = "") -> ConditionError:
    """An error that refuses `name`, and offers the nearest name or else the first few."""
    names = [str(each) for each in islice(known, _MAX_COMPARED)]
    refusal = f"Unknown {kind} {name[:60]!r}{where and f' in {where}'}."
    if guesses := get_close_matches(name[:60], names, n=1):
        return ConditionError(f"{refusal} Did you mean {guesses[0]!r}?")
    if not names:
        return ConditionError(f"{refusal} There are none.")
    more = " and others" if len(names) > _MAX_LISTED else ""
    return ConditionError(f"{refusal} Choose from: {', '.join(names[:_MAX_LISTED])}{more}.")

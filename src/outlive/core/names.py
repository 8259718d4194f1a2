"""Help with a misspelt name."""

from collections.abc import Iterable


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most resembles, if any does."""
    from rapidfuzz import fuzz, process

    match = process.extractOne(name[:100], list(known), scorer=fuzz.ratio, processor=str.lower, score_cutoff=65)
    return match[0] if match else None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A sentence that refuses `name`, and offers the nearest name or else all of them."""
    names = list(known)
    refusal = f"Unknown {kind} {name[:60]!r}."
    if guess := nearest(name, names):
        return f"{refusal} Did you mean {guess!r}?"
    return f"{refusal} Choose from: {', '.join(names)}." if names else f"{refusal} There are none."

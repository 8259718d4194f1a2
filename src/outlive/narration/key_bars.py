"""Reads a bar of keys, such as htop's or nano's, as separate keys."""

import re
from itertools import groupby

from outlive.core.frame import Row

_KEY = re.compile(r"(?:S-)?F\d\d?|\^\S{1,5}|M-\S{1,5}|Enter|Esc|Tab|Space|[YNA]")
# The words that `press` takes.
_MODIFIERS = {"^": "control ", "M-": "alt ", "S-": "shift "}


def read_key_bar(row: Row) -> str | None:
    """Word a row such as "F3SearchF4Filter" as "F3 Search, F4 Filter". None if it is no bar of keys.

    Often only a change of background separates a key from its label, so the text alone would not do.
    """
    runs = groupby(row.spans(), lambda span: (span[1].inverse, span[1].bg))
    parts = [text for _, run in runs if (text := "".join(text for text, _ in run).strip())]
    said = []
    while len(parts) > 1 and _KEY.fullmatch(parts[0]):
        key = parts.pop(0)
        if re.fullmatch(r"F\d+", parts[0]):  # this key does nothing here, and so has no label
            continue
        label = parts.pop(0)
        key = re.sub(r"^(?:\^|[MS]-)", lambda modifier: _MODIFIERS[modifier[0]], key)
        said.append(f"{key} {label}")
    return re.sub("  +", ", ", ", ".join([*said, *parts])) if len(said) > 1 else None

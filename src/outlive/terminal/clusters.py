"""Combining characters, to each of which avt would give a cell of its own.

A character and its marks are drawn as one stand-in of the same width, and spelt out again when a row is read.
"""

import unicodedata
from functools import lru_cache

# Private use, and unassigned ideographs, which count as wide.
_FIRST_STAND_IN = {1: 0x10E000, 2: 0x3E000}
_MAX_CLUSTERS, _MAX_LENGTH = 8000, 8


@lru_cache(maxsize=4096)
def is_mark(character: str) -> bool:
    """Whether it takes no room. Korean vowels and finals join their syllable; a soft hyphen is drawn."""
    category = unicodedata.category(character)
    return (category in ("Mn", "Me", "Cf") and character != "\u00ad") or "\u1160" <= character <= "\u11ff"


class Clusters:
    def __init__(self) -> None:
        self.spellings: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}

    def join(self, drawn: str, marks: str, width: int) -> str:
        """What to draw in place of `drawn`. Once there is no stand-in left, new marks are lost."""
        cluster = (self.spellings.get(drawn, drawn) + marks)[:_MAX_LENGTH]
        if cluster not in self._stand_ins and len(self._stand_ins) < _MAX_CLUSTERS:
            stand_in = chr(_FIRST_STAND_IN[width] + len(self._stand_ins))
            self._stand_ins[cluster], self.spellings[stand_in] = stand_in, cluster
        return self._stand_ins.get(cluster, drawn)

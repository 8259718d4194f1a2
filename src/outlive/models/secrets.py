"""Keeps keys out of everything that is shown or stored."""

import os
import re
from collections.abc import Iterable

from outlive.models.catalogue import CATALOGUE

KEY_VARIABLES = (
    *(variable for provider in CATALOGUE.values() for variable in provider.key_variables),
    "ANTHROPIC_AUTH_TOKEN",
)
MASK = "[redacted]"
# Shorter values are stand-ins such as "x" or "EMPTY", and removing those would maul ordinary replies.
_SHORTEST_KEY = 8
_CREDENTIALS = re.compile(r"(?<=://)[^\s/\"]+(?=@)")
_QUERY_KEY = re.compile(r"(?i)([?&][\w-]{0,40}(?:key|token|secret|password|signature|sig)=)([^\s&#\"']+)")


def redact(text: str, also: Iterable[str] = ()) -> str:
    """As `without_keys`, and without whatever in a URL looks like a credential."""
    return _QUERY_KEY.sub(rf"\1{MASK}", _CREDENTIALS.sub(MASK, without_keys(text, also)))


def without_keys(text: str, also: Iterable[str] = ()) -> str:
    """`text` without the value of any provider's key variable, or any of `also`."""
    keys = {*also, *(os.environ.get(variable, "").strip() for variable in KEY_VARIABLES)}
    for key in sorted(keys, key=len, reverse=True):  # longest first, as one may contain another
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, MASK)
    return text


def secrets_in(url: str) -> list[str]:
    """The credentials in `url`, which a server may echo without the URL around them."""
    passwords = [credentials.split(":", 1)[-1] for credentials in _CREDENTIALS.findall(url)]
    return passwords + [value for _, value in _QUERY_KEY.findall(url)]

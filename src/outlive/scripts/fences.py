"""Finding the script in a reply."""

import json
import re
from typing import NamedTuple

from outlive.core.reply import Reading
from outlive.scripts.records import Repair
from outlive.scripts.tokens import tokenise

_EXACT = re.compile(r"\s*+```js\n((?:(?![ \t]*```).*+\n)*+)```\s*+")
_LANGUAGES = "javascript|typescript|nodejs|node|jsx|mjs|js|ts"
_FENCE = re.compile(
    rf"(?P<mark>```|~~~)[`~]*+(?:[ \t]*+(?P<tag>(?:{_LANGUAGES})\b|[\w+-]++(?=[ \t]*+\n)))?[ \t]*+\n?"
    r"(?P<code>.*?)(?P<end>(?P=mark)[`~]*+|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_REASONING = re.compile(r"\A.*</(?:think|thinking|reasoning)>|<(?:think|thinking|reasoning)>.*", re.DOTALL)
_USES_API = re.compile(r"\b(?:bot|world|console)\.\w|\b(?:log|sleep)\(")
_STARTS_CODE = re.compile(
    r"\s*+(?://|/\*|\(|(?:await|const|let|var|async|function|return)\s|(?:for|while|if|log|sleep) ?\(|(?:try|do) ?\{"
    r"|(?:bot|world|console)\.)"
)
_ONE_FENCE = "A script must be the whole reply: a line ```js, the code, and a line ```."


class _Block(NamedTuple):
    code: str
    closed: bool


def read_script(text: str, *, tidy: bool) -> Reading | None:
    """None if the reply is not meant as a script. With `tidy`, more passes than one exact fence."""
    text = text.replace("\r\n", "\n")
    if exact := _EXACT.fullmatch(text):
        return None if _is_action(exact[1]) else Reading(script=exact[1].removesuffix("\n"))
    if _is_action(text):  # its text may quote a fence
        return None
    text = _REASONING.sub("", text)
    blocks = [_Block(found["code"].rstrip(), bool(found["end"])) for found in _FENCE.finditer(text) if _is_js(found)]
    is_bare = not blocks and _STARTS_CODE.match(text) and _USES_API.search(text)
    if not blocks and not is_bare:
        return None
    # The reader of actions would take one call out of the code, and play it whatever stood round it.
    if not tidy:
        return Reading(problem=_ONE_FENCE)
    if is_bare:
        return Reading(script=text.strip(), repairs=(Repair.MISSING_FENCE,))
    if len({block.code for block in blocks}) > 1:
        return Reading(problem=f"The reply holds different scripts. {_ONE_FENCE}")
    code, closed = blocks[0]
    if not closed and [token.text for token in tokenise(code)[-1:]] not in ([";"], ["}"], [")"]):
        return Reading(problem="The reply is cut off in the middle of its script. Write a shorter one.")
    return Reading(script=code, repairs=(Repair.UNTIDY_FENCE,))


def _is_js(fence: re.Match[str]) -> bool:
    meant = fence["tag"].lower() in _LANGUAGES.split("|") if fence["tag"] else _USES_API.search(fence["code"])
    return bool(meant) and not _is_action(fence["code"])


def _is_action(text: str) -> bool:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and "action" in first

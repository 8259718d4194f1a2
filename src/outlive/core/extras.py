"""Optional dependencies, and the command that installs them."""

import json
import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from outlive.core.errors import InputError


class MissingExtraError(InputError, ImportError):
    pass


def has(*modules: str) -> bool:
    return all(map(find_spec, modules))


def require_extra(who: str, extra: str, *modules: str) -> None:
    if not has(*modules):
        raise MissingExtraError(f"{who} {needs(extra)}")


def needs(extra: str) -> str:
    """Outlive is on no index, where its bare name could be anyone's. So the command names where this copy came from."""
    from importlib.metadata import distribution

    ours = distribution("outlive")
    origin = json.loads(ours.read_text("direct_url.json") or "{}")
    url = origin.get("url", "")
    path = Path(unquote(urlsplit(url).path)) if url.startswith("file:") else None
    if not url or (path and not path.exists()):
        wanted = [line.partition(";")[0] for line in ours.requires or () if re.search(f"extra == .{extra}.", line)]
    elif vcs := origin.get("vcs_info"):
        wanted = [f"outlive[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    elif path:
        wanted = [*["-e"] * origin.get("dir_info", {}).get("editable", False), f"{path}[{extra}]"]
    else:
        wanted = [f"outlive[{extra}] @ {url}"]
    is_uv = (ours.read_text("INSTALLER") or "").strip() == "uv"
    pip = ["uv", "pip", "install", "--python", sys.executable] if is_uv else [sys.executable, "-m", "pip", "install"]
    return f"needs the {extra} extra. Run: {shlex.join([*pip, *wanted])}"

"""Keep language-model agents alive in unforgiving worlds, and see why they die.

The names exported here are the public API: what a `py:` agent receives and returns, and the terminal bridge.
Every submodule is internal, and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from outlive.core.action import Action
from outlive.core.observation import Observation
from outlive.core.outcome import Outcome, Status
from outlive.core.version import __version__

if TYPE_CHECKING:
    from outlive.terminal.public import Cell, Snapshot, Terminal

__all__ = ["Action", "Cell", "Observation", "Outcome", "Snapshot", "Status", "Terminal", "__version__"]
# Loaded on first use: pseudo-terminals are Unix's, and the command must start quickly.
_HOMES = dict.fromkeys(("Cell", "Snapshot", "Terminal"), "terminal.public")


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'outlive' has no attribute {name!r}")
    return getattr(import_module(f"outlive.{_HOMES[name]}"), name)

"""Keep language-model agents alive in unforgiving worlds, and see why they die.

The names exported here are the public API: what a `py:` agent receives and returns.
Every submodule is internal, and may change in any release.
"""

from outlive.core.action import Action
from outlive.core.observation import Observation
from outlive.core.outcome import Outcome, Status

__all__ = ["Action", "Observation", "Outcome", "Status", "__version__"]
__version__ = "0.1.0"

"""What Gymnasium and PettingZoo share."""

import string

from gymnasium import spaces

from outlive.agents.baselines import RandomAgent
from outlive.core.agent import Seat
from outlive.core.reply import MAX_REPLY_LENGTH
from outlive.core.rulebook import Rulebook
from outlive.core.world import Ending

TERMINAL = (Ending.DIED, Ending.COMPLETED, Ending.STALLED)


class AnyText(spaces.Text):
    """A world or a model may write any character."""

    def __init__(self) -> None:
        super().__init__(MAX_REPLY_LENGTH, min_length=0, charset=string.printable)

    def contains(self, x: object) -> bool:
        return isinstance(x, str)


class Replies(AnyText):
    """A sample is a valid action, as random letters never would be."""

    def __init__(self, rulebook: Rulebook) -> None:
        super().__init__()
        self._choices = _Choices(rulebook)

    def sample(self, mask: object = None, probability: object = None) -> str:
        return self._choices.pick(int(self.np_random.integers(2**63)))


class _Choices:
    def __init__(self, rulebook: Rulebook) -> None:
        self._rulebook = rulebook

    def pick(self, seed: int) -> str:
        return str(RandomAgent(Seat("", seed, self._rulebook)).choose())

    def __deepcopy__(self, memo: object) -> "_Choices":
        """Vector environments copy their spaces, and a rulebook never changes."""
        return self

    def __reduce__(self) -> tuple[type[object], tuple[()]]:
        """They also send them between processes, only to compare them. A rulebook holds closures."""
        return object, ()

"""What can end a command or an episode. An agent's mistake is never here: it is an `Outcome`."""


class InputError(Exception):
    """The user's flags, files or machine are at fault. The message names the cause and the fix."""


class ProviderError(Exception):
    """A model could not be reached, after every retry that might help."""


class BudgetError(Exception):
    """The next request could take the run past its budget."""

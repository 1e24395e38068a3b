"""The error that users can mend themselves."""


class InputError(ValueError):
    """Bad input. The message names the file, row or term, and the remedy."""


class RunError(RuntimeError):
    """A run that the machine or the cluster stopped. The message says what happened."""

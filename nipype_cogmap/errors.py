"""The error that users can mend themselves."""


class InputError(ValueError):
    """Bad input. The message names the file, row or term, and the remedy."""
